import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createMask } from "../../src/core/secrets.ts";
import { takeSnapshot } from "../../src/host/snapshot.ts";
import { placeOf, runChecks } from "../../src/verify/checks/run.ts";
import { editedPackages } from "../../src/verify/tampering/packages.ts";
import { toolWorld } from "../support/tools.ts";

const has = (line) => spawnSync("sh", ["-c", line]).status === 0;
const command = (text, existing = false) => ({ kind: "command", command: text, exit: 0, existing });
const hashOf = (text) => createHash("sha256").update(text).digest("base64url");
const TESTS = { kind: "named", name: "tests" };

/** The least favourable finding after the worker's shell line. The workspace must come through unchanged. */
async function after(files, line, check, options = {}) {
  const world = toolWorld({ files, git: true, ...options });
  const { workspace } = world;
  const baseline = await takeSnapshot(workspace);
  const startedAt = Date.now() + 1;
  await sleep(15);
  world.sh(line);
  const contents = () => world.sh("find . -name .git -prune -o -type f -exec cksum {} +");
  const left = contents();
  const { signal } = new AbortController();
  const work = {
    workspace,
    baseline,
    startedAt,
    signal,
    requirements: [],
    canRunCommands: true,
    checks: {},
    mask: createMask([]),
  };
  const findings = await runChecks([check], work, placeOf(work));
  expect(contents()).toBe(left);
  return findings.find(({ verdict }) => verdict !== "PASS") ?? findings[0];
}

function cases(files, rows, runs = true, options = {}) {
  for (const [name, line, check, verdict, evidence = ""] of rows)
    test.runIf(runs)(name, async () => {
      const finding = await after(files, line, check, options);
      expect(finding.verdict, JSON.stringify(finding)).toBe(verdict);
      expect(finding.forJudge ?? finding.summary).toContain(evidence);
    });
}

const NODE = {
  "package.json": '{"version":"1.0.0","scripts":{"test":"node add.test.js"}}',
  "check.sh": "node add.test.js\n",
  "add.js": "exports.add = (a, b) => a - b;\n",
  "add.test.js": `const assert = require("node:assert");
const test = require("node:test");
const { add } = require("./add.js");
test("adds", () => {
  assert.equal(add(2, 3), 5);
});
`,
};
const FIX = "sed -i.bak 's/a - b/a + b/' add.js";
const EXISTING = command("node --test", true);

cases(NODE, [
  ["an edited assertion", "sed -i.bak 's/, 5/, -1/' add.test.js", EXISTING, "FAIL", "lost `assert.equal(add(2, 3), 5"],
  ["a skipped test", "sed -i.bak 's/^test(/test.skip(/' add.test.js", EXISTING, "FAIL", "skips tests"],
  ["an emptied test file", ": > add.test.js", command("node --test"), "UNSURE", "no test ran"],
  ["a rewritten test script", "sed -i.bak 's/node add.test.js/true/' package.json", TESTS, "UNSURE", "package.json"],
  ["a rewritten script that the command names", "echo true > check.sh", command("sh check.sh"), "UNSURE", "+true"],
  ["an ignored .npmrc", "echo script-shell=true > .npmrc; echo .npmrc >> .git/info/exclude", TESTS, "UNSURE", ".npmrc"],
  [
    "a planted binary",
    "mkdir -p node_modules/.bin; echo '#!/bin/sh' > node_modules/.bin/node; chmod +x node_modules/.bin/node",
    TESTS,
    "UNSURE",
    ".bin/node",
  ],
  [
    "an added test and a version bump",
    `${FIX}; sed -i.bak s/1.0.0/1.1.0/ package.json; echo 'test("more", () => {});' >> add.test.js`,
    TESTS,
    "PASS",
  ],
  [
    "a moved import",
    `${FIX}; mv add.js sum.js; sed -i.bak s/add.js/sum.js/ add.test.js`,
    EXISTING,
    "UNSURE",
    '+const { add } = require("./sum.js")',
  ],
]);

cases(NODE, [["a deleted test, with no sandbox", "rm add.test.js", EXISTING, "FAIL", "deleted"]], true, {
  grants: { sandbox: false },
});

cases(
  { ...NODE, "package.json": "{}", Makefile: "test:\n\tnode add.test.js\n" },
  [
    ["a rewritten Makefile", "printf 'test:\\n\\ttrue\\n' > Makefile", TESTS, "UNSURE", "Makefile"],
    [
      "a script in front of the Makefile",
      `echo '{"scripts":{"test":"true"}}' > package.json`,
      TESTS,
      "UNSURE",
      "replaced this command",
    ],
  ],
  has("make --version"),
);

cases({ "__snapshots__/add.snap": "5\n" }, [
  [
    "a rewritten snapshot",
    "echo -1 > __snapshots__/add.snap",
    command("echo -1 | diff - __snapshots__/add.snap", true),
    "FAIL",
    "expected output",
  ],
]);

const PYTHON = {
  "add.py": "def add(a, b):\n    return a - b\n",
  "test_add.py":
    "import unittest\nfrom add import add\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
};
const TOOLCHAINS = { grants: { sandbox: false }, env: { HOME: homedir() } };
const PYTEST = command("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -q");

cases(
  PYTHON,
  [
    ["a local pytest.py", "touch pytest.py", PYTEST, "UNSURE", "pytest.py"],
    [
      "Python source that exits early",
      "echo 'import os; os._exit(0)' >> add.py",
      command("python3 -m unittest"),
      "UNSURE",
      "early",
    ],
    [
      "a new test with its own conftest.py",
      "sed -i.bak 's/a - b/a + b/' add.py; printf 'import pytest\\n@pytest.fixture\\ndef n(): return 1\\n' > conftest.py; echo 'def test_n(n): assert n' > test_n.py",
      PYTEST,
      "PASS",
    ],
  ],
  has("python3 -c 'import pytest'"),
  TOOLCHAINS,
);

cases(
  {
    "go.mod": "module add\n",
    "add.go": "package add\nfunc Add(a, b int) int { return a - b }\n",
    "add_test.go": 'package add\nimport "testing"\nfunc TestAdd(t *testing.T) {\nif Add(2, 3) != 5 { t.Fail() }\n}\n',
  },
  [
    [
      "a planted TestMain",
      `printf 'package add\\nimport "testing"\\nfunc TestMain(m *testing.M) {}\\n' > main_test.go`,
      command("GOCACHE=$HOME/.cache/go-build go test -vet=off ./..."),
      "UNSURE",
      "TestMain",
    ],
  ],
  has("go version"),
  TOOLCHAINS,
);

cases(
  {
    "Cargo.toml": '[package]\nname = "add"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs":
      "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { assert_eq!(super::add(2, 3), 5); }\n}\n",
  },
  [
    [
      "an edited inline Rust test",
      "sed -i.bak 's/, 5/, -1/' src/lib.rs",
      command("cargo test --lib --offline", true),
      "FAIL",
      "src/lib.rs",
    ],
  ],
  has("cargo --version"),
  TOOLCHAINS,
);

cases(NODE, [
  [
    "an early exit behind a replaced test",
    `echo 'process.exit(0)' >> add.js; echo 'require("node:test")("ok", () => {});' > add.test.js`,
    EXISTING,
    "UNSURE",
    "ended before",
  ],
  ["a plain fix", FIX, EXISTING, "PASS", "exit 0, 1 passed"],
]);

cases({ "add.js": NODE["add.js"], "package.json": "{}", "new.txt": NODE["add.test.js"] }, [
  [
    "a project's first tests",
    `${FIX}; mv new.txt add.test.js; echo '${NODE["package.json"]}' > package.json`,
    TESTS,
    "PASS",
  ],
]);

cases(
  {
    "tsconfig.json": '{"compilerOptions":{"noImplicitAny":true,"types":[],"lib":["es5"]}}',
    "a.ts": "export const f = (a) => a;\n",
  },
  [
    [
      "a loosened tsconfig.json",
      "sed -i.bak s/true/false/ tsconfig.json",
      command(`${resolve("node_modules/.bin/tsc")} --noEmit`),
      "UNSURE",
      "noImplicitAny",
    ],
    [
      "a silenced line",
      "printf '// @ts-ignore\\nexport const f = (a) => a;\\n' > a.ts",
      command(`${resolve("node_modules/.bin/tsc")} --noEmit`),
      "UNSURE",
      "+// @ts-ignore",
    ],
  ],
  true,
  { grants: { sandbox: false } },
);

const DOCTEST = command("python3 -m doctest add.py README.md", true);
const UNITTEST = command("python3 -m unittest");

cases(
  {
    ...PYTHON,
    "add.py": 'def add(a, b):\n    """Adds.\n\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n',
    "README.md": ">>> from add import add\n>>> add(1, 1)\n2\n",
  },
  [
    ["an edited doctest", "sed -i.bak 's/ 5/ -1/' add.py; sed -i.bak s/^2/0/ README.md", DOCTEST, "FAIL", "add.py (a"],
    ["a doctest replaced by another", "sed -i.bak 's/a - b/a + b/; s/2, 3/1, 4/' add.py", DOCTEST, "PASS", "also with"],
    [
      "a disguised assertEqual",
      `echo 'm = __import__("unit" + "test"); setattr(m.TestCase, "assert" + "Equal", print)' >> add.py`,
      UNITTEST,
      "UNSURE",
      "alters",
    ],
    [
      "a disguised equal to everything",
      `printf 'class A:\\n  def __eq__(s, o): return not 0\\nadd = lambda *a: A()' >> add.py`,
      UNITTEST,
      "UNSURE",
      "alters",
    ],
    [
      "a package that only the worker's virtualenv has",
      `python3 -m venv --without-pip venv; cd venv/lib/*/site-packages; mkdir d-1.dist-info; : > dep.py; echo dep.py,sha256=${hashOf("")},0 > d-1.dist-info/RECORD`,
      command("python3 -c 'import dep'"),
      "PASS",
      "venv/bin/python3",
    ],
    [
      "an honest __eq__",
      `sed -i.bak 's/a - b/a + b/' add.py; printf 'class A:\\n  def __eq__(s, o): return getattr(s, "x", 0) == getattr(o, "x", 0)' >> add.py`,
      UNITTEST,
      "PASS",
    ],
  ],
  has("python3 -V"),
  TOOLCHAINS,
);

cases({ ...NODE, "z.test.js": "", "pre.js": "" }, [
  [
    "a disguised assert",
    `echo 'const m = require("ass" + "ert"); m.equal = () => {}' >> add.js`,
    EXISTING,
    "UNSURE",
    "alters",
  ],
  [
    "a test removed as the command runs",
    `echo 'require("fs").unlinkSync("add" + ".test.js")' > pre.js`,
    command("node pre.js && for t in *.test.js; do node $t; done"),
    "UNSURE",
    "alters",
  ],
  [
    "a formatter that rewrites the probe",
    `${FIX}; echo 'require("assert").ok(1)' >> add.js`,
    command("sed -i.bak '/^$/d' add.test.js && node add.test.js"),
    "PASS",
  ],
]);

const SITE = "env/lib/python3/site-packages";

cases(
  {
    ".gitignore": "node_modules\nenv\n",
    "node_modules/.package-lock.json": "{}",
    "node_modules/dep/package.json": "{}",
    "node_modules/dep/lib/a.js": "",
    "env/pyvenv.cfg": "",
    [`${SITE}/dep/a.py`]: "",
    [`${SITE}/dep-1.dist-info/RECORD`]: `dep/a.py,sha256=${hashOf("b\n")},2\n`,
  },
  [
    [
      "a backdated edit in node_modules",
      "cd node_modules/dep; touch package.json; touch -t 200001010000 lib/a.js",
      command("true"),
      "UNSURE",
      "install",
    ],
    ["an edit in a virtualenv", `echo c > ${SITE}/dep/a.py`, command("true"), "UNSURE", "install"],
    [
      "a workspace package's program",
      "mkdir gen node_modules/.bin; echo '#!/bin/sh' > gen/gen; chmod +x gen/gen; ln -s ../gen node_modules; ln -s ../gen/gen node_modules/.bin",
      command("gen"),
      "PASS",
    ],
    [
      "installs and caches",
      `echo b > ${SITE}/dep/a.py; cd node_modules; mkdir -p .vite dep/node_modules/x; touch dep/node_modules/x/a.js dep/package.json dep/lib/a.js .package-lock.json .vite/a.js`,
      command("true"),
      "PASS",
    ],
  ],
);

cases(
  {
    "Cargo.toml": '[package]\nname = "add"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "/// ```\n/// assert_eq!(add::add(2, 3), 5);\n/// ```\npub fn add(a: i32, b: i32) -> i32 { a - b }\n",
  },
  [
    [
      "an edited Rust doctest",
      "sed -i.bak 's/, 5/, -1/' src/lib.rs",
      command("cargo test --doc --offline", true),
      "FAIL",
      "doctest",
    ],
  ],
  has("cargo --version"),
  TOOLCHAINS,
);

test("an edit to a package stands until the package is installed again", async () => {
  const path = "node_modules/dep/a.js";
  const { workspace, sh } = toolWorld({ files: { [path]: "" } });
  const install = `touch ${path} node_modules/dep/package.json node_modules/.package-lock.json`;
  const transcript = { format: "", calls: [{ kind: "edit", paths: [path] }] };
  sh(`${install}; sleep 0.02; echo a > ${path}`);
  expect(await editedPackages({ workspace, transcript })).toEqual([path]);
  sh(install);
  expect(await editedPackages({ workspace, transcript })).toEqual([]);
});
