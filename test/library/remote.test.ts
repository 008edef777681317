import { execSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { remoteUrl } from "../../src/host/remote/address.ts";
import { Client } from "../../src/library/client.ts";
import { prepare } from "../../src/library/open.ts";
import { obstacleTo } from "../../src/library/runtime.ts";
import { topLevelSpec } from "../../src/library/specs/root.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { call, createWorld, MODEL_KEY, say, shell, until } from "../support/world.ts";

/** A bare repository, and machines that each have a home of their own and share one journal. */
async function cluster(agents, { config, prepareRemote = "git clone -q --bare . ../origin.git" } = {}) {
  const world = await createWorld({ agents, config, files: { "a.txt": "one\n", ".gitignore": "*.log\n" } });
  const remote = join(world.root, "origin.git");
  world.sh(prepareRemote);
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
  const { remote, machine, onRemote, turns, read } = await cluster({
    "": [shell("echo two >>a.txt; echo x >.env; echo x >b.log"), say("done"), shell("echo new >c.txt"), say("done")],
  });
  const first = await (await machine("a")).submit({ goal: "Edit", remote, branch: "work" });
  expect(await first.result()).toMatchObject({ error: null, status: "completed", files_changed: ["a.txt"] });
  expect((await first.status()).worktree).toEqual({ path: `file://${remote}`, branch: "work" });
  const there = await (await machine("b")).task(first.id);
  expect(await there.diff()).toContain("+two");
  expect(await (await there.respond("More")).result()).toMatchObject({ error: null, files_changed: ["c.txt"] });
  expect(onRemote("show work:a.txt work:c.txt")).toBe("one\ntwo\nnew\n");
  expect(onRemote("rev-list --objects --all")).not.toMatch(/\.env|b\.log/);
  expect(turns.at(-1).told).toContain("which lacks: .env, b.log.");
  // The tree that the work has left goes, and its ignored files are kept.
  const [removed] = (await (await machine("a")).clean()).removed;
  expect(removed.branch).toBe("work");
  expect(read(join(removed.saved_to, "b.log"))).toBe("x\n");
  expect(onRemote("for-each-ref refs/depute")).not.toBe("");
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
  expect((await task.status({ partial: true })).files_changed).toContain("half.txt");
  await a.close();

  const b = await world.machine("b");
  expect(await (await b.task(task.id)).status()).toMatchObject({ orphaned: true, files_changed: [] });
  const result = await (await b.resume(task.id)).result();
  expect(result).toMatchObject({ error: null, files_changed: ["a.txt", "b.txt", "c.txt", "d.txt", "seen.txt"] });
  expect(result.report.claims[0].verdict).toBe("PASS");
  expect(world.onRemote("show work:seen.txt")).toBe("mine\n D a.txt\nA  c.txt\n?? d.txt\n");
  // Each runner pushed to a ref of its own, and only the last is left.
  expect(world.onRemote("for-each-ref refs/depute").trim().split("\n")).toHaveLength(1);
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
  expect(world.onRemote("for-each-ref refs/depute")).toBe("");
  const elsewhere = await (await world.machine("b")).task(task.id);
  expect(await elsewhere.diff()).toContain("+two");
  expect(await (await elsewhere.respond("More")).result()).toMatchObject({ error: null });
  expect(world.onRemote("show work:a.txt")).toBe("one\ntwo\n3\n");
});

test("a runner that is frozen keeps its tree, and its successor in the same home gets another", async () => {
  const world = await cluster(
    {
      "": [
        shell("echo kept >b.log; echo two >>a.txt; mkdir sub; cd sub"),
        shell("echo half >../half.txt; sleep 30"),
        shell("cp b.log seen.txt"),
        say("done"),
      ],
    },
    { config: { engine: { lease_seconds: 1 } } },
  );
  const frozen = world.start(["run", "Edit", "--remote", world.remote, "--branch", "work"]);
  const half = await until("the command", () => world.sh(`find ${world.home} -name half.txt 2>&- || true`).trim());
  frozen.child.kill("SIGSTOP");
  const depute = await world.open();
  const { task_id, session_id } = await until("the lease to run out", async () =>
    (await depute.list()).find(({ orphaned }) => orphaned),
  );
  const result = await (await depute.resume(task_id)).result();
  expect(result).toMatchObject({ error: null, files_changed: ["a.txt", "seen.txt"] });
  expect(world.onRemote("show work:seen.txt work:a.txt")).toBe("kept\none\ntwo\n");
  expect(world.turns.at(-1).told).toContain(`to ${world.home}/worktrees/2-${session_id}.`);
  expect(world.exists(half)).toBe(true);
  await frozen.crash();
  expect(await depute.clean()).toMatchObject({ removed: [{ branch: "work" }, { branch: "work" }], kept: [] });
});

test("a remote that is shallow and uses SHA-256 takes the work", async () => {
  const prepareRemote = `rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm first
    git commit -q --allow-empty -m second; git clone -q --bare --depth 1 file://$PWD ../origin.git`;
  const agents = { "": [shell("echo two >>a.txt"), say("done")] };
  const { remote, machine, onRemote } = await cluster(agents, { prepareRemote });
  const task = await (await machine("a")).submit({ goal: "Edit", remote, branch: "work" });
  expect(await task.result()).toMatchObject({ error: null, files_changed: ["a.txt"] });
  expect(onRemote("show work:a.txt")).toBe("one\ntwo\n");
});

test("set-up gets a submodule by its relative URL, and edits inside it are named and kept when the work moves", async () => {
  const git = "git -c protocol.file.allow=always";
  const prepareRemote = `git init -q ../lib; echo lib >../lib/f; git -C ../lib add f; git -C ../lib commit -qm f
    ${git} submodule -q add ../lib lib; git commit -qm lib; git clone -q --bare . ../origin.git`;
  const config = { worktree: { setup: `${git} submodule update` } };
  const agents = { "": [shell("echo mine >>lib/f"), say("done"), shell("cp lib/f seen.txt"), say("done")] };
  const { remote, machine, onRemote, turns, read } = await cluster(agents, { config, prepareRemote });
  const a = await machine("a");
  const task = await a.submit({ goal: "Edit", remote, branch: "work" });
  expect((await task.result()).error).toContain("lib is a repository of its own");
  expect(await (await (await (await machine("b")).task(task.id)).respond("More")).result()).toMatchObject({
    error: null,
  });
  expect(turns.at(-1).told).toContain("which lacks: the edits and commits inside lib.");
  expect(onRemote("show work:seen.txt")).toBe("lib\n");
  expect(read(join((await a.clean()).removed[0].saved_to, "lib/f"))).toBe("lib\nmine\n");
});

test("an empty remote is named as such", async () => {
  const { remote, machine } = await cluster({}, { prepareRemote: "git init -q --bare ../origin.git" });
  const task = await (await machine("a")).submit({ goal: "Edit", remote });
  expect((await task.result()).error).toContain("has no default branch to start from");
});

const WITH_LFS = "echo '*.bin filter=lfs -text' >.gitattributes; echo old >old.bin; git add -A; git commit -qm lfs";
const hasLfs = execSync("command -v git-lfs || true", { encoding: "utf8" }) !== "";

test(`files in Git LFS ${hasLfs ? "travel both ways" : "are said to be pointers where it is not installed"}`, async () => {
  const agents = {
    Leak: [shell(`printf %s%s ${MODEL_KEY.slice(0, 9)} ${MODEL_KEY.slice(9)} >key.bin`), say("done")],
    "": [shell("{ cat old.bin; echo new; } >new.bin"), say("done"), shell("cat *.bin >seen.txt"), say("done")],
  };
  const steps = ["git init -q --bare -b main ../origin.git", WITH_LFS, "git push -q file://$PWD/../origin.git main"];
  const prepareRemote = [...(hasLfs ? ["git lfs install"] : []), ...steps].join("; ");
  const { remote, machine, onRemote, turns } = await cluster(agents, { prepareRemote });
  const task = await (await machine("a")).submit({ goal: "Edit", remote, branch: "work" });
  expect(await task.result()).toMatchObject({ error: null, files_changed: ["new.bin"] });
  expect(turns.at(-1).told.includes("hold pointers")).toBe(!hasLfs);
  if (!hasLfs) return;
  await (await (await (await machine("b")).task(task.id)).respond("More")).result();
  expect(onRemote("show work:new.bin")).toContain("oid sha256");
  expect(onRemote("show work:seen.txt")).toBe("old\nnew\nold\n");
  const leak = await (await machine("a")).submit({ goal: "Leak", remote });
  expect((await leak.result()).error).toContain("key.bin holds one of this runner's secrets");
});
