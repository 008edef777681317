import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";

const inBackground = (more = {}) => call("delegate_task", { goal: "CHILD", background: true, ...more });
const count = (turn, text) => JSON.stringify(turn.body).split(text).length - 1;

function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, thenSay: (text) => () => opened.then(() => say(text)) };
}

test("a parent that ends its turn waits for its children at no cost, and hears of them once", async () => {
  const child = gate();
  const world = await createWorld({
    agents: { PARENT: [inBackground(), say("Waiting."), say("Final.")], CHILD: [child.thenSay("finding-81")] },
  });
  const task = await (await world.open()).submit({ goal: "PARENT" });
  for await (const event of task.events()) if (event.type === "worker.finished") break;
  expect((await task.status()).status).toBe("running");
  child.open();

  expect((await task.result()).result).toBe("Final.");
  const turns = world.turnsOf("PARENT");
  expect([turns.length, count(turns[2], "finding-81")]).toEqual([3, 1]);
  expect(readFileSync(turns[1].results[0].live_transcripts[0], "utf8")).toMatch(/finding-81.*ended: completed/s);
});

test("background results survive kill -9, and still arrive once", async () => {
  let crashed = false;
  const world = await createWorld({
    agents: {
      PARENT: [inBackground({ tasks: [{ goal: "QUICK" }, { goal: "SLOW" }] }), say("Waiting."), say("Final.")],
      QUICK: [say("quick-17")],
      SLOW: [() => (crashed ? say("slow-23") : hang())],
    },
  });
  const runner = world.start(["run", "PARENT"]);
  const depute = await world.open();
  await until("all but the slow child", async () => {
    const tasks = await depute.list({ all: true });
    return tasks.some(({ result }) => result === "quick-17") && tasks.at(-1).cost.totalTokens === 330;
  });
  await runner.crash();
  crashed = true;

  const [task] = await depute.resume();
  expect((await task.result()).result).toBe("Final.");
  const last = world.turnsOf("PARENT").at(-1);
  expect([world.turnsOf("QUICK").length, count(last, "quick-17"), count(last, "slow-23")]).toEqual([1, 1, 1]);
});

test("a follow-up spares the children, and a stop ends them with their partial output", async () => {
  const world = await createWorld({
    agents: {
      PARENT: [call("delegate_task", { goal: "CHILD" }), say("Waiting."), say("Still on it."), say("Seen.")],
      CHILD: [{ text: "Half way.", ...call("read_file", { path: "a" }) }, hang],
    },
  });
  const depute = await world.open();
  const task = await depute.submit({ goal: "PARENT", interactive: true });
  await until("both to wait", () => world.turns.length === 4);
  await task.steer("How is it going?");
  await until("the reply", async () => (await task.status()).cost.totalTokens === 440);
  const child = await depute.task((await task.status()).children[0]);
  expect((await child.status()).status).toBe("running");

  expect(await task.stop()).toMatchObject({ status: "interrupted", result: "Still on it." });
  expect(await child.status()).toMatchObject({ status: "interrupted", result: "Half way." });
  await (await task.respond("What did it find?")).result();
  expect(count(world.turns.at(-1), "Half way.")).toBe(1);
});

test("a parent lists, steers and stops its own children, and nobody else's", async () => {
  const act = (action, index, more) => (turn) =>
    call("delegate_task", { action, subagent_id: turn.results[0].subagent_ids[index], ...more });
  const first = gate();
  const world = await createWorld({
    agents: {
      PARENT: [
        inBackground({ tasks: [{ goal: "ONE" }, { goal: "TWO" }] }),
        call("delegate_task", { action: "list" }),
        act("steer", 0, { message: "use tabs" }),
        act("stop", 1),
        call("delegate_task", { action: "stop", subagent_id: "not-mine" }),
        () => first.open() ?? say("Waiting."),
        say("Final."),
      ],
      ONE: [first.thenSay("Spaces."), say("Tabs.")],
      TWO: [hang],
    },
  });
  await world.run("PARENT");
  const last = world.turnsOf("PARENT").at(-1);
  expect(last.results.slice(1)).toMatchObject([
    { count: 2, subagents: [{ goal: "ONE", accepting_steer: true }, { goal: "TWO" }] },
    { status: "queued" },
    { status: "interrupt_requested" },
    { error: expect.stringContaining("one of your children") },
  ]);
  expect(last.told).toMatch(/"summary":"Tabs\.".*"status":"interrupted"/);
});

test("a steer never comes between a call and its result", async () => {
  const world = await createWorld({
    agents: { "": [shell("touch started; until [ -e go ]; do sleep 0.02; done"), say("done")] },
  });
  const task = await (await world.open()).submit({ goal: "Work" });
  await until("the command", () => world.exists("started"));
  await (await (await world.open()).task(task.id)).steer("use tabs");
  world.write("go", "");
  await task.result();
  expect(world.turns[1].body.messages.map(({ role }) => role).slice(2)).toEqual(["assistant", "tool", "user"]);
  await expect(task.steer("more")).rejects.toMatchObject({ code: "conflict" });
});

test("stopping one child of a crashed tree starts nothing else", async () => {
  const tasks = [{ goal: "CHILD one" }, { goal: "CHILD two" }];
  const world = await createWorld({ agents: { PARENT: [call("delegate_task", { tasks })], CHILD: [hang] } });
  const first = await world.open();
  const { id } = await first.submit({ goal: "PARENT" });
  await until("both children", () => world.turns.length === 3);
  await first.close();

  const depute = await world.open();
  const [one, two] = (await (await depute.task(id)).status()).children;
  expect((await (await depute.task(one)).stop()).status).toBe("interrupted");
  expect([(await (await depute.task(two)).status()).orphaned, world.turns.length]).toEqual([true, 3]);
});

test("results go only to the conversation that asked", async () => {
  const world = await createWorld({
    agents: {
      PARENT: [inBackground(), say("Waiting."), say("Final.")],
      CHILD: [{ text: "finding-81", delayMs: 100 }],
      OTHER: [{ text: "other", delayMs: 300 }],
    },
  });
  await Promise.all([world.run("PARENT"), world.run("OTHER")]);
  expect(world.turnsOf("OTHER").map((turn) => count(turn, "finding-81"))).toEqual([0]);
});
