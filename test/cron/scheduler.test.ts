import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { runNow, tick } from "../../src/doors/cron/index.ts";
import { claim } from "../../src/doors/cron/runs.ts";
import * as jobs from "../../src/library/cron/jobs.ts";
import { claimSlot } from "../../src/library/cron/slots.ts";
import { serve } from "../support/server.ts";
import { createWorld, hang, say, until } from "../support/world.ts";

/** A job made at `start`, and a clock that each tick or run sets. */
async function scheduled({ start = "2030-03-04T00:00Z", replies = [say("All clear.")], config, ...request } = {}) {
  const world = await createWorld({ agents: { "": replies }, config, git: false });
  const depute = await world.open();
  const { records } = depute;
  const asked = { schedule: "0 9 * * *", timezone: "UTC", goal: "Audit", cwd: world.dir, toolsets: ["file"] };
  const create = (more) => jobs.createJob(records, { ...asked, ...request, ...more }, { now: Date.parse(start) });
  const job = await create();
  const clock = (time) => ({ now: () => Date.parse(time) });
  return {
    ...{ world, depute, records, job, create, clock },
    tickAt: (time, other = depute) => tick(other, clock(time)),
    runAt: (time, force) => runNow(depute, job, { ...clock(time), force }),
    history: async () => (await jobs.listRuns(records, job.id)).reverse(),
  };
}
const statuses = (runs) => runs.map(({ status }) => status);

test("duplicate output on consecutive runs: one success a window, unless forced", async () => {
  const { world, tickAt, runAt } = await scheduled();
  const run = await runAt("2030-03-04T08:00Z");
  expect(world.read(run.delivery.to)).toBe("All clear.\n");
  expect(await tickAt("2030-03-04T09:00Z")).toMatchObject([
    { status: "skipped", reason: expect.stringContaining("already succeeded") },
  ]);
  expect((await runAt("2030-03-04T10:00Z")).status).toBe("skipped");
  expect((await runAt("2030-03-04T10:00Z", true)).status).toBe("completed");
  expect(statuses(await tickAt("2030-03-05T09:00Z"))).toEqual(["completed"]);
  expect(world.turns).toHaveLength(3);
});

test("job runs at wrong hour: the zone is the job's, whatever the host's becomes", async () => {
  const { world, tickAt } = await scheduled({ timezone: "Europe/Warsaw" });
  const moved = await world.open({ config: { timezone: "Asia/Tokyo" }, env: { ...world.env, TZ: "Asia/Tokyo" } });
  expect(await tickAt("2030-03-04T07:59Z", moved)).toEqual([]);
  expect(statuses(await tickAt("2030-03-04T08:00Z", moved))).toEqual(["completed"]);
  expect(await tickAt("2030-03-04T09:00Z", moved)).toEqual([]);
});

test.each([
  ["a skipped 02:30 runs once", "30 2 * * *", "2030-03-10T05:00Z", 1],
  ["a repeated 01:30 runs once", "30 1 * * *", "2030-11-03T04:00Z", 1],
  ["a 15-minute job keeps its pace through the repeated hour", "*/15 * * * *", "2030-11-03T04:30Z", 12],
])("%s", async (_, schedule, start, count) => {
  const { tickAt, history } = await scheduled({ schedule, start, timezone: "America/New_York" });
  for (let step = 1; step <= 12; step++) await tickAt(new Date(Date.parse(start) + step * 900_000).toISOString());
  expect(statuses(await history())).toEqual(Array(count).fill("completed"));
});

test("the silent cron: code writes down a model's error, and the window stays open", async () => {
  const { world, tickAt, runAt } = await scheduled({ replies: [{ status: 401, error: "credential expired" }] });
  const inVault = await world.open({ config: { vault: { path: `${world.root}/vault` } } });
  const [run] = await tickAt("2030-03-04T09:00Z", inVault);
  expect(run.error_report).toContain(`${world.root}/vault/reports/errors/`);
  expect(world.read(run.error_report)).toContain("credential expired");
  expect((await runAt("2030-03-04T10:00Z")).status).toBe("failed");
});

test("an error report does not give a hidden check to the next run", async () => {
  const goal = "Audit\n\n## Acceptance\n- `audit.md` exists\n\n## Hidden checks\n- `unseen.md` exists";
  const { world, tickAt } = await scheduled({ goal, maxLoops: 0 });
  const report = world.read((await tickAt("2030-03-04T09:00Z"))[0].error_report);
  expect(report).toMatch(/FAIL `audit.md` exists.*FAIL A hidden check/s);
  expect(report).not.toContain("unseen");
});

test.each([
  ["an empty answer", { replies: [say("")] }],
  ["an unverified result", { acceptance: ["`audit.md` exists"], maxLoops: 0 }],
  ["a folder that is gone", { cwd: "/no/such/folder" }],
])("%s is a failure with a report", async (_, options) => {
  const { world, records, tickAt } = await scheduled(options);
  const [run] = await tickAt("2030-03-04T09:00Z");
  expect(run).toMatchObject({ status: "failed", delivery: null });
  expect(world.exists(run.error_report)).toBe(true);
  expect(await jobs.findJob(records, "audit")).toMatchObject({ last_status: "error", failure_streak: 1 });
});

test("racing schedulers give one run", async () => {
  const { world, tickAt, history } = await scheduled();
  const others = await Promise.all([1, 2, 3].map(() => world.open()));
  await Promise.all(others.map((other) => tickAt("2030-03-04T09:00Z", other)));
  expect(await history()).toMatchObject([{ status: "completed", delivery: { attempts: 1 } }]);
  expect(world.turns).toHaveLength(1);
});

test.each([
  ["2030-03-04T12:00:30Z", 719, "2030-03-04T11:59:00.000Z"],
  ["2031-03-04T12:00:30Z", null, "2031-03-04T11:59:00.000Z"],
])("downtime until %s gives one catch-up, and one entry for the rest", async (time, slots, scheduled_until) => {
  const { tickAt, history } = await scheduled({ schedule: "* * * * *" });
  await tickAt(time);
  expect(await history()).toMatchObject([
    { status: "skipped", scheduled_at: "2030-03-04T00:01:00.000Z", scheduled_until, slots },
    { status: "completed" },
  ]);
});

test("catch-ups are throttled", async () => {
  let [open, most] = [0, 0];
  async function slowly() {
    most = Math.max(most, ++open);
    await new Promise((resolve) => setTimeout(resolve, 50));
    open--;
    return say("Done.");
  }
  const { create, tickAt } = await scheduled({ replies: [slowly] });
  for (let i = 0; i < 9; i++) await create();
  expect(statuses(await tickAt("2030-03-04T21:00Z"))).toEqual(Array(10).fill("completed"));
  expect(most).toBeLessThanOrEqual(4);
});

test("a slot that was claimed just before a crash is run", async () => {
  const { depute, job, tickAt } = await scheduled();
  await claim({ depute }, job.id, (stored) => claimSlot(stored, Date.parse("2030-03-04T09:00Z")));
  expect(statuses(await tickAt("2030-03-04T09:01Z"))).toEqual(["completed"]);
});

test("a slot is skipped while the last run is going, and tick takes over its orphan", async () => {
  let stuck = true;
  const replies = [() => (stuck ? hang() : say("Done."))];
  const { world, tickAt, history, clock } = await scheduled({ schedule: "0 * * * *", replies });
  const [first, leaving] = [await world.open(), new AbortController()];
  const waiting = tick(first, { ...clock("2030-03-04T01:00Z"), signal: leaving.signal });
  await until("the request", () => world.turns.length);
  expect((await tickAt("2030-03-04T02:00Z"))[0].reason).toContain("still going");
  leaving.abort();
  await waiting;
  await first.close();
  stuck = false;
  await tickAt("2030-03-04T02:01Z");
  expect(statuses(await history())).toEqual(["completed", "skipped"]);
});

test("a failed delivery is retried alone", async () => {
  let posts = 0;
  const hook = createServer((_, response) => response.writeHead(++posts === 1 ? 503 : 200).end());
  await new Promise((resolve) => hook.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void hook.close());
  const config = { messaging: { targets: { team: { url: `http://127.0.0.1:${hook.address().port}/` } } } };
  const { world, tickAt } = await scheduled({ config, deliver: "team" });
  const [run] = await tickAt("2030-03-04T09:00Z");
  expect(run).toMatchObject({ status: "completed", delivery: { status: "pending" } });
  expect(world.read(run.error_report)).toContain("503");
  expect(await tickAt("2030-03-04T09:00:30Z")).toEqual([]);
  expect(await tickAt("2030-03-04T09:01Z")).toMatchObject([{ delivery: { status: "delivered", attempts: 2 } }]);
  expect([posts, world.turns.length]).toEqual([2, 1]);
});

test("[SILENT] delivers nothing", async () => {
  const { world, tickAt } = await scheduled({ replies: [say("[SILENT]")] });
  expect(await tickAt("2030-03-04T09:00Z")).toMatchObject([{ status: "completed", delivery: { status: "silent" } }]);
  expect(world.exists(`${world.home}/reports`)).toBe(false);
});

test("files are delivered under reports/ only", async () => {
  const { world, create, tickAt } = await scheduled({ deliver: "reports/out/audit.md" });
  for (const deliver of ["config.yaml", "reports/../.env"])
    await expect(create({ deliver })).rejects.toThrow("deliver");
  mkdirSync(`${world.home}/reports`);
  symlinkSync(world.dir, `${world.home}/reports/out`);
  expect((await tickAt("2030-03-04T09:00Z"))[0].delivery.error).toContain("link");
  expect(readdirSync(world.dir)).toEqual([]);
});

test("a pause is accounted for, and `repeat` ends a job", async () => {
  const { records, job, tickAt, history } = await scheduled({ repeat: 1 });
  await jobs.pauseJob(records, job.id.slice(0, 5));
  expect(await tickAt("2030-03-04T09:00Z")).toEqual([]);
  await jobs.resumeJob(records, job.id, { now: Date.parse("2030-03-05T12:00Z") });
  await tickAt("2030-03-06T09:00Z");
  expect(await jobs.removeJob(records, job.id)).toMatchObject({ state: "completed", next_run_at: null });
  expect(await history()).toMatchObject([{ slots: 2, reason: "The job was paused." }, { status: "completed" }]);
});

test("an agent's job has no more than the agent, and a run cannot create one", async () => {
  const { world, create } = await scheduled();
  const grants = { cwd: world.dir, sandbox: true, hidden: [] };
  const creator = { grants, tools: ["write_file", "cronjob"], door: "cli", depth: 0 };
  const { options } = await create({ creator, toolsets: ["all"], sandbox: false, writable: [world.user] });
  expect(options).toEqual({ toolsets: ["file"], sandbox: true, network: false, hide: [], untrusted: true });
  await expect(create({ creator, cwd: world.user })).rejects.toThrow("your folder");
  await expect(create({ creator, deliver: "team" })).rejects.toThrow("cannot deliver");
  await expect(create({ creator: { ...creator, door: "cron" } })).rejects.toThrow("cannot create");
});

test("a server fires jobs, and status says when there is none", async () => {
  const { world, records, history } = await scheduled({ start: "2020-01-01T00:00Z", schedule: "in 1m" });
  expect((await jobs.schedulerStatus(records)).message).toContain("No scheduler is running");
  const server = await serve(world);
  await until("the delivery", async () => (await history())[0]?.delivery?.status === "delivered");
  expect((await jobs.schedulerStatus(records)).running).toBe(true);
  await server.close();
  expect((await jobs.schedulerStatus(records)).running).toBe(false);
});
