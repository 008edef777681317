import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runSandboxed } from "../../src/host/command.ts";
import { denial } from "../../src/host/policy.ts";
import { grantsFor, openWorkspace } from "../../src/host/workspace.ts";
import { ensureWorktree, planWorktrees, saveWorktree } from "../../src/host/worktree.ts";
import { launchers } from "../support/launchers.ts";
import { scratch } from "../support/scratch.ts";

function repository({ files = { "a.txt": "a\n" }, git = true, env = {} } = {}) {
  const place = scratch({ files, git });
  const fullEnv = { ...place.env, ...env };
  const open = (grants, home = place.home) =>
    openWorkspace({ home, homes: [home], sessionId: "s", grants, env: fullEnv });
  const runIn = (workspace) => (command) => runSandboxed({ workspace, command, timeoutMs: 20_000 });
  async function plan({ cwd = place.dir, home = place.home, writable, ...request } = {}) {
    const { grants } = grantsFor({ cwd, home, env: fullEnv, writable });
    const { plans, notice } = await planWorktrees({ grants, home, count: 1, ...request });
    const trees = plans.map(({ worktree, grants }) => {
      const workspace = open(grants, home);
      return {
        ...worktree,
        workspace,
        ensure: (setup) => ensureWorktree({ worktree, workspace, setup }),
        save: () => saveWorktree({ worktree, workspace, message: "Saved" }),
        run: runIn(workspace),
        sh: (line) => place.sh(`cd '${worktree.path}' && ${line}`),
        files: () => place.sh(`git ls-tree -r --name-only ${worktree.branch}`).trim().split("\n"),
      };
    });
    return { trees, notice };
  }
  async function tree({ setup, ...request } = {}) {
    const [only] = (await plan(request)).trees;
    await only.ensure(setup);
    return only;
  }
  const parent = (more) => open({ ...grantsFor({ cwd: place.dir, home: place.home, env: fullEnv }).grants, ...more });
  return { ...place, plan, tree, parent, runIn };
}

test("a folder outside a repository, one with no commit and a bad branch are refused", async () => {
  const repo = repository({ git: false });
  await expect(repo.plan()).rejects.toThrow("not in a git repository");
  repo.sh("git init -q -b main");
  await expect(repo.plan()).rejects.toThrow("no commit");
  repo.sh("git commit -q --allow-empty -m base");
  await expect(repo.plan({ branch: "a..b" })).rejects.toThrow("not a name");
  await expect(repo.plan({ branch: "main" })).rejects.toThrow("is checked out");
  expect(readdirSync(repo.home)).toEqual([]);
});

test("ten start together while the config is locked, and git add -A stages none of them", async () => {
  const repo = repository();
  repo.write(".git/config.lock", "");
  const { trees } = await repo.plan({ count: 10, home: join(repo.dir, "state") });
  await Promise.all(trees.map((tree) => tree.ensure()));
  expect(trees.map((tree) => repo.read(`${tree.path}/a.txt`))).toEqual(Array(10).fill("a\n"));
  expect(repo.sh("git branch").trim().split("\n")).toHaveLength(11);
  expect(repo.sh("git add -A && git ls-files state/worktrees")).toBe("");
});

test("a tree starts from the folder's HEAD, in the same subfolder, and says that edits stayed behind", async () => {
  const repo = repository({ files: { "pkg/a.txt": "a" } });
  repo.sh("git switch -qc feature && printf b > pkg/a.txt && git commit -qam b && printf c > pkg/a.txt");
  const { trees, notice } = await repo.plan({ cwd: join(repo.dir, "pkg") });
  await trees[0].ensure();
  expect(notice).toContain("did not come along");
  expect(repo.read(join(trees[0].workspace.cwd, "a.txt"))).toBe("b");
});

test("saving survives hooks, signing, a stale index lock and an unknown user", async () => {
  const repo = repository();
  const tree = await repo.tree();
  repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1");
  repo.write(join(repo.user, ".gitconfig"), "[commit]\ngpgSign = true\n[user]\nuseConfigOnly = true\n");
  tree.sh("rm a.txt; mkdir a.txt __pycache__; touch a.txt/b __pycache__/x $(git rev-parse --git-dir)/index.lock");
  await tree.save();
  expect(tree.files()).toEqual(["a.txt/b"]);
});

test("detached commits are kept, whether or not the agent came back from them", async () => {
  const repo = repository();
  const tree = await repo.tree();
  const commit = (name) => `touch ${name} && git add . && git commit -qm ${name}`;
  tree.sh(`git switch -qd && ${commit("left")} && git switch -q ${tree.branch} && git switch -qd && ${commit("last")}`);
  await tree.save();
  expect(tree.files()).toEqual(["a.txt", "last"]);
  expect(repo.sh("git log --branches --format=%s")).toContain("left");
});

test("a save that cannot be made names the tree", async () => {
  const repo = repository();
  const tree = await repo.tree();
  tree.sh("touch new");
  repo.write(`.git/refs/heads/${tree.branch}.lock`, "");
  await expect(tree.save()).rejects.toThrow(`still in ${tree.path}`);
  expect(repo.exists(`${tree.path}/new`)).toBe(true);
});

test("a vanished tree is rebuilt from its branch, and a named branch is continued", async () => {
  const repo = repository();
  const first = await repo.tree({ branch: "vault/note" });
  first.sh("touch new");
  await first.save();
  rmSync(first.path, { recursive: true });
  const second = await repo.tree({ branch: "vault/note" });
  expect([second.base, existsSync(`${second.path}/new`)]).toEqual([first.base, true]);
});

test("set-up is tried again after a failure, runs once, and what it provides is never committed", async () => {
  const repo = repository({ files: { ".gitignore": ".env\n", ".worktreeinclude": "\uFEFF.env\r\n", ".env": "K=1" } });
  const [tree] = (await repo.plan()).trees;
  await expect(tree.ensure("touch half; echo broken; exit 3")).rejects.toThrow(/exited with 3[\s\S]*broken/);
  await tree.ensure("cat .env >> local.env");
  await tree.ensure("cat .env >> local.env");
  expect(repo.read(`${tree.path}/local.env`)).toBe("K=1");
  tree.sh("rm .gitignore");
  await tree.save();
  expect(tree.files()).toEqual([".worktreeinclude"]);
});

test.each([
  ["linked", "", 'ln -s "$DEPUTE_CHECKOUT/node_modules" .'],
  ["copied", "node_modules", undefined],
])("with %s node_modules, workspace packages are the tree's own", async (_, include, setup) => {
  const files = {
    ".gitignore": "node_modules/",
    ".worktreeinclude": include,
    "lib/i": "old",
    "node_modules/dep/i": "dep",
  };
  const repo = repository({ files });
  repo.sh("mkdir node_modules/@app && ln -s ../../lib node_modules/@app/lib");
  const tree = await repo.tree({ setup });
  expect(tree.sh("printf new > lib/i; cat node_modules/@app/lib/i node_modules/dep/i")).toBe("newdep");
});

test("filters run on the way in and out", async () => {
  const repo = repository({ files: { ".gitattributes": "*.x filter=rot" } });
  repo.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done");
  repo.sh("printf abc > a.x && git add . && git commit -qm x");
  const tree = await repo.tree();
  expect(tree.sh("cat a.x; printf abcd > b.x")).toBe("abc");
  await tree.save();
  expect(repo.sh(`git cat-file blob ${tree.branch}:b.x`)).toBe("nopq");
});

describe.each(launchers)("under %s", (launcher) => {
  test("a child commits but cannot write to the checkout; its parent reads and merges its work", async () => {
    const repo = repository({ env: { DEPUTE_SANDBOX: launcher } });
    const tree = await repo.tree({ writable: [repo.dir] });
    expect(await tree.run("echo b > b.txt && git add -A && git commit -qm b")).toMatchObject({ exitCode: 0 });
    expect((await tree.run(`echo x > ${repo.dir}/a.txt`)).exitCode).not.toBe(0);

    const transcript = repo.write(join(repo.home, "transcripts/s/child.log"), "t\n");
    const skill = repo.write(join(repo.home, "skills/one/SKILL.md"), "s\n");
    const other = repo.write(join(repo.home, "transcripts/other/child.log"), "o\n");
    const parent = repo.parent({ readable: [join(repo.home, "skills/one")] });
    const run = repo.runIn(parent);
    const read = await run(`cat ${tree.path}/b.txt ${transcript} ${skill} && git merge -q ${tree.branch} && cat b.txt`);
    expect(read).toMatchObject({ exitCode: 0, output: "b\nt\ns\nb\n" });
    expect((await run(`cat ${other} || touch ${tree.path}/c || touch ${skill}.new`)).exitCode).not.toBe(0);
    expect(denial(parent.policy, `${tree.path}/c`)).toContain("git merge its branch");
    expect(denial(parent.policy, transcript)).toContain("steer");
  });
});
