import fc from "fast-check";
import { expect, test } from "vitest";
import { checkOutput, requireSchema } from "../../src/verify/output-schema.ts";

const count = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const fenced = (text, label = "json") => `\`\`\`${label}\n${text}\n\`\`\``;
const draft = (n) => `http://json-schema.org/draft-0${n}/schema#`;
const dated = (date) => `https://json-schema.org/draft/${date}/schema`;

test.each([
  [{ $schema: draft(4), minimum: 1, exclusiveMinimum: true }, 2, 1],
  [{ minimum: 1, exclusiveMinimum: true }, 2, 1],
  [{ $schema: draft(6), exclusiveMinimum: 1 }, 2, 1],
  [{ $schema: "https://json-schema.org/draft-07/schema", id: "old", items: [{ const: 1 }] }, [1], [2]],
  [{ items: [{ const: 1 }], additionalItems: false }, [1], [1, 2]],
  [{ $schema: dated("2019-09"), dependentRequired: { a: ["b"] } }, { a: 1, b: 1 }, { a: 1 }],
  [{ $schema: dated("2020-12"), prefixItems: [{ const: 1 }], items: false }, [1], [1, 2]],
  [{ $id: "same", definitions: { a: { type: "null" } }, $ref: "#/definitions/a" }, null, 0],
  [{ $id: "same", type: "array", items: { $ref: "#" } }, [[]], [1]],
  [{ format: "date", "x-note": 1 }, "2024-02-29", "2023-02-29"],
  [{ type: "string", format: "unheard-of", pattern: "^a\\_b$" }, "a_b", "ab"],
  [{ $async: true, type: "boolean" }, false, 0],
  [{ multipleOf: 0.01 }, 19.99, 19.995],
  [{ required: ["constructor"] }, { constructor: 1 }, {}],
])("%j tells a match from a miss", async (schema, good, bad) => {
  expect(await checkOutput(schema, JSON.stringify(good))).toEqual({ output: good });
  expect(await checkOutput(schema, JSON.stringify(bad))).toHaveProperty("errors");
});

test.each([
  ["a wrong type", { type: "objekt" }, /not a valid JSON Schema: schema\/type/],
  ["a wrong pattern", { pattern: "(" }, /regular expression/],
  ["another file", { $ref: "other.json" }, /Nothing is fetched/],
  ["an endless reference", { $ref: "#" }, /not a valid/],
  ["text", "object", /must be a JSON object/],
  ["too much", { description: "x".repeat(300_000) }, /256 KB/],
  ["too many levels", Array.from({ length: 70 }).reduce((items) => ({ items }), {}), /64 levels/],
])("a schema with %s is refused", async (_, schema, message) => {
  await expect(requireSchema(schema)).rejects.toMatchObject({
    code: "invalid_input",
    message: expect.stringMatching(message),
  });
});

test.each([
  '\uFEFF {"n":7}\n',
  fenced('{"n":7}', ""),
  `Here:\r\n\`\`\`JSON\r\n{"n":7}\r\n\`\`\`\r\nDone.`,
  '```json {"n":7}```',
  '```json\n{"n":7}',
  'As [1] and [the docs](x) say of {braces} and {}, it is {"n":7}. Enjoy!',
  `${fenced('const a = {"n":1}', "js")}\n${fenced('{"n":7}')}`,
  `The file had {"debug":true}.\n${fenced('{"n":7}')}`,
  `It is {"n":7}:\n${fenced('{ "n": 7 }')}`,
  '<think>Maybe {"n":1}</think>{"n":7}',
])("the answer is found in %j", async (answer) => {
  expect(await checkOutput(count, answer)).toEqual({ output: { n: 7 } });
});

test.each([
  ["no idea", /no JSON/],
  ['{"n":"7"}', /\/n must be integer/],
  ['{"n":1e999}', /must be integer/],
  ['{"items":[{"n":1},{"n":', /not valid JSON/],
  ['{outer: {"n":1},}', /not valid JSON/],
  ['Here: [{"n":1}]', /must be object/],
  ['Either {"n":1} or {"n":2}', /several/],
  [`Like ${'{"n":0}'}, mine is {"n":"many"}`, /must be integer/],
  ['Mine is {"n":"many"}, not like {"n":0}', /several/],
  [`${fenced('{"n":0}')}\n${fenced('{"n":7,}')}`, /not valid JSON/],
])("nothing is guessed from %j", async (answer, why) => {
  const errors = expect.stringMatching(why);
  expect(await checkOutput(count, answer)).toEqual({ errors, repair: errors });
});

test("a citation or a checkbox is not a list", async () => {
  const list = { type: "array" };
  expect(await checkOutput(list, "I failed, see [1].\n- [ ] retry")).toHaveProperty("errors");
  expect(await checkOutput(list, "From [1], the primes: [2, 3].")).toEqual({ output: [2, 3] });
});

test("a pattern that backtracks without end is a miss", async () => {
  const { errors } = await checkOutput({ pattern: "^(a+)+$" }, `"${"a".repeat(60)}!"`);
  expect(errors).toMatch(/could not be checked/);
});

test("any object survives any wrapping", async () => {
  const wraps = fc.constantFrom(fenced, (json) => `Sure! Here it is ${json} as asked.`);
  const property = fc.asyncProperty(fc.jsonValue(), wraps, fc.nat(2), async (value, wrap, indent) => {
    const json = JSON.stringify({ value, tricky: '```\n}"]' }, null, indent);
    expect(await checkOutput({ type: "object" }, wrap(json))).toEqual({ output: JSON.parse(json) });
  });
  await fc.assert(property, { seed: 3 });
});
