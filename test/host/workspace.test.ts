import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { newSessionId } from "../../src/core/ids.ts";
import { isAlive, processIdentity } from "../../src/host/identity.ts";
import { accessTo, denial } from "../../src/host/policy.ts";
import { grantsFor, openWorkspace } from "../../src/host/workspace.ts";
import { ensureWorktree, planWorktrees } from "../../src/host/worktree.ts";
import { writeFile } from "../../src/tools/write-file.ts";
import { scratch } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

test("the user's home, or a folder above it, is swapped for a fresh one", () => {
  const { user, root, home, env } = scratch();
  for (const cwd of [user, root, "/", home]) {
    const { grants, notice } = grantsFor({ cwd, home, env });
    expect(readdirSync(grants.cwd)).toEqual([]);
    expect(notice).toContain(grants.cwd);
  }
});

test("a missing folder or grant is refused", () => {
  const { dir, home, env } = scratch();
  expect(() => grantsFor({ cwd: env.HOME, home, env, worktree: true })).toThrow(`${env.HOME} holds your own files`);
  expect(() => grantsFor({ cwd: `${dir}/no`, home, env })).toThrow("is not a folder");
  expect(() => grantsFor({ cwd: dir, home, env, writable: ["no"] })).toThrow("does not exist");
});

test("the longest path decides, and opening a workspace makes nothing", () => {
  const { workspace, dir, home, user } = toolWorld({ git: true });
  const expected = {
    [`${dir}/a`]: "write",
    [`${dir}-2/a`]: "read",
    [`${dir}/.git/index`]: "write",
    [`${dir}/.git/hooks/pre-push`]: "read",
    [`${home}/.env`]: "none",
    [`${workspace.scratch}/a`]: "write",
    [workspace.records]: "none",
    [workspace.snapshots]: "none",
    [`${user}/.aws/credentials`]: "none",
  };
  for (const [path, access] of Object.entries(expected)) expect(accessTo(workspace.policy, path), path).toBe(access);
  expect(readdirSync(home)).toEqual([]);
});

test("$TMPDIR has room for Chromium's socket under an ordinary home", () => {
  const { grants } = toolWorld();
  const home = "/home/firstname.lastname/.depute";
  const { env, policy } = openWorkspace({ home, homes: [], sessionId: newSessionId(), grants, env: {} });
  expect(`${env.TMPDIR}/org.chromium.Chromium.XXXXXX/SingletonSocket`.length).toBeLessThan(108);
  expect(denial(policy, "/tmp/a")).toContain(`Temporary files go in ${env.TMPDIR} `);
});

test("a refusal that names the user's home does not ask for it", () => {
  const { grants, home } = toolWorld({ env: { HOME: "/home/nobody" } });
  const { policy } = openWorkspace({ home, homes: [], sessionId: "session", grants, env: {} });
  expect(denial(policy, "/home/nobody")).toMatch(/^\/home\/nobody holds secrets.*inside it\.$/);
});

test("registry settings are hidden only if they hold a login", () => {
  const access = (npmrc) => {
    const { workspace, user } = toolWorld({ files: { "../user/.npmrc": npmrc } });
    return accessTo(workspace.policy, `${user}/.npmrc`);
  };
  expect([access("//example.com/:_authToken=dummy"), access("registry=https://example.com")]).toEqual(["none", "read"]);
});

test("a .git file gains nothing from a repository that does not point back", () => {
  const folders = scratch({ files: { ".git": "gitdir: ../other/.git\n" } });
  folders.sh("cd .. && git init -q other");
  expect(accessTo(toolWorld({ folders }).workspace.policy, `${folders.root}/other/.git/HEAD`)).toBe("read");
});

test("an identity tells a live process from a dead one, a reused pid and another host", async () => {
  const child = spawn("sleep", ["30"]);
  const identity = processIdentity(child.pid);
  expect([identity, `${identity}1`, `far-${identity}`].map(isAlive)).toEqual([true, false, undefined]);
  child.kill();
  await once(child, "exit");
  expect(isAlive(identity)).toBe(false);
});

test("with no sandbox, the file tools still keep a worktree's task out of the main checkout", async () => {
  const { grants, home, env, dir, root, call, read } = toolWorld({
    git: true,
    files: { a: "main" },
    grants: { sandbox: false },
  });
  const [plan] = (await planWorktrees({ grants, home, count: 1 })).plans;
  const workspace = openWorkspace({ home, homes: [home], sessionId: "child", grants: plan.grants, env });
  await ensureWorktree({ worktree: plan.worktree, workspace });
  const write = (path) => call(writeFile, { path, content: "child" }, { workspace });
  await expect(write(`${dir}/a`)).rejects.toThrow("outside your worktree");
  await Promise.all([write("b"), write(`${root}/b`), call(writeFile, { path: ".git/hooks/b", content: "parent" })]);
  expect(["a", `${workspace.cwd}/b`, "../b", ".git/hooks/b"].map(read)).toEqual(["main", "child", "child", "parent"]);
});
