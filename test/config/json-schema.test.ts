import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { configTemplate } from "../../src/cli/config-template.ts";
import { DESCRIPTIONS } from "../../src/config/descriptions.ts";
import { configJsonSchema } from "../../src/config/json-schema.ts";

const schema = configJsonSchema();
const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

test("every key has a description, and every description a key", () => {
  const found = new Set();
  JSON.stringify(schema, (key, value) => {
    if (key === "properties")
      for (const [name, { description }] of Object.entries(value)) found.add(description ?? name);
    return value;
  });
  expect(found).toEqual(new Set(Object.values(DESCRIPTIONS)));
});

const documented = [...readFileSync("docs/configuration.md", "utf8").matchAll(/```yaml\n([^`]+)/g)];

test.each([
  configTemplate({}),
  configTemplate({}).replace(/^( *)# (?= *\w+:)/gm, "$1"),
  ...documented.map(([, text]) => text),
  "",
  "model: qwen3",
  "agent: { max_turns: 0 }",
  "budget:\n  usd: $".concat("{LIMIT:-5}"),
  "terminal: { network: off, writable: ~/data }",
  "workers: { mine: { type: command, command: sleep, args: [1], env: { DEBUG: true } } }",
])("accepts config %#", (text) => expect(validate(load(text) ?? null)).toBe(true));

test.each([
  "modle: qwen3",
  "delegation: { max_iterations: many }",
  "engine: { max_running: 0 }",
  "workers: { mine: { type: gateway } }",
])("marks %j", (text) => expect(validate(load(text))).toBe(false));
