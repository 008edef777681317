import { expect, test } from "vitest";
import { createServedWorld, serve } from "../support/server.ts";
import { call, createWorld, hang, say, until } from "../support/world.ts";
import { startHermesBridge } from "./hermes-bridge.ts";

const BRIEF = "Repair add\n\n## Acceptance\n- `npm test` passes\n";

test.each([
  ["no acceptance bullets", "Make it nice", {}],
  ["SPLIT", `${"word ".repeat(900)}\n${BRIEF}`, {}],
  ["Set HERMES_MCP_URL", BRIEF, { HERMES_MCP_URL: "" }],
  ["rejected the token", BRIEF, { HERMES_MCP_TOKEN: "wrong" }],
])("dispatch exits 2 before a task exists: %s", async (message, input, env) => {
  const [world, bridge] = await Promise.all([createWorld({ git: false }), startHermesBridge()]);
  const { code, stderr } = await world.cli(["dispatch", "-"], { input, env: { ...bridge.env, ...env } });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(bridge.tasks).toEqual([]);
  expect(await (await world.open()).list()).toEqual([]);
});

const JOB = "Make the file\n\n## Acceptance\n- `a.txt` exists\n";
const WRITE = call("write_file", { path: "a.txt", content: "a" });

/** A depute host, and the environment of a satellite that has no model. */
async function pair(replies, config) {
  const world = await createServedWorld({ agents: { "": replies }, config, server: { sandbox: false } });
  const { url, key } = world.server;
  const env = { HERMES_MCP_URL: `${url}/mcp`, HERMES_MCP_TOKEN: key, DEPUTE_HOME: `${world.home}-satellite` };
  const submit = async (goal) => {
    const satellite = await world.open({ env: { ...world.env, ...env } });
    return { satellite, task: await satellite.submit({ goal, worker: "bridge" }) };
  };
  return { world, env, submit, hostTasks: () => world.server.depute.list() };
}

test("a killed dispatch resumes from the user's home, without a second submit", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const { world, env, hostTasks } = await pair([() => held.then(() => WRITE), say("Made.")]);
  const cwd = world.env.HOME;
  const dispatch = world.start(["dispatch", "-"], { input: JOB, env, cwd });
  await until("the host's first request", () => world.turns.length > 0);
  await dispatch.crash();
  release();
  const { code, stdout } = await world.cli(["resume"], { env, cwd });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^EVIDENCE_TIER: T3$/m)]);
  expect(await hostTasks()).toHaveLength(1);
});

test("the host runs the hidden checks, and its corrections are not repeated", async () => {
  const { world, submit, hostTasks } = await pair([WRITE, say("Made.")], { verify: { max_loops: 1 } });
  const { task } = await submit(`${JOB}\n## Hidden checks\n- \`secret.txt\` exists\n`);
  const { report, cost, error } = await task.result();
  expect(error).toBeNull();
  expect(report).toMatchObject({ confidence: "FEEDBACK", escalated: true });
  expect(await hostTasks()).toMatchObject([{ loops: 1, cost: { totalTokens: cost.totalTokens } }]);
  expect(world.turns.map(({ told }) => told).join()).not.toContain("secret.txt");
});

test("a steer and a stop reach the host, and a resume goes on in its session", async () => {
  let stopped = false;
  const { world, submit, hostTasks } = await pair([() => (stopped ? WRITE : hang()), say("Made.")]);
  const { satellite, task } = await submit(JOB);
  await until("the host's first request", () => world.turns.length > 0);
  await task.steer("Use lower case.");
  const [{ task_id, session_id }] = await hostTasks();
  for await (const { type } of (await world.server.depute.task(task_id)).events()) {
    if (type === "steer.received") break;
  }
  await task.stop();
  expect(await hostTasks()).toMatchObject([{ status: "interrupted" }]);
  stopped = true;
  expect((await (await satellite.resume(task.id)).result()).report.status).toBe("verified");
  expect(await hostTasks()).toMatchObject([{ session_id }, { session_id }]);
});

test("a dispatch outlasts a restart of the host", async () => {
  let restarted = false;
  const { world, submit } = await pair([() => (restarted ? WRITE : hang()), say("Made.")]);
  const { task } = await submit(JOB);
  await until("the host's first request", () => world.turns.length > 0);
  await world.server.close();
  await world.server.depute.close();
  restarted = true;
  const { depute } = await serve(world, { port: world.server.port, sandbox: false });
  expect((await task.result()).report.status).toBe("verified");
  expect(await depute.list()).toHaveLength(1);
});

test("a configured budget does not bar a dispatch, and its work is not verified locally", async () => {
  const { world, env } = await pair([WRITE, say("Made.")], { budget: { tokens: 1_000_000 } });
  const satellite = await world.open({ env: { ...world.env, ...env, DEPUTE_HOME: world.home } });
  await expect(satellite.submit({ goal: JOB, worker: "bridge", budget: { tokens: 9 } })).rejects.toThrow("budget");
  const task = await satellite.submit({ goal: JOB, worker: "bridge" });
  expect((await task.result()).report.status).toBe("verified");
  await expect(satellite.verify(task.id)).rejects.toThrow("was dispatched");
});

test("a stop that cannot reach the host says that its task may still run", async () => {
  const { world, submit } = await pair([() => hang()]);
  const { task } = await submit(JOB);
  await until("the host's first request", () => world.turns.length > 0);
  for await (const event of task.events()) if (event.type === "worker.noted" && event.notes.sent?.id) break;
  await world.server.close();
  await task.stop();
  expect(await task.result()).toMatchObject({ status: "interrupted", error: expect.stringContaining("still be") });
});
