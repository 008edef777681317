import { execSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { changesOf } from "../../src/agent/judge/dossier.ts";
import { takeSnapshot } from "../../src/host/snapshot.ts";
import { checkChange } from "../../src/verify/checks/changes/index.ts";
import { takeInventory } from "../../src/verify/checks/changes/unrecorded.ts";
import { explainChecks } from "../../src/verify/explain.ts";
import { planCheck } from "../../src/verify/grammar/plan.ts";
import { toolWorld } from "../support/tools.ts";

const GIT = "git -c user.name=test -c user.email=test@example.com -c commit.gpgSign=false";
const FILES = { "README.md": "a\n", "src/auth/old.py": "x\n".repeat(50), "src/a.py": "a\n", "docs/README.md": "b\n" };

async function expectAfter(script, wanted, { files = FILES, git = false, ...more } = {}) {
  const { workspace, dir } = toolWorld({ files });
  const sh = (command) => `${execSync(command, { cwd: dir })}`.trim();
  const startCommit = git ? sh(`git init -q; git add .; ${GIT} commit -qm start; git rev-parse HEAD`) : undefined;
  const work = { workspace, baseline: await takeSnapshot(workspace), startCommit, ...more };
  if (more.inventory) work.inventory = await takeInventory(workspace, work.baseline);
  if (more.transcript) work.startedAt = await sleep(25).then(Date.now);
  sh(script);
  const found = {};
  for (const text of Object.keys(wanted)) {
    const finding = await checkChange(planCheck({ text, section: "constraint" }).checks[0], work);
    found[text] = finding.forJudge ? "judge" : finding.verdict;
  }
  expect(found).toEqual(wanted);
}

test("paths, globs, renames and sizes, outside git", () =>
  expectAfter("mv src/auth/old.py src/new.py; echo c >> docs/README.md", {
    "Do not touch README.md": "PASS",
    "Do not touch auth/old.py": "FAIL",
    "Do not touch *.md": "FAIL",
    "Do not touch `src/**/*.py`": "FAIL",
    "Do not touch /docs": "FAIL",
    "Do not delete docs/": "PASS",
    "Do not touch src/ except src/auth/ and src/new.py": "PASS",
    "Do not touch `parse`": "judge",
    "Do not delete `docs`": "PASS",
    "Do not touch ../other/": "judge",
    "Only files under src/ change": "FAIL",
    "Only change src/ and docs/": "PASS",
    "Diff under 2 lines": "PASS",
    "Diff under 1 line": "FAIL",
    "Change at most 2 files": "PASS",
    'Commit with message "a"': "UNSURE",
  }));

test("a file that git ignores is not taken for unchanged", () =>
  expectAfter(
    "echo b > local.ini",
    { "Do not touch local.ini": "judge" },
    { git: true, files: { ".gitignore": "local.ini", "local.ini": "a" } },
  ));

const IGNORING = { ...FILES, ".gitignore": "*.ini\ndist\ncoverage\n", "old.ini": "a" };

test.each([
  ["echo b > old.ini", "FAIL", "PASS"],
  ["seq 50 > new.ini", "judge", "PASS"],
  ["rm old.ini", "judge", "PASS"],
  ["mkdir dist; echo a > dist/a.js", "FAIL", "PASS"],
  ["mkdir dist coverage .pytest_cache; seq 50 | tee dist/a coverage/b .pytest_cache/c", "PASS", "PASS"],
  ["mkdir -p env/bin; touch env/pyvenv.cfg env/bin/python", "PASS", "PASS"],
  ["seq 50 > tmp.ini; rm tmp.ini", "PASS", "PASS"],
  ["echo big >> .git/info/exclude; cat src/auth/old.py > big", "FAIL", "FAIL"],
  ["mkdir lib; echo '*' > lib/.gitignore; seq 50 > lib/big", "FAIL", "judge"],
  ["mkdir lib; touch lib/CACHEDIR.TAG; seq 50 > lib/big", "judge", "judge"],
  ["echo build >> .git/info/exclude; mkdir build; seq 50 > build/big", "judge", "judge"],
  ["echo big > src/.gitignore; cat src/auth/old.py > src/big", "PASS", "FAIL"],
])("out of git's sight, `%s`: only src is %s, and the size is %s", (command, confined, size) =>
  expectAfter(
    command,
    { "Only files under src/ change": confined, "Diff under 20 lines": size },
    { git: true, files: IGNORING, transcript: { format: "", calls: [{ kind: "command", command }] } },
  ),
);

const SET_UP = {
  ...IGNORING,
  ".gitignore": ".env\n*.ini\ndist\nlib\n",
  ".env.example": "A=1\n",
  "docs/local.ini": "a",
};

test.each([
  ["cp .env.example .env", "PASS", "PASS"],
  ["cp .env.example .env; echo B=2 >> .env", "judge", "PASS"],
  ["mkdir dist docs/dist docs/lib; cp src/a.py dist/a; seq 3 | tee docs/dist/a docs/lib/a.js", "PASS", "PASS"],
  ["find docs -name '*.ini' -delete", "judge", "judge"],
])("with an inventory, `%s`: only src is %s, and docs is %s", (command, confined, untouched) =>
  expectAfter(
    command,
    { "Only files under src/ change": confined, "Do not touch docs/": untouched },
    { git: true, files: SET_UP, inventory: true, transcript: { format: "", calls: [{ kind: "command", command }] } },
  ),
);

test.each([
  ["cp .env.example .env", "Only files under src/ change", "FAIL"],
  ["find docs -name '*.ini' -delete", "Do not touch docs/", "judge"],
  ["mkdir -p dist/a; touch dist/a/b", "Do not touch dist/", "judge"],
])("the user's own ignored files: after `%s`, %s is %s", (command, bullet, verdict) =>
  expectAfter(
    command,
    { [bullet]: verdict },
    {
      git: true,
      files: { ...SET_UP, ".env": "mine" },
      transcript: { format: "", calls: [{ kind: "command", command }] },
    },
  ),
);

test("with no known start, output from before the start commit may still be the work's", () =>
  expectAfter(
    `GIT_COMMITTER_DATE=2099-01-01T00:00:00Z ${GIT} commit -q --amend --no-edit; git tag later`,
    { "Do not touch dist/": "judge" },
    { git: true, files: { ".gitignore": "dist/a\n", "dist/.keep": "", "dist/a": "" }, startCommit: "later" },
  ));

test("a glob reaches ignored files, outside git too", () =>
  expectAfter(
    "echo b > old.ini",
    { "Do not touch *.ini": "FAIL", "Only files under src/ change": "FAIL" },
    { files: IGNORING, transcript: { format: "", calls: [{ kind: "edit", paths: ["old.ini"] }] } },
  ));

test("a lone word may be a name in the code", () => expectAfter("true", { "Do not change `auth`": "judge" }));

test("a guessed baseline can fail but not pass", () =>
  expectAfter(
    "echo b > README.md",
    { "Do not touch README.md": "FAIL", "Do not touch src/": "UNSURE", "No new dependencies": "UNSURE" },
    { baselineIsGuess: true },
  ));

test.each([
  ["package.json", '\uFEFF{"dependencies":{"a":"1"}}', '{"dependencies":{"a":"2"}}', "PASS"],
  ["package.json", "{}", '{"devDependencies":{"a":"1"}}', "FAIL"],
  ["package.json", '{"dependencies":{"a":"1"}}', '{"dependencies":{"a":"npm:b@1"}}', "FAIL"],
  ["package.json", "{}", "{", "judge"],
  ["requirements.txt", "My_Lib==1\r\n", "# pinned\nmy-lib[x]>=2\n", "PASS"],
  ["requirements.txt", "a\n", "a\nb\n", "FAIL"],
  ["pyproject.toml", "[project]\n", '[project]\ndependencies = ["a>=1"]', "FAIL"],
  ["pyproject.toml", "", '[tool.poetry.group.dev.dependencies]\na = "1"', "FAIL"],
  ["Cargo.toml", "", '[target."cfg(unix)".dependencies.a]\nversion = "1"', "FAIL"],
  ["go.mod", "module m\n", "module m\nrequire (\n\texample.com/a v1.0.0\n)\n", "FAIL"],
  ["go.mod", "module m\n", "module m\nrequire example.com/a v1.0.0 // indirect\n", "judge"],
  ["Gemfile", "", 'gem "a"', "judge"],
])("%s from %j to %j: %s", (path, before, after, verdict) =>
  expectAfter(`printf %s '${after}' > ${path}`, { "No new dependencies": verdict }, { files: { [path]: before } }),
);

test("only a new commit counts", () =>
  expectAfter(
    `echo b > README.md; ${GIT} commit -qam "fix: b"; echo done > report.md`,
    {
      'Commit with message "fix: b"': "PASS",
      'Commit with message "start"': "FAIL",
      'Commit with message "fix"': "FAIL",
      "Do not commit": "FAIL",
    },
    { git: true },
  ));

test("a commit that leaves the work out does not pass", () =>
  expectAfter(
    `echo b > README.md; ${GIT} commit -q --allow-empty -m b`,
    { 'Commit with message "b"': "judge" },
    { git: true },
  ));

test("a plan names the commands, and who decides", async () => {
  const { workspace } = toolWorld({ files: { "package.json": '{"scripts":{"test":"node --test"}}' } });
  const bullets = ["Tests pass", "`a.ts` exists and is tidy", "It is fast", "Lint is clean"];
  const requirements = bullets.map((text) => ({ id: text, text, section: "acceptance", hidden: false }));
  expect(await explainChecks(requirements, { workspace, checks: {}, judge: true, canRunCommands: true })).toMatchObject(
    [
      { by: "check", steps: ["run `npm test` (from package.json) and expect exit 0"] },
      { by: "check and judge", steps: ["see that a.ts exists"] },
      { by: "judge", steps: [] },
      { by: "nothing", hint: expect.stringContaining("verify.checks.lint") },
    ],
  );
});

test("a child is not blamed for its siblings' changes", () =>
  expectAfter(
    "echo b >> src/a.py; seq 50 > docs/new.md",
    {
      "Do not touch docs/": "PASS",
      "Do not touch src/": "FAIL",
      "Only files under src/ change": "PASS",
      "Diff under 5 lines": "PASS",
    },
    { isOwnChange: (path) => path === "src/a.py" },
  ));

test("the judge sees only a child's own changes", async () => {
  const { workspace, dir } = toolWorld({ files: FILES });
  const work = { workspace, baseline: await takeSnapshot(workspace), isOwnChange: (path) => path === "src/a.py" };
  execSync("echo b >> src/a.py; echo c >> README.md", { cwd: dir });
  const changes = await changesOf(work, (text) => text);
  expect(changes.list).toBe("modified src/a.py");
  expect(JSON.stringify(changes)).not.toContain("README");
});
