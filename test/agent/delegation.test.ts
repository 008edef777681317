import { expect, test } from "vitest";
import { call, createWorld, say } from "../support/world.ts";

const batch = (...goals) => call("delegate_task", { tasks: goals.map((goal) => ({ goal })) });

async function delegate(request, children, { config, ...options } = {}) {
  const world = await createWorld({ git: false, config, agents: { PARENT: [request, say("done")], ...children } });
  const task = await world.run("PARENT", { sandbox: false, ...options });
  return { ...world, task, heard: world.turnsOf("PARENT").at(-1).results };
}

test("one child's failure spares its siblings, results keep their order, and waiting costs no request or slot", async () => {
  const { heard, task, turnsOf } = await delegate(
    batch("SLOW", "BROKEN", "STUCK", "QUICK"),
    {
      SLOW: [{ text: "slow", delayMs: 50 }],
      BROKEN: [{ status: 400, error: "No." }],
      STUCK: [call("read_file", { path: "missing" })],
      QUICK: [say("quick")],
    },
    { config: { engine: { max_running: 1 } } },
  );
  expect(heard).toHaveLength(1);
  expect(heard[0].results).toMatchObject([
    { task_index: 0, status: "completed", summary: "slow" },
    { task_index: 1, status: "failed", exit_reason: "error" },
    { task_index: 2, status: "failed", exit_reason: "stalled" },
    { task_index: 3, status: "completed", summary: "quick" },
  ]);
  expect(turnsOf("PARENT")).toHaveLength(2);
  expect(task.cost.totalTokens).toBe(9 * 110);
});

test("a child starts afresh, in at most 5,500 bytes", async () => {
  const [{ body, told, tools }] = (
    await delegate(call("delegate_task", { goal: "CHILD", toolsets: ["terminal", "file"] }), { CHILD: [say("ok")] })
  ).turnsOf("CHILD");
  expect(told).not.toContain("PARENT");
  expect(tools).toEqual(["terminal", "process", "read_file", "write_file", "patch", "search_files"]);
  expect(Buffer.byteLength(JSON.stringify(body))).toBeLessThanOrEqual(5500);
});

test("a child cannot delegate, use a blocked tool or gain one that its parent lacks", async () => {
  const { turnsOf, task } = await delegate(
    call("delegate_task", { goal: "CHILD", toolsets: ["terminal", "file"] }),
    { CHILD: [batch("GRANDCHILD"), say("ok")] },
    { toolsets: ["file", "delegation"], config: { delegation: { blocked_tools: ["patch"] } } },
  );
  const { tools, results } = turnsOf("CHILD")[1];
  expect(tools).toEqual(["read_file", "write_file", "search_files"]);
  expect(results[0].error).toMatch(/no tool named delegate_task/);
  expect(task.children).toHaveLength(1);
});

test.each([
  ["too large a batch", batch("CHILD", "CHILD", "CHILD"), /max_concurrent_children/],
  ["no goal", call("delegate_task", {}), /goal/],
  ["one blank goal", batch("CHILD", " "), /goal|empty/],
])("%s starts no child", async (_, request, error) => {
  const { heard, task } = await delegate(request, {}, { config: { delegation: { max_concurrent_children: 2 } } });
  expect(heard[0].error).toMatch(error);
  expect(task.children).toEqual([]);
});

test("two delegations in one reply run together, and each child answers for its own files", async () => {
  const writer = (path) => [call("write_file", { path, content: path }), say("written")];
  const calls = [...batch("ONE").calls, ...batch("TWO").calls];
  const { heard, task, turns } = await delegate({ calls }, { ONE: writer("1.txt"), TWO: writer("2.txt") });
  expect(turns.slice(1, 3).map(({ step }) => step)).toEqual([0, 0]);
  expect(heard.map(({ results }) => results[0].files_changed).sort()).toEqual([["1.txt"], ["2.txt"]]);
  expect(task.files_changed).toEqual(["1.txt", "2.txt"]);
});
