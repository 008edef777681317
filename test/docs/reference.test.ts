import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { findCommand, parse, peek } from "../../src/cli/parse.ts";
import { COMMANDS } from "../../src/cli/table.ts";
import { loadSettings } from "../../src/config/index.ts";
import { scratch } from "../support/scratch.ts";
import { anchorsOf, blocksIn, deputeCallsIn, pages } from "./pages.ts";

/** The first key of a GitHub workflow, and of Prometheus's configuration. */
const FOREIGN_YAML = /^(?:on|scrape_configs):/;

/** What the command line would say is wrong with these arguments, if anything. */
async function refusalOf(argv) {
  const { row, word, rest } = findCommand(argv);
  const { help, version } = peek(argv);
  if (!row) return word === undefined && (help || version) ? undefined : "No such command.";
  const { command } = await row.load();
  try {
    if (!help) parse(row.name, command, rest);
  } catch (error) {
    return error.message;
  }
}

const keyPathsOf = (value) =>
  value?.constructor === Object
    ? Object.entries(value).flatMap(([key, item]) => [[key], ...keyPathsOf(item).map((path) => [key, ...path])])
    : [];

test("a command named in a sentence exists, with the options that it is given", async () => {
  for (const { path, tokensOf } of pages) {
    for (const { text } of tokensOf("codespan").filter(({ text }) => /^depute [a-z-]/.test(text))) {
      // A sentence may leave out an argument or a value, or have a placeholder for it.
      const refusal = (await refusalOf(deputeCallsIn(text)[0])) ?? "";
      expect.soft(refusal, `${path}: ${text}`).not.toMatch(/^(?:No such command|Unknown option)/);
    }
  }
});

test("every npm script that CONTRIBUTING.md names exists", () => {
  const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  const contributing = readFileSync("CONTRIBUTING.md", "utf8");
  for (const [, name] of contributing.matchAll(/npm run ([\w:]+)/g)) expect.soft(scripts).toHaveProperty([name]);
});

test("docs/cli.md names every command", () => {
  const page = readFileSync("docs/cli.md", "utf8");
  const isNamed = ({ name }) => new RegExp(`\`${name}[ \`]`).test(page);
  expect(COMMANDS.filter((row) => !isNamed(row)).map(({ name }) => name)).toEqual([]);
});

test.each(blocksIn("yaml"))("YAML in $path loads, and no setting is ignored", async ({ text }) => {
  const written = keyPathsOf(load(text));
  if (FOREIGN_YAML.test(text)) return;
  const { home, env, write } = scratch();
  write(join(home, "config.yaml"), text);
  const variables = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [
    name,
    name === "DATABASE_URL" ? "postgres://db.example.com/depute" : "https://example.com/hook",
  ]);
  const { config } = await loadSettings({ env: { ...env, ...Object.fromEntries(variables) } });
  for (const path of written) expect.soft(config).toHaveProperty(path);
});

test("every relative link and anchor resolves", () => {
  for (const { path, tokensOf } of pages) {
    for (const { href } of tokensOf("link", "image").filter(({ href }) => !/^[a-z]+:/.test(href))) {
      const [file, anchor] = href.split("#");
      const target = file ? join(dirname(path), file) : path;
      expect.soft(existsSync(target), `${path}: ${href}`).toBe(true);
      if (anchor && existsSync(target)) expect.soft(anchorsOf(target), `${path}: ${href}`).toContain(anchor);
    }
  }
});
