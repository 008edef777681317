import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { remoteUrl } from "../../src/host/remote/address.ts";
import { Client } from "../../src/library/client.ts";
import { prepare } from "../../src/library/open.ts";
import { obstacleTo } from "../../src/library/runtime.ts";
import { topLevelSpec } from "../../src/library/specs.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { call, createWorld, MODEL_KEY, say, shell, until } from "../support/world.ts";

/** A bare repository, and machines that each have a home of their own and share one journal. */
async function cluster(agents) {
  const world = await createWorld({ agents, files: { "a.txt": "one\n", ".gitignore": "*.log\n" } });
  const remote = join(world.root, "origin.git");
  world.sh(`git clone -q --bare . ${remote}`);
  async function machine(name) {
    const home = join(world.root, name);
    mkdirSync(home, { recursive: true });
    cpSync(join(world.home, "config.yaml"), join(home, "config.yaml"));
    const setup = await prepare({ env: { ...world.env, DEPUTE_HOME: home, DEPUTE_HOST: name }, cwd: world.dir });
    const client = new Client(setup, await openSqliteStore(join(world.home, "journal.db")));
    onTestFinished(() => client.close());
    return client;
  }
  return { ...world, remote, machine, onRemote: (args) => world.sh(`git -C ${remote} ${args}`) };
}

test("work is pushed as a branch, without secrets or ignored files, and a follow-up goes on elsewhere", async () => {
  const { remote, machine, onRemote } = await cluster({
    "": [shell("echo two >>a.txt; echo x >.env; echo x >b.log"), say("done"), shell("echo new >c.txt"), say("done")],
  });
  const first = await (await machine("a")).submit({ goal: "Edit", remote, branch: "work" });
  expect(await first.result()).toMatchObject({ error: null, status: "completed", files_changed: ["a.txt"] });
  const there = await (await machine("b")).task(first.id);
  expect(await there.diff()).toContain("+two");
  expect(await (await there.respond("More")).result()).toMatchObject({ error: null, files_changed: ["c.txt"] });
  expect(onRemote("show work:a.txt work:c.txt")).toBe("one\ntwo\nnew\n");
  expect(onRemote("rev-list --objects --all")).not.toMatch(/\.env|b\.log/);
});

test("another machine rebuilds commits, index and files, and does not repeat the command in flight", async () => {
  const world = await cluster({
    "": [
      shell("echo b >b.txt; git add b.txt; git commit -qm mine; echo c >c.txt; git add c.txt; rm a.txt; echo d >d.txt"),
      shell("echo half >half.txt; sleep 5"),
      shell("{ git log -1 --format=%s; git status --short; } >$TMPDIR/seen; cp $TMPDIR/seen seen.txt"),
      say("done"),
    ],
  });
  const a = await world.machine("a");
  const task = await a.submit({ goal: "Edit", remote: world.remote, branch: "work", acceptance: ["`d.txt` exists"] });
  const { session_id } = await task.status();
  await until("the command", () => world.exists(join(world.root, "a/worktrees", session_id, "half.txt")));
  await a.close();

  const result = await (await (await world.machine("b")).resume(task.id)).result();
  expect(result).toMatchObject({ error: null, files_changed: ["a.txt", "b.txt", "c.txt", "d.txt", "seen.txt"] });
  expect(result.report.claims[0].verdict).toBe("PASS");
  expect(world.onRemote("show work:seen.txt")).toBe("mine\n D a.txt\nA  c.txt\n?? d.txt\n");
  // Each runner has pushed to a ref of its own.
  expect(world.onRemote("for-each-ref refs/depute").trim().split("\n")).toHaveLength(2);
  expect(JSON.stringify(world.turns.at(-1))).toContain("its outcome is unknown");
});

test("a child starts from its parent's files, and the parent merges its branch", async () => {
  const { remote, machine, onRemote } = await cluster({
    Parent: [
      shell("echo parent >p.txt"),
      call("delegate_task", { goal: "Kid" }),
      shell("git merge $(git for-each-ref --format='%(refname)' refs/heads/depute)"),
      say("done"),
    ],
    Kid: [shell("echo kid >>p.txt"), say("done")],
  });
  const task = await (await machine("a")).submit({ goal: "Parent", remote, branch: "work" });
  expect(await task.result()).toMatchObject({ error: null, files_changed: ["p.txt"] });
  expect(onRemote("show work:p.txt")).toBe("parent\nkid\n");
});

test("the command line takes a remote, and a session goes on after its tree is deleted", async () => {
  const { cli, home, remote, onRemote } = await cluster({
    "": [shell("echo two >>a.txt"), say("done"), shell("echo three >>a.txt"), say("done")],
  });
  const { json } = await cli(["run", "Edit", "--remote", remote, "--branch", "work", "--labels", "a,b", "--json"]);
  expect(json).toMatchObject({ error: null, files_changed: ["a.txt"] });
  rmSync(join(home, "worktrees"), { recursive: true });
  expect(await cli(["respond", json.task_id, "More"])).toMatchObject({ code: 0 });
  expect(onRemote("show work:a.txt")).toBe("one\ntwo\nthree\n");
});

test("commits that someone else pushed to the branch are kept", async () => {
  const world = await cluster({
    "": [
      shell("echo two >>a.txt"),
      () => {
        world.sh(`git commit -q --allow-empty -m theirs && git push -q ${world.remote} HEAD:work`);
        return say("done");
      },
    ],
  });
  const task = await (await world.machine("a")).submit({ goal: "Edit", remote: world.remote, branch: "work" });
  expect(await task.result()).toMatchObject({ status: "failed", error: expect.stringContaining("rejected") });
  expect(world.onRemote("log -1 --format=%s work")).toBe("theirs\n");
});

test("a file that holds the runner's key is not pushed", async () => {
  const { remote, machine, onRemote } = await cluster({
    "": [shell(`printf %s%s ${MODEL_KEY.slice(0, 9)} ${MODEL_KEY.slice(9)} >key.txt`), say("done")],
  });
  const task = await (await machine("a")).submit({ goal: "Edit", remote });
  expect((await task.result()).error).toContain("key.txt holds one of this runner's secrets");
  expect(onRemote("rev-list --objects --all")).not.toContain("key.txt");
});

test("a task in a folder is bound to its host, but only in a cluster", async () => {
  const { env, dir } = await createWorld();
  const on = (host, config?) => prepare({ env: { ...env, DEPUTE_HOST: host }, cwd: dir, config });
  const spec = await topLevelSpec(await on("a"), { goal: "Edit", labels: ["gpu", "arm", "gpu"] });
  expect(spec).toMatchObject({ host: "a", labels: ["arm", "gpu"] });
  const shared = { store: { url: "postgres://unused.invalid/depute" } };
  expect(obstacleTo(await on("b"), spec)).toBeUndefined();
  expect(obstacleTo(await on("a", shared), spec)).toBeUndefined();
  expect(obstacleTo(await on("b", shared), spec).message).toContain("a folder on a");
});

describe("a remote's address", () => {
  test.each(["https://example.com/a.git", "ssh://git@example.com:22/a", "git@example.com:a/b.git", "file:///srv/a"])(
    "%s is kept",
    (url) => expect(remoteUrl(url, "/")).toBe(url),
  );
  test.each([
    ...["", "--upload-pack=x", "ext::x", "ssh://-x/a", "ftp://example.com/a", "me:hunter2@example.com:a"],
    ...["https://me:hunter2@example.com/a", "https://hunter2@example.com/a", "https://example.com/a?t=hunter2"],
  ])("%j is refused, and not repeated", (url) => {
    expect(() => remoteUrl(url, "/")).toThrow(/^The remote (?!.*hunter2)/);
  });
});

test("clean removes a remote task's tree once its work is pushed, and a follow-up builds it again", async () => {
  const world = await cluster({ "": [shell("echo two >>a.txt"), say("done"), shell("echo 3 >>a.txt"), say("done")] });
  const client = await world.machine("a");
  const task = await client.submit({ goal: "Edit", remote: world.remote, branch: "work" });
  const path = join(world.root, "a/worktrees", (await task.result()).session_id);
  world.sh(`echo mine >${path}/mine.txt`);
  expect(await client.clean()).toMatchObject({ removed: [], kept: [{ reason: "dirty" }] });
  world.sh(`cd ${path} && git add -A && git commit -qm mine`);
  expect(await client.clean()).toMatchObject({ removed: [], kept: [{ reason: "unmerged" }] });
  world.sh(`git -C ${path} reset -q --hard HEAD~`);
  expect(await client.clean()).toMatchObject({ removed: [{ saved_to: null }], kept: [] });
  expect(world.exists(path)).toBe(false);
  expect(await (await task.respond("More")).result()).toMatchObject({ error: null });
  expect(world.onRemote("show work:a.txt")).toBe("one\ntwo\n3\n");
});
