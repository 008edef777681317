import { once } from "node:events";
import { join } from "node:path";
import { createOpenAI } from "@ai-sdk/openai";
import { expect, test } from "vitest";
import * as z from "zod";
import { defineTool } from "../../src/index.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { call, createWorld, hang, say, until } from "../support/world.ts";

const toolsets = ["file", "delegation"];
const tool = (name, more) => defineTool({ name, description: name, input: z.object({}), ...more });
const worldOf = (agents) => createWorld({ git: false, agents, config: { terminal: { sandbox: false } } });

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

test("a stop ends the whole tree, and a resume goes on with what it cut short", async () => {
  let blocked = true;
  const world = await worldOf({
    PARENT: [call("delegate_task", { tasks: [{ goal: "QUICK" }, { goal: "SLOW" }] }), say("done")],
    QUICK: [say("quick")],
    SLOW: [call("write_file", { path: "half.txt", content: "half" }), () => (blocked ? hang() : say("slow"))],
  });
  const depute = await world.open();
  const task = await depute.submit({ goal: "PARENT", toolsets });
  const statuses = async () => (await depute.list({ all: true })).map(({ status }) => status);
  await until("one child to end", async () => world.turns.length === 4 && (await statuses()).includes("completed"));

  expect(await task.stop()).toMatchObject({ status: "interrupted", files_changed: ["half.txt"] });
  expect(await statuses()).toEqual(["interrupted", "completed", "interrupted"]);
  blocked = false;
  expect(await (await depute.resume(task.id)).result()).toMatchObject({ status: "completed" });
  expect(world.turns).toHaveLength(6);
  expect(world.turns[5].results).toMatchObject([{ results: [{ summary: "quick" }, { summary: "slow" }] }]);
});

test("a task can be stopped from another connection", async () => {
  const world = await worldOf({ "": [hang] });
  const task = await (await world.open()).submit({ goal: "Work" });
  await until("the request", () => world.turns.length === 1);
  await (await (await world.open()).task(task.id.slice(0, 6))).stop();
  expect(await task.result()).toMatchObject({ status: "interrupted" });
});

test("the same key gives the same task, and is refused for another brief", async () => {
  const world = await worldOf();
  const first = await world.run("Work", { key: "k" });
  expect(await world.run("Work", { key: "k" })).toEqual(first);
  await expect(world.run("Other work", { key: "k" })).rejects.toMatchObject({ code: "conflict" });
  expect(world.turns).toHaveLength(1);
});

test("bad input starts nothing", async () => {
  const depute = await (await worldOf()).open();
  for (const options of [{}, { goal: " " }, { goal: "x", cwd: "nowhere" }, { goal: "x", maxLoops: -1 }]) {
    await expect(depute.submit(options)).rejects.toMatchObject({ name: "DeputeError" });
  }
  await expect(depute.task("nothing")).rejects.toMatchObject({ code: "unknown_task" });
  expect(await depute.list()).toEqual([]);
});

test("two detached tasks share one runner, which outlives the submitter and leaves when idle", async () => {
  let answer = () => {};
  const reply = new Promise((resolve) => (answer = resolve));
  const world = await worldOf({ "": [() => reply] });
  const submitter = await world.open({ home: world.home, env: { PATH: world.env.PATH, HOME: world.user } });
  const tasks = [];
  for (const goal of ["One", "Two"]) tasks.push(await submitter.submit({ goal, detach: true }));
  await submitter.close();
  await until("both requests", () => world.turns.length === 2);

  const store = await openSqliteStore(join(world.home, "journal.db"));
  expect(await store.runners()).toHaveLength(1);
  answer(say("done"));
  await until("the runner to leave", async () => (await store.runners()).length === 0);
  for (const { id } of tasks) expect(await store.outcome(id)).toMatchObject({ result: "done" });
  await store.close();
});

test.each([
  ["rerun", 2, /finished/],
  ["adopt", 2, /finished/],
  ["report", 1, /outcome is unknown/],
])("a custom tool with afterCrash %s runs %i times", async (afterCrash, runs, told) => {
  const world = await worldOf({ "": [call("send"), say("done")] });
  const keys = [];
  const run = (_, { callKey, released }) => (keys.push(callKey) === 1 ? once(released, "abort") : "finished");
  const tools = [tool("send", { afterCrash, run })];
  const first = await world.open({ tools });
  const { id } = await first.submit({ goal: "Send" });
  await until("the call", () => keys.length === 1);
  await first.close();

  await expect((await world.open()).resume(id)).rejects.toThrow(/lacks: send/);
  expect(await (await (await world.open({ tools })).resume(id)).result()).toMatchObject({ status: "completed" });
  expect(keys).toEqual(Array(runs).fill(keys[0]));
  expect(JSON.stringify(world.turns[1].results)).toMatch(told);
});

test("neighbouring reads run together, and an effect runs alone", async () => {
  const calls = ["look", "look", "act", "look"].map((name) => ({ name }));
  const world = await worldOf({ "": [{ calls }, say("done")] });
  let running = 0;
  async function run() {
    const together = ++running;
    await new Promise(setImmediate);
    running--;
    return together;
  }
  const depute = await world.open({ tools: [tool("look", { readOnly: true, run }), tool("act", { run })] });
  await (await depute.submit({ goal: "Work" })).result();
  expect(world.turns[1].results).toEqual([1, 2, 1, 1]);
});

test("events come live, and the same again afterwards", async () => {
  const world = await worldOf({ PARENT: [call("delegate_task", { goal: "CHILD" }), say("done")], CHILD: [say("ok")] });
  const task = await (await world.open()).submit({ goal: "PARENT", toolsets });
  const [own, tree] = await Promise.all([collect(task.events()), collect(task.events({ children: true }))]);
  expect(own.map(({ seq }) => seq)).toEqual(own.map((_, index) => index + 1));
  expect(await collect(task.events())).toEqual(own);
  expect(tree.filter(({ taskId }) => taskId === task.id)).toEqual(own);
  expect(tree.filter(({ type }) => type === "task.settled").map(({ outcome }) => outcome.result)).toEqual([
    "ok",
    "done",
  ]);
});

test("close tells those who wait, now or later, and leaves the task to be resumed", async () => {
  const world = await worldOf({ "": [hang] });
  const depute = await world.open();
  const task = await depute.submit({ goal: "Work" });
  await until("the request", () => world.turns.length === 1);
  const waits = () =>
    Promise.all([task.result(), collect(task.events())].map((wait) => wait.catch(({ code }) => code)));
  const before = waits();
  const closing = depute.close();
  const during = waits();
  await closing;
  expect((await Promise.all([before, during, waits()])).flat()).toEqual(Array(6).fill("closed"));
  await expect(depute.submit({ goal: "More" })).rejects.toMatchObject({ code: "closed" });
  expect(await (await world.open()).list()).toMatchObject([{ status: "running", orphaned: true }]);
});

test("an AI SDK model serves the task and its children", async () => {
  const world = await worldOf({ PARENT: [call("delegate_task", { goal: "CHILD" }), say("done")], CHILD: [say("ok")] });
  const model = createOpenAI({ baseURL: world.model.url, apiKey: "unused" }).chat("passed-in");
  const task = await (await world.open({ model })).submit({ goal: "PARENT", toolsets });
  expect(await task.result()).toMatchObject({ result: "done", cost: { totalTokens: 330 } });
  expect(world.turns.map(({ body }) => body.model)).toEqual(Array(3).fill("passed-in"));
});

test("an orphan's status shows its work so far", async () => {
  const world = await worldOf({ "": [call("write_file", { path: "half.txt", content: "half" }), hang] });
  const first = await world.open();
  const task = await first.submit({ goal: "Work", toolsets });
  await until("the second request", () => world.turns.length === 2);
  expect(await task.status()).toMatchObject({ files_changed: [], truncated: false });
  expect(await task.status({ partial: true })).toMatchObject({ files_changed: ["half.txt"], orphaned: false });
  await first.close();
  const orphan = await (await world.open()).task(task.id);
  expect(await orphan.status()).toMatchObject({ files_changed: ["half.txt"], orphaned: true, truncated: true });
});

test("an unfinished follow-up that still owes bullets shows its changed files too", async () => {
  const write = (path) => call("write_file", { path, content: "x" });
  const world = await worldOf({ "": [write("a.txt"), say("done"), write("b.txt"), hang] });
  const depute = await world.open();
  const first = await depute.submit({ goal: "Work", toolsets, acceptance: ["`all.txt` exists"], maxLoops: 0 });
  await first.result();
  const task = await first.respond("Go on");
  await until("the last request", () => world.turns.length === 4);
  expect(await task.status({ partial: true })).toMatchObject({ files_changed: ["a.txt", "b.txt"], result: "" });
});

test("an untrusted follow-up keeps no right that a new task would be denied", async () => {
  const world = await createWorld({ git: false });
  const { task_id } = await world.run("Begin", { sandbox: false, toolsets: ["file"] });
  const depute = await world.open({ config: { terminal: { network: false } } });
  async function grantsAfter(options) {
    const next = await (await depute.task(task_id)).respond("More", options);
    return (await collect(next.events()))[0].spec.grants;
  }
  expect(await grantsAfter({})).toMatchObject({ sandbox: false, network: true });
  expect(await grantsAfter({ untrusted: true, sandbox: false })).toMatchObject({ sandbox: false, network: false });
  expect(await grantsAfter({ untrusted: true })).toMatchObject({ sandbox: true });
  expect(await grantsAfter({ sandbox: false })).toMatchObject({ sandbox: true, network: false });
});
