import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseBrief } from "../../src/brief/index.ts";
import { Client } from "../../src/library/client.ts";
import { prepare } from "../../src/library/open.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { connectBridge } from "../../src/workers/bridge/client.ts";
import { promptForHost } from "../../src/workers/bridge/prompt.ts";
import { createBridgeWorker } from "../../src/workers/bridge/worker.ts";
import { scratch, until } from "../support/scratch.ts";
import { startHermesBridge, TOKEN } from "./hermes-bridge.ts";

const BRIEF = "Repair add\n\n## Acceptance\n- `npm test` passes\n";

/** A depute whose bridge worker, like the bridge itself, runs on a clock that skips every sleep. */
async function satellite(options) {
  let time = 0;
  const clock = {
    now: () => time,
    async sleep(ms, signal) {
      signal.throwIfAborted();
      if (!options.frozen) time += ms;
      else await new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    },
  };
  const bridge = await startHermesBridge({ ...options, now: clock.now });
  const { env, dir, home } = scratch({ git: false });
  const setup = await prepare({ env, cwd: dir });
  const worker = createBridgeWorker({
    address: { url: bridge.url, token: TOKEN },
    clock,
    checks: {},
    mask: setup.mask,
  });
  async function open() {
    const depute = new Client({ ...setup, workerNamed: () => worker }, await openSqliteStore(join(home, "journal.db")));
    onTestFinished(() => depute.close());
    return depute;
  }
  const depute = await open();
  const start = (more) => depute.submit({ goal: BRIEF, worker: "bridge", ...more });
  const run = async (more) => (await start(more)).result();
  return { ...bridge, depute, open, start, run, clock, resume: async (id) => (await depute.resume(id)).result() };
}

const firstOf = (name, when) => {
  let seen = 0;
  return (tool) => tool === name && seen++ === 0 && when;
};

test("polls at 30 s and every 120 s, reads the result once, and grades the transcript", async () => {
  const { run, callsOf } = await satellite({ runs: [{ seconds: 200, exit: 0 }] });
  expect(await run()).toMatchObject({ result: "Done.", report: { status: "verified", evidence_tier: "T2" } });
  expect(callsOf("status").map(({ at }) => at / 1000)).toEqual([30, 150, 270]);
  expect(callsOf("result")).toHaveLength(1);
});

test("corrects in the same session, keeps hidden checks back, and charges each snapshot's difference", async () => {
  const { run, tasks } = await satellite({ runs: [{ exit: 1 }, { exit: 0 }] });
  const task = await run({ goal: `${BRIEF}\n## Hidden checks\n- \`secret.txt\` exists\n` });
  expect(task).toMatchObject({ loops: 1, cost: { promptTokens: 200, completionTokens: 20, estimatedUsd: 0.5 } });
  expect(tasks[1]).toMatchObject({ parent_task_id: "t0", prompt: expect.stringContaining("npm test") });
  expect(JSON.stringify(tasks)).not.toContain("secret.txt");
});

test("escalates after the last correction", async () => {
  const { run, tasks } = await satellite({ runs: [{ exit: 1 }] });
  expect((await run({ maxLoops: 2 })).report).toMatchObject({ confidence: "FEEDBACK", escalated: true });
  expect(tasks).toHaveLength(3);
});

test("a mixture of agents without a price is unreconciled, not free", async () => {
  const cost = { billingProvider: "moa", costSource: "none", estimatedUsd: 0, promptTokens: 5 };
  const { run } = await satellite({ runs: [{ exit: 0, cost }] });
  expect((await run()).cost).toMatchObject({ estimatedUsd: null, costUnreconciled: true });
});

test("a task that the host killed is graded at T0, keeps its text, and is never sent again", async () => {
  const killed = { status: "failed", error: "Task timed out after 600s", session_id: null, result: "Half", cost: null };
  const { run, resume, tasks } = await satellite({ runs: [{ seconds: 600, ...killed }] });
  const task = await run();
  expect(task).toMatchObject({ exit_reason: "timeout", result: "Half", report: { evidence_tier: "T0" } });
  expect(task.report.status).not.toBe("verified");
  expect((await resume(task.task_id)).error).toContain("no session");
  expect(tasks).toHaveLength(1);
});

test("stops asking at 600 s, and a resume picks the same task up", async () => {
  const { run, resume, tasks, callsOf, clock } = await satellite({ runs: [{ seconds: 700, exit: 0 }] });
  const task = await run();
  expect(task.exit_reason).toBe("timeout");
  expect(callsOf("status").map(({ at }) => at / 1000)).toEqual([30, 150, 270, 390, 510, 600]);
  await clock.sleep(100_000, new AbortController().signal);
  expect((await resume(task.task_id)).report.status).toBe("verified");
  expect(tasks).toHaveLength(1);
});

test.each(["submit", "respond", "status", "transcript"])("a lost answer to %s repeats no work", async (tool) => {
  const { run, tasks } = await satellite({ runs: [{ exit: 1 }, { exit: 0 }], drop: firstOf(tool, "after") });
  expect((await run()).report.status).toBe("verified");
  expect(tasks).toHaveLength(2);
});

test("a submit that cannot be found is reported, not repeated", async () => {
  const { run, resume, callsOf } = await satellite({ runs: [{ exit: 0 }], drop: firstOf("submit", "before") });
  const task = await run();
  expect(task.error).toContain("not sent again");
  await resume(task.task_id);
  expect(callsOf("submit")).toHaveLength(1);
});

test("a refusal is the task's error", async () => {
  const { run } = await satellite({});
  expect((await run({ goal: `${"word ".repeat(5000)}\n${BRIEF}` })).error).toContain("prompt too long");
});

test("a stop cancels the host's task", async () => {
  const { start, tasks } = await satellite({ runs: [{ seconds: 99 }], frozen: true });
  const handle = await start();
  await until("the submit", () => tasks.length === 1);
  expect((await handle.stop()).status).toBe("interrupted");
  expect(tasks[0].cancelled).toBe(true);
});

test("a runner that leaves cancels nothing, and the next one submits nothing", async () => {
  const options = { runs: [{ exit: 0 }], frozen: true };
  const { start, depute, open, tasks } = await satellite(options);
  const { id } = await start();
  await until("the submit", () => tasks.length === 1);
  await depute.close();
  options.frozen = false;
  expect((await (await (await open()).resume(id)).result()).report.status).toBe("verified");
  expect(tasks).toHaveLength(1);
});

test.each([
  ["unhealthy", { health: 503 }, TOKEN],
  ["bad_token", {}, "wrong"],
  ["missing_tools", { tools: ["status"] }, TOKEN],
  ["unreachable", {}, TOKEN],
])("the preflight tells %s apart", async (fault, options, token) => {
  const { url, close } = await startHermesBridge(options);
  if (fault === "unreachable") close();
  await expect(connectBridge({ url, token })).rejects.toMatchObject({ fault });
});

test.each([
  `${BRIEF}\n## Hidden checks\n- \`secret.txt\` exists\n`,
  `${BRIEF}\n## Out of scope\n- (hidden) \`secret.txt\`\n`,
  `${BRIEF}- \`secret.txt\` exists (hidden)\n\n## Notes\n\`\`\`\nleft open`,
  JSON.stringify({ goal: "Repair add", acceptance: ["`npm test` passes"], hidden_checks: ["`secret.txt` exists"] }),
])("hidden checks reach a depute host as hidden: %j", async (goal) => {
  const { text, requirements } = await parseBrief({ goal });
  const there = await parseBrief({ goal: await promptForHost(text, requirements) });
  expect(there.requirements).toEqual(requirements);
  expect(there.text).not.toContain("secret.txt");
});

test("a result may be structured content alone, and the MCP session is ended", async () => {
  const { url, callsOf } = await startHermesBridge({ isStructured: true });
  const bridge = await connectBridge({ url, token: TOKEN });
  expect(await bridge.call("hermes_list", {})).toEqual({ tasks: [] });
  await bridge.close();
  expect(callsOf("end of session")).toHaveLength(1);
});

test("a dispatch that failed before sending is not graded by the local folder, then or later", async () => {
  const { run, depute } = await satellite({ health: 503 });
  const task = await run({ goal: "Go\n\n## Acceptance\n- `a.txt` does not exist\n", worker: "since-renamed" });
  expect([task.status, task.report?.claims[0].verdict ?? "UNSURE"]).toEqual(["failed", "UNSURE"]);
  await expect(depute.verify(task.task_id)).rejects.toThrow("was dispatched");
});
