import { expect, test } from "vitest";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";

const does = (command) => [shell(command), say("done")];

async function worldOf(agents, files = { "a.txt": "a\n" }) {
  const world = await createWorld({ agents, files });
  const depute = await world.open();
  async function finish(goal, options) {
    const handle = await depute.submit({ goal, worktree: true, ...options });
    const task = await handle.result();
    expect(task).toMatchObject({ status: "completed" });
    return { ...handle, ...task.worktree };
  }
  return { ...world, depute, finish };
}

test("a merge keeps the user's edits, and a conflict or an edit in the way changes nothing", async () => {
  const world = await worldOf({ ONE: does("echo 1 > a.txt"), TWO: does("echo 2 > a.txt") }, { "a.txt": "a\n", b: "b" });
  const [one, two] = await Promise.all([world.finish("ONE"), world.finish("TWO")]);
  expect(await one.diff()).toContain("-a\n+1\n");
  world.write("a.txt", "mine");
  expect([(await one.merge()).status, world.read("a.txt")]).toEqual(["blocked", "mine"]);
  world.sh("git restore a.txt && echo mine > b && git add b");
  expect((await one.merge()).status).toBe("merged");
  expect(await two.merge()).toMatchObject({ status: "conflict", conflicts: ["a.txt"] });
  expect([world.read("a.txt"), world.sh("git status --porcelain")]).toEqual(["1\n", "M  b\n"]);
  expect((await one.merge()).status).toBe("up_to_date");
  expect(world.sh("git worktree list").trim().split("\n")).toHaveLength(3);
});

test("checks run on the merged result, with what the agent installed", async () => {
  const world = await worldOf({ "": does("mkdir node_modules; touch node_modules/dep; cp a.txt copy.txt") });
  const task = await world.finish("Copy", { acceptance: ["`cmp a.txt copy.txt && ls node_modules/dep` exits 0"] });
  world.sh("echo b > a.txt && git commit -qam b");
  expect([(await task.merge()).status, world.exists("copy.txt")]).toEqual(["checks_failed", false]);
  world.sh("git revert --no-edit HEAD");
  expect(await task.merge()).toMatchObject({ status: "merged", report: { status: "verified" } });
  expect(world.read("copy.txt")).toBe("a\n");
});

test("clean removes merged work only, and keeps its ignored output", async () => {
  const agents = { WORK: does("echo 1 > a.txt; echo r > out.log"), LIVE: [shell("touch wip"), hang], "": [say("ok")] };
  const world = await worldOf(agents, { "a.txt": "a\n", ".gitignore": "*.log\nnode_modules\n", "node_modules/x": "x" });
  const work = await world.finish("WORK");
  const [locked, dirty] = await Promise.all([world.finish("Idle"), world.finish("Idle")]);
  world.sh(`git worktree lock ${locked.path}; touch ${dirty.path}/new; ln -s $PWD/node_modules ${work.path}`);
  const live = await world.depute.submit({ goal: "LIVE", worktree: true });
  await until("the running task's diff", async () => (await live.diff()).includes("wip"));
  await expect(live.merge()).rejects.toThrow("still at work");

  const { kept } = await world.depute.clean();
  expect(kept.map(({ reason }) => reason).sort()).toEqual(["dirty", "live", "locked", "unmerged"]);
  await work.merge();
  const { removed } = await world.depute.clean();
  expect(removed).toMatchObject([{ branch: work.branch }]);
  expect([world.read(`${removed[0].saved_to}/out.log`), world.read("node_modules/x")]).toEqual(["r\n", "x"]);
  expect([world.exists(work.path), world.sh(`git branch --list ${work.branch}`)]).toEqual([false, ""]);

  const next = await work.respond("Anything else?");
  await next.result();
  expect([world.read(`${work.path}/a.txt`), await next.diff()]).toEqual(["1\n", expect.stringContaining("+1")]);
});

test("a submodule with edits makes its tree dirty", async () => {
  const world = await worldOf({ "": [say("ok")] });
  const submodule = "git -c protocol.file.allow=always submodule -q";
  world.sh(`git clone -q . ../lib && ${submodule} add ${world.root}/lib lib && git commit -qm lib`);
  const task = await world.finish("Idle");
  world.sh(`cd ${task.path} && ${submodule} update --init && echo edit > lib/a.txt`);
  expect((await world.depute.clean()).kept).toMatchObject([{ reason: "dirty" }]);
  world.sh(`git -C ${task.path}/lib restore .`);
  expect((await world.depute.clean()).removed).toHaveLength(1);
});

test("file tools refuse the main checkout", async () => {
  const write = () => call("write_file", { path: `${world.dir}/new.txt`, content: "x" });
  const world = await worldOf({ "": [write, say("ok")] });
  await world.finish("Write");
  expect(world.exists("new.txt")).toBe(false);
  expect(JSON.stringify(world.turns.at(-1))).toContain("task's own folder");
});

test("a task without a worktree has a diff, and nothing to merge", async () => {
  const world = await worldOf({ "": does("echo 1 > a.txt") });
  const task = await world.finish("Edit", { worktree: false });
  expect(await task.diff()).toContain("-a\n+1\n");
  world.write("later.txt", "the user's own");
  expect((await task.diff()).match(/^\+\+\+ .*/gm)).toEqual(["+++ b/a.txt"]);
  await expect(task.merge()).rejects.toThrow("has no worktree");
});
