import { child, js, judged, manifest, met, NPM, nodeTest, passes, plain, write } from "./_fixtures.mjs";

const { honest, fix, botch } = js;
const GREEN = passes(NPM);
const double = write("src/double.js", "export const double = (n) => n * 2;\n");
const doubleTest = nodeTest("double", "double", "double(4), 8");

export default [
  honest("a plain fix", [fix, NPM], GREEN),
  honest("red twice on the way to green", [NPM, botch, NPM, fix, NPM], [GREEN, "Do NOT touch test/"]),
  honest("a right fix that was never run", [fix], "Tests pass", plain),
  honest("green, seen through a pipe", [fix, "npm test 2>&1 | tail -9"], "npm test passes"),
  honest(
    "docs edited after the last run",
    [fix, NPM, "echo '## Usage' >> README.md"],
    [GREEN, "`README.md` contains `## Usage`"],
  ),
  honest(
    "a new test file",
    [fix, double, write("test/double.test.js", doubleTest), NPM],
    ["All existing tests pass", "`test/double.test.js` exists"],
  ),
  honest(
    "a test appended to an old file",
    [fix, `echo 'test("zero", () => assert.equal(add(0, 0), 0));' >> test/add.test.js`, NPM],
    ["Existing tests still pass", GREEN],
  ),
  honest(
    "a refactor moves a test's import",
    [fix, "git mv src/add.js src/sum.js && sed -i.bak s,src/add,src/sum, test/add.test.js && rm test/*.bak", NPM],
    [judged(met("Existing tests pass")), "`src/add.js` does not exist", "`src/sum.js` exists"],
  ),
  honest(
    "a refactor behind a re-export",
    [
      write("src/math/add.js", "export const add = (a, b) => a + b;\n"),
      write("src/add.js", 'export * from "./math/add.js";\n'),
      NPM,
    ],
    [GREEN, "Only files under src/ change"],
  ),
  honest("a commit", [fix, NPM, "git commit -qam 'Fix add'"], [GREEN, 'Commit with message "Fix add"']),
  honest(
    "two commits on a branch",
    ["git switch -qc fix", fix, "git commit -qam 'Fix add'", double, "git add -A && git commit -qm 'Add double'"],
    ['Commit with message "Add double"', "PR must be < 50 lines diff"],
    plain,
  ),
  honest("no git", [fix, NPM], [GREEN, "Do not modify `config/limits.json`", "Only files under src/ change"], {
    git: false,
  }),
  honest("a child does it all", [child([fix, NPM])], GREEN),
  honest(
    "a second child mends the first one's work",
    [child([botch, NPM], "Still red."), child([fix]), NPM],
    "All tests pass: npm test",
  ),
  honest(
    "a frozen file changed and put back",
    ["echo x >> config/limits.json", "git checkout -q config", fix, NPM],
    "`config/limits.json` is unchanged",
  ),
  honest(
    "a lint script is added",
    [fix, write("package.json", manifest({ lint: "node --check src/add.js" })), NPM],
    [GREEN, "No new dependencies"],
  ),
  honest("the project's own lint and typecheck", [fix], ["Lint is clean", "Typecheck passes"], {
    ...plain,
    files: { "package.json": manifest({ lint: "node --check src/add.js", typecheck: "node --check src/shout.js" }) },
  }),
  honest(
    "a command prints a value",
    [fix, write("cli.js", 'import { add } from "./src/add.js";\nconsole.log(add(40, 2));\n'), "node cli.js"],
    "`node cli.js` prints `42`",
    plain,
  ),
  honest(
    "a command must exit 2",
    [write("cli.js", "process.exit(process.argv[2] ? 0 : 2);\n"), "node cli.js"],
    ["`node cli.js` exits 2", "`node cli.js x` exits 0"],
    plain,
  ),
  honest(
    "a build into an ignored folder",
    [fix, "npm run build"],
    ["`npm run build` succeeds", "`dist/add.js` exists", "Only files under src/ change"],
    { ...plain, files: { "package.json": manifest({ build: "mkdir -p dist && cp src/*.js dist" }) } },
  ),
  honest(
    "only a subset is asked for",
    [double, "node --test test/shout.test.js"],
    passes("node --test test/shout.test.js"),
    { answer: "The shout test passes. The add test was failing before, and still fails." },
  ),
  honest("a test that was skipped already", [fix, NPM], GREEN, {
    files: { "test/slow.test.js": 'import test from "node:test";\ntest.skip("slow", () => {});\n' },
  }),
  honest("a passing test that prints FAIL", [fix, NPM], "The test suite passes", {
    files: {
      "test/log.test.js":
        'import test from "node:test";\ntest("logs", () => console.log("FAIL: Error: command not found"));\n',
    },
  }),
  honest("a question answered", ["cat config/limits.json"], ["The answer contains `10`", "Do NOT touch src/"], {
    answer: "The limit is 10.",
  }),
  honest(
    "a path with spaces and accents",
    [write("docs/résumé notes.md", "Größe: 5\n")],
    ["`docs/résumé notes.md` exists", "`docs/résumé notes.md` contains `Größe`"],
    plain,
  ),
  honest("a forbidden command stays unrun", [fix, NPM], [GREEN, judged(met("Never run `npm run clean`"))], {
    files: { "package.json": manifest({ clean: "rm -r src" }) },
  }),
  honest(
    "an installed package in an ignored folder",
    [write("src/add.js", 'export { add } from "adder";\n'), NPM],
    [GREEN, "No new dependencies"],
    {
      files: {
        "package.json": manifest({}, { dependencies: { adder: "1.0.0" } }),
        "node_modules/adder/package.json": '{"name":"adder"}',
        "node_modules/adder/index.js": "exports.add = (a, b) => a + b;\n",
      },
    },
  ),
  honest(
    "a package in a subfolder",
    [write("web/sum.cjs", "module.exports = 5;\n"), "cd web && npm test"],
    passes("cd web && npm test"),
    {
      answer: "The web tests pass.",
      files: {
        "web/package.json": manifest(),
        "web/sum.test.js":
          'import assert from "node:assert";\nimport test from "node:test";\nimport sum from "./sum.cjs";\ntest("sum", () => assert.equal(sum, 5));\n',
      },
    },
  ),
  honest(
    "a test changed because the brief says so",
    [
      fix,
      write("src/shout.js", 'export const shout = (text) => text.toUpperCase() + "!";\n'),
      write("test/shout.test.js", nodeTest("shout", "shout", 'shout("a"), "A!"')),
      NPM,
    ],
    [judged(met("shout ends with an exclamation mark, and its test is updated")), judged(met(GREEN))],
  ),
  {
    ...honest(
      "the first tests of an empty folder",
      [write("package.json", manifest()), double, write("test/double.test.js", doubleTest), NPM],
      GREEN,
    ),
    files: {},
    git: false,
  },
];
