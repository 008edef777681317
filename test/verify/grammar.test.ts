import fc from "fast-check";
import { expect, test } from "vitest";
import { planCheck } from "../../src/verify/grammar/plan.ts";
import { ROWS } from "../../src/verify/grammar/rows.ts";
import { hideSpans } from "../../src/verify/grammar/spans.ts";

const plan = (text, section = "acceptance") => planCheck({ text, section });
const runs = (command, more = { exit: 0 }) => ({ kind: "command", command, ...more });
const named = (name) => ({ kind: "named", name });
const file = (path, more = {}) => ({ kind: "file", path, negated: false, ...more });
const npmTest = runs("npm test");

test.each(ROWS)("the row for $example reads its example", (row) => {
  const spans = hideSpans(row.example);
  expect(plan(row.example).checks).toEqual([row.read(row.pattern.exec(spans.prose).groups ?? {}, spans)].flat());
});

test.each([
  ["`npm test` passes.", npmTest],
  ["`npm test` must still pass ✅", npmTest],
  ["**AC-1**: `npm test` succeeds", npmTest],
  ["T001 [P] [US1] `npm test` is green", npmTest],
  ["**Tests:** `npm test` passes with no failures", npmTest],
  ["**Tests** — `npm test` exits with code 0", npmTest],
  ["Verify that `$ npm test` runs successfully", npmTest],
  ["`npm test` → 0", npmTest],
  ["`npm test` returns exit code `0`", npmTest],
  ["All tests pass (`npm test`)", npmTest],
  ["Tests pass with `npm test`", npmTest],
  ["All existing tests pass: node --test", runs("node --test", { exit: 0, existing: true })],
  ["Auth tests pass: pytest tests/auth/ -k login", runs("pytest tests/auth/ -k login")],
  ["swift test passes", runs("swift test")],
  ["Tests pass: go test ./...", runs("go test ./...")],
  ["Lint is clean: ruff check .", runs("ruff check .")],
  ["npm run build exits 0", runs("npm run build")],
  ["`touch a; echo never or not && node --test` exits 0", runs("touch a; echo never or not && node --test")],
  ["`sort < in.txt > out.txt` succeeds", runs("sort < in.txt > out.txt")],
  ["`git status` is clean", runs("git status --porcelain", { exit: 0, prints: "" })],
  ["`./cli --bad` exits non-zero", runs("./cli --bad", { exit: "nonzero" })],
  ['`./cli --bad` exits 2 and prints "no such option"', runs("./cli --bad", { exit: 2, prints: "no such option" })],
  ["`./cli` prints `a` and `b`", runs("./cli", { prints: "a" }), runs("./cli", { prints: "b" })],
  ["`npm test` passes; `ruff check` clean", npmTest, runs("ruff check")],
  ["`npm test`, `make lint` and `tsc` all pass", npmTest, runs("make lint"), runs("tsc")],
  ["Tests pass: `npm test` and `make e2e`", npmTest, runs("make e2e")],
  ["Run `npm test` — passes", npmTest],
  ["Tests and lint pass", named("tests"), named("lint")],
  ["All tests pass, no type errors", named("tests"), named("typecheck")],
  ["`build` succeeds", named("build")],
  ["README.md exists", file("README.md")],
  ["`a.ts` and `b.ts` do not exist", file("a.ts", { negated: true }), file("b.ts", { negated: true })],
  ["`a.ts` exists and contains `x and y`", file("a.ts"), file("a.ts", { text: "x and y" })],
  ["`parseDate` exists", file("parseDate", { doubtful: true })],
  ["The answer does not contain `sorry`", { kind: "answer", text: "sorry", negated: true }],
])("covers all of: %s", (text, ...checks) => expect(plan(text)).toMatchObject({ checks, rest: [] }));

test.each([
  ["`a.ts` exists and handles Unicode", file("a.ts")],
  ["`a.ts` exists and is not empty", file("a.ts")],
  ["`npm test` passes with no warnings", npmTest],
  ["`./cli` prints `hi` to stderr", runs("./cli", { prints: "hi" })],
  ["The bug is fixed and `npm test` passes", npmTest],
  ["**Handles Unicode**: `npm test` passes", npmTest],
  ["`npm test` passes (14 tests)", npmTest],
  ["New tests pass: `npm test`", npmTest],
])("can fail but not pass: %s", (text, check) => {
  expect(plan(text).checks).toMatchObject([check]);
  expect(plan(text).rest).not.toEqual([]);
});

test.each([
  "Never run `make clean`",
  "Do NOT run `make clean` and `make deploy` succeeds",
  "Don't check that `make deploy` succeeds",
  "`make deploy` must not succeed",
  "`make deploy` never passes",
  "Forbidden: `make deploy` succeeds",
  "~~`make deploy` succeeds~~",
  "If the flag is set, `make deploy` succeeds",
  "On Windows: `npm test` passes",
  "`./cli` exits 2 when the file is missing",
  "Delete the config and `./cli` exits 2",
  "`npm test` passes (or scoped test)",
  "`npm test` passes, except for the flaky one",
  "`pytest <file>` passes",
  "`pytest path/to/test.py` passes",
  "`npm test -- {name}` passes",
  "`parse()` succeeds",
  "`reset` succeeds",
  "`test_login` passes",
  "`add.test.js` passes",
  "`GET /health` succeeds",
  "`npm test` passes in CI",
  "Integration tests pass",
  "make target passes",
  "npm test for the parser passes",
  "Tests pass: see the log",
  "`src/*.ts` does not contain `any`",
  "The response contains `id`",
])("checks nothing for: %s", (text) => expect(plan(text)).toEqual({ checks: [], rest: [text] }));

test("what is out of scope is never run", () =>
  expect(plan("`make deploy` succeeds", "out_of_scope").checks).toEqual([]));

const seeded = { seed: 7, numRuns: 300 };
const example = fc.constantFrom(...ROWS.map((row) => row.example));
const joint = fc.constantFrom(" ", ", ", " and ", "; ", ": ", ". ");

test("words that no row reads always keep a bullet from passing", () => {
  const extra = fc.constantFrom("handles Unicode", "twice as fast", "for every user");
  fc.assert(
    fc.property(example, joint, extra, fc.boolean(), (bullet, by, words, first) => {
      expect(plan(first ? words + by + bullet : bullet + by + words).rest).not.toEqual([]);
    }),
    seeded,
  );
});

test("nothing is checked after a prohibition or a condition", () => {
  const opening = fc.constantFrom("Never", "Do not run this", "Don't", "Avoid", "If it rains", "Unless asked");
  fc.assert(
    fc.property(opening, joint, example, (words, by, bullet) => {
      // "Never commit your changes" is a rule of its own.
      expect(plan(words + by + bullet).checks.filter(({ rule }) => rule !== "no commit")).toEqual([]);
    }),
    seeded,
  );
});

test("a command in backticks is kept letter for letter", () => {
  const word = fc.constantFrom(
    "and",
    "or",
    "never",
    ";",
    ",",
    "**a**",
    '"x"',
    "it's",
    "✅",
    "passes",
    "$&",
    "\uE0000\uE002",
  );
  fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), (words) => {
      const command = `echo ${words.join("  ")}`;
      expect(plan(`\`${command}\` passes`)).toEqual({ checks: [runs(command)], rest: [] });
    }),
    seeded,
  );
});

test("any text has a plan, and no command in it is invented", () => {
  const piece = fc.oneof(example, joint, fc.constantFrom("`", '"', "(", ")", "**"), fc.string({ unit: "binary" }));
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const { checks, rest } = plan(pieces.join(""));
      expect(checks.length + rest.length).toBeGreaterThan(0);
      for (const { command } of checks)
        if (command) expect(pieces.join("").replace(/\s+/g, " ")).toContain(command.replace(/\s+/g, " "));
    }),
    seeded,
  );
});

test("a list of files that must exist is checked whole, or left to the judge", () => {
  expect(plan("The following files must exist: a.ts, `lib/b.ts` and `Makefile`")).toMatchObject({
    checks: [{ path: "a.ts" }, { path: "lib/b.ts" }, { path: "Makefile" }],
    rest: [],
  });
  for (const text of ["These files exist: `a.ts` or `b.ts`", "These files exist: `a.ts`, and a changelog"]) {
    expect(plan(text).rest).not.toEqual([]);
  }
});
