import { expect, test } from "vitest";
import * as z from "../../src/core/schema.ts";
import { defineTool } from "../../src/index.ts";
import { call, createWorld, hang, say, shell } from "../support/world.ts";

const delegate = (args) => [call("delegate_task", args), say("done")];
const resultsOf = (world, agent = "PARENT") => world.turnsOf(agent).at(-1).results[0];
const readOn = (turn) => ({ text: `step ${turn.step}`, ...call("read_file", { path: `missing-${turn.step}` }) });

test("depth holds when every child tries to delegate", async () => {
  const deeper = (goal) => delegate({ goal, role: "orchestrator" });
  const world = await createWorld({
    config: { delegation: { max_spawn_depth: 2 }, engine: { max_running: 1 } },
    agents: { PARENT: deeper("MIDDLE"), MIDDLE: deeper("LEAF"), LEAF: deeper("NEVER") },
  });
  expect((await world.run("PARENT")).status).toBe("completed");
  expect(resultsOf(world, "LEAF").error).toMatch(/no tool named delegate_task/);
});

test("a child gains nothing that its parent lacks, by toolsets or by a bullet", async () => {
  const world = await createWorld({
    agents: {
      PARENT: delegate({ goal: "CHILD", toolsets: ["terminal", "memory"], acceptance: ["`true` exits 0"] }),
      CHILD: [say("x")],
    },
  });
  await world.run("PARENT", { toolsets: ["file", "delegation", "memory"] });
  expect(world.turnsOf("CHILD")[0].tools).toEqual([]);
  expect(resultsOf(world).results[0].confidence).toBe("FAILED");
});

test("file_read gives a child the file tools that change nothing", async () => {
  const world = await createWorld({
    agents: { PARENT: delegate({ goal: "CHILD", toolsets: ["file_read"] }), CHILD: [say("x")] },
  });
  await world.run("PARENT");
  expect(world.turnsOf("CHILD")[0].tools).toEqual(["read_file", "search_files"]);
});

test("a child that claims a file it never wrote is corrected, and its parent told", async () => {
  const world = await createWorld({
    agents: { PARENT: delegate({ goal: "CHILD", acceptance: ["`out.txt` exists"] }), CHILD: [say("Wrote out.txt.")] },
  });
  await world.run("PARENT", { maxLoops: 1 });
  expect(world.turnsOf("CHILD")).toHaveLength(2);
  expect(resultsOf(world).results[0]).toMatchObject({
    confidence: "FEEDBACK",
    unmet: [expect.stringMatching(/^FAIL/)],
  });
});

test.each([
  [{ model: "huge" }, /huge/],
  [{ toolsets: ["termnal"] }, /did you mean "terminal"/],
])("a bad task %j keeps the whole batch from starting", async (bad, cause) => {
  const world = await createWorld({ agents: { PARENT: delegate({ tasks: [{ goal: "A" }, { goal: "B", ...bad }] }) } });
  expect((await world.run("PARENT")).children).toEqual([]);
  expect(resultsOf(world).error).toMatch(cause);
});

test("children use delegation.model unless they name another", async () => {
  const world = await createWorld({
    config: { delegation: { model: "small" }, models: { strong: { default: "large" } } },
    agents: {
      PARENT: delegate({ tasks: [{ goal: "ONE" }, { goal: "TWO", model: "strong" }] }),
      ONE: [say("1")],
      TWO: [say("2")],
    },
  });
  await world.run("PARENT");
  expect(["ONE", "TWO"].map((agent) => world.turnsOf(agent)[0].body.model)).toEqual(["small", "large"]);
});

test("a one-shot run has two children in all", async () => {
  const one = call("delegate_task", { goal: "CHILD" });
  const world = await createWorld({ agents: { PARENT: [one, one, one, say("done")], CHILD: [say("x")] } });
  expect((await world.run("PARENT", { oneshot: true })).children).toHaveLength(2);
  expect(world.turns.at(-1).results[2].error).toMatch(/oneshot_max_children/);
});

test("a silent child times out with its work and can be resumed, while a slow one finishes", async () => {
  let resumed = false;
  const slowly = (turn) => ({ ...(turn.step < 8 ? readOn(turn) : say("slow")), delayMs: 300 });
  const world = await createWorld({
    config: { delegation: { child_timeout_seconds: 2 } },
    agents: {
      PARENT: delegate({ tasks: [{ goal: "SILENT" }, { goal: "SLOW" }] }),
      SILENT: [
        { text: "Half way.", ...call("write_file", { path: "a.txt", content: "a" }) },
        () => (resumed ? say("Whole.") : hang()),
      ],
      SLOW: [slowly],
    },
  });
  await world.run("PARENT");
  const [silent, slow] = resultsOf(world).results;
  expect(silent).toMatchObject({ exit_reason: "timeout", summary: "Half way.", files_changed: ["a.txt"] });
  expect(slow.exit_reason).toBe("completed");
  resumed = true;
  expect((await (await (await world.open()).resume(silent.task_id)).result()).result).toBe("Whole.");
});

test("a timeout reaches a parked parent, and a resume goes on with the whole tree", async () => {
  let resumed = false;
  const world = await createWorld({
    agents: { PARENT: delegate({ goal: "CHILD" }), CHILD: [() => (resumed ? say("late") : hang())] },
  });
  const depute = await world.open();
  const task = await depute.submit({ goal: "PARENT", timeoutSeconds: 2, toolsets: ["delegation"] });
  expect(await task.result()).toMatchObject({ status: "failed", exit_reason: "timeout", truncated: true });
  resumed = true;
  expect((await (await depute.resume(task.id)).result()).status).toBe("completed");
  expect(resultsOf(world).results[0].summary).toBe("late");
});

/** Bills as a provider would: for the whole prompt, and for as long a reply as it was allowed. */
const billed = (reply) => (turn) => ({
  ...reply(turn),
  usage: {
    prompt_tokens: Math.ceil(JSON.stringify(turn.body).length / 5),
    completion_tokens: Math.min(turn.body.max_tokens, 900),
  },
});

test.each([
  [{ tokens: 30_000 }, (cost) => cost.totalTokens / 30_000],
  [{ usd: 0.1 }, (cost) => cost.estimatedUsd / 0.1],
])("ten children never overspend a budget of %j, and keep their partial work", async (budget, shareSpent) => {
  const tasks = Array.from({ length: 10 }, () => ({ goal: "CHILD", toolsets: ["file"] }));
  const world = await createWorld({
    config: { model: { price: { input: 2, output: 10 } } },
    agents: { PARENT: [billed(() => call("delegate_task", { tasks }))], CHILD: [billed(readOn)] },
  });
  const { exit_reason, cost } = await world.run("PARENT", { budget });
  expect(exit_reason).toBe("budget");
  expect(shareSpent(cost)).toBeLessThanOrEqual(1);
  expect(shareSpent(cost)).toBeGreaterThan(0.8);
  const children = (await (await world.open()).list({ all: true })).filter((task) => task.parent_task_id);
  expect(children.map((child) => child.exit_reason)).toEqual(Array(10).fill("budget"));
  expect(children.some((child) => child.result.startsWith("step"))).toBe(true);
});

test("a dollar budget on an unpriced model is refused", async () => {
  const world = await createWorld();
  await expect(world.run("Anything", { budget: { usd: 1 } })).rejects.toThrow(/no known price/);
});

test("eight children that get a 429 share one pause", async () => {
  let refusedAt: number | undefined;
  const early = [];
  const child = () => {
    refusedAt ??= Date.now();
    if (Date.now() - refusedAt >= 900) return say("through");
    early.push(1);
    return { status: 429, error: "slow down", headers: { "retry-after": "1" } };
  };
  const tasks = Array.from({ length: 8 }, () => ({ goal: "CHILD" }));
  const world = await createWorld({ agents: { PARENT: delegate({ tasks }), CHILD: [child] } });
  await world.run("PARENT");
  expect(resultsOf(world).results.map(({ summary }) => summary)).toEqual(Array(8).fill("through"));
  expect(early.length).toBeLessThanOrEqual(8);
});

test("a denied child is told at once, since nobody is there to approve", async () => {
  const world = await createWorld({
    agents: { PARENT: delegate({ goal: "CHILD" }), CHILD: [shell("touch ../user/outside"), say("denied")] },
  });
  await world.run("PARENT");
  expect(JSON.stringify(resultsOf(world, "CHILD"))).toMatch(/--writable/);
});

test("children inherit a program's own tools", async () => {
  const stock = defineTool({ name: "stock", description: "Count", input: z.object({}), readOnly: true, run: () => 7 });
  const world = await createWorld({
    agents: { PARENT: delegate({ goal: "CHILD" }), CHILD: [call("stock"), say("x")] },
  });
  await (await (await world.open({ tools: [stock] })).submit({ goal: "PARENT" })).result();
  expect(resultsOf(world, "CHILD")).toBe(7);
});

test("a caller that may read no files learns of none through its bullets", async () => {
  const world = await createWorld({ files: { "inside.txt": "x", "../outside.txt": "x" } });
  const acceptance = ["`inside.txt` contains `x`", `\`${world.root}/outside.txt\` contains \`x\``];
  const { report } = await world.run("Look", { acceptance, toolsets: [], untrusted: true });
  expect(report.claims.slice(0, 2).map(({ verdict }) => verdict)).toEqual(["PASS", "UNSURE"]);
});
