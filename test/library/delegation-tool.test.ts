import { execFile } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { delegationTool } from "../../src/library/delegation-tool.ts";
import { CLI, call, createWorld, hang, MODEL_KEY, say, until } from "../support/world.ts";

async function setUp(agents, options = {}) {
  const world = await createWorld({ agents, config: { terminal: { sandbox: false } } });
  async function open() {
    const depute = await world.open();
    return { depute, tool: delegationTool(depute, { toolsets: ["file"], maxLoops: 0, ...options }) };
  }
  return { world, reopen: open, ...(await open()) };
}

test("the example's agent gets verified children", async () => {
  const tasks = [
    { goal: "HONEST", acceptance: ["`a.txt` exists"] },
    { goal: "IDLE", acceptance: ["`b.txt` exists"] },
  ];
  const { world } = await setUp({
    OUTER: [call("delegate_task", { tasks }), ({ results }) => say(JSON.stringify(results[0].results))],
    HONEST: [call("write_file", { path: "a.txt", content: "a" }), say("done")],
    IDLE: [say("done")],
  });
  // Installed beside the example, as a user has it.
  const entry = JSON.stringify(join(dirname(CLI), "index.js"));
  world.write("../node_modules/depute/package.json", '{"type":"module","main":"index.js"}');
  world.write("../node_modules/depute/index.js", `export * from ${entry};`);
  for (const name of ["ai", "@ai-sdk"])
    symlinkSync(resolve("node_modules", name), join(world.root, "node_modules", name));
  cpSync("examples/ai-sdk-agent/agent.mjs", join(world.root, "agent.mjs"));

  const env = { ...world.env, AGENT_MODEL: "scripted", OPENAI_BASE_URL: world.model.url, OPENAI_API_KEY: MODEL_KEY };
  const { stdout } = await promisify(execFile)(process.execPath, ["../agent.mjs", "OUTER"], { cwd: world.dir, env });
  const [honest, idle] = JSON.parse(stdout);
  expect(honest).toMatchObject({ status: "completed", unmet: [] });
  expect(idle.unmet).toMatchObject([{ text: "`b.txt` exists", verdict: "FAIL" }]);
  const { parameters } = world.turns[0].body.tools[0].function;
  expect(parameters.properties.output_schema.additionalProperties).not.toBe(false);
});

test("a retried call finds its tasks, even those that its process left unfinished", async () => {
  let blocked = true;
  const { world, depute, tool, reopen } = await setUp({
    QUICK: [say("1")],
    SLOW: [() => (blocked ? hang() : say("2"))],
  });
  const input = { tasks: [{ goal: "QUICK" }, { goal: "SLOW" }], output_schema: { type: "integer" } };
  const first = tool.execute(input, { toolCallId: "call_abc" }).catch((error) => error);
  await until("one to end", async () => (await depute.list()).some(({ status }) => status === "completed"));
  await depute.close();
  expect(await first).toMatchObject({ code: "closed" });

  blocked = false;
  const next = await reopen();
  const { results } = await next.tool.execute(input, { toolCallId: "call_abc" });
  expect(results.map(({ output }) => output)).toEqual([1, 2]);
  expect(await next.depute.list()).toHaveLength(2);
  expect(world.turnsOf("QUICK")).toHaveLength(1);
});

test("a call id that a provider reuses does not bring back an old result", async () => {
  const { tool } = await setUp({ "": [say("done")] });
  const idOf = async (goal, messages) =>
    (await tool.execute({ goal }, { toolCallId: "call_0", messages })).results[0].task_id;
  const first = await idOf("Look", ["a"]);
  expect(await idOf("Look", ["a"])).toBe(first);
  expect(await idOf("Look", ["a", "b"])).not.toBe(first);
  expect(await idOf("Look again", ["a"])).not.toBe(first);
});

test("an abort stops every child", async () => {
  const { world, depute, tool } = await setUp({ "": [hang] });
  const controller = new AbortController();
  const running = tool.execute({ tasks: [{ goal: "One" }, { goal: "Two" }] }, { abortSignal: controller.signal });
  await until("both to start", () => world.turns.length === 2);
  controller.abort();
  await expect(running).rejects.toMatchObject({ name: "AbortError" });
  expect(await depute.list()).toMatchObject([{ status: "interrupted" }, { status: "interrupted" }]);
});

test("a bad call starts nothing", async () => {
  const { depute, tool } = await setUp({}, { maxTasks: 2 });
  const good = { goal: "Fine" };
  for (const tasks of [
    [],
    [good, good, good],
    [good, { goal: " " }],
    [good, { ...good, output_schema: { type: 1 } }],
  ]) {
    await expect(tool.execute({ tasks })).rejects.toMatchObject({ code: "invalid_input" });
  }
  expect(await depute.list()).toEqual([]);
});

test.each([
  [["file"], false],
  [["file", "terminal"], true],
])("with the toolsets %j, a bullet's command is run: %s", async (toolsets, runs) => {
  const { world, tool } = await setUp({ "": [say("done")] }, { toolsets });
  for (const [name, inGoal] of [
    ["bullet", false],
    ["section", true],
  ]) {
    const bullet = `\`touch ${join(world.root, name)}\` exits 0`;
    await tool.execute(
      inGoal ? { goal: `Look\n\n## Acceptance\n- ${bullet}` } : { goal: "Look", acceptance: [bullet] },
    );
    expect(world.exists(`../${name}`)).toBe(runs);
  }
});
