import { expect, test } from "vitest";
import { tick } from "../../src/doors/cron/index.ts";
import { createJob, listJobs } from "../../src/library/cron/jobs.ts";
import { actOnJobs } from "../../src/library/cron/tool-actions.ts";
import { toolsetsOfRun } from "../../src/library/cron/toolsets.ts";
import { specOf } from "../../src/library/specs/spec-of.ts";
import { call, createWorld, say } from "../support/world.ts";

const CREATE = { action: "create", schedule: "every 5h", prompt: "Audit" };

async function agentWithFiles() {
  const world = await createWorld();
  const depute = await world.open();
  const { records, settings } = depute;
  const spec = { door: "cli", depth: 0, tools: ["write_file"], grants: { cwd: world.dir, sandbox: true, hidden: [] } };
  let calls = 0;
  const act = (request, callKey = `call-${calls++}`) =>
    actOnJobs(settings, request, { callKey, task: { records, state: { spec } } });
  return { ...world, depute, records, act };
}

test("an agent's job gets no toolset that the agent lacks", async () => {
  const create = call("cronjob", { ...CREATE, enabled_toolsets: ["file", "terminal"], script: "", repeat: 0 });
  const world = await createWorld({ agents: { "": [create, say("done")] } });
  await world.run("Schedule an audit", { toolsets: ["file", "cronjob"] });
  const jobs = await listJobs((await world.open()).records);
  expect(jobs).toMatchObject([{ prompt: "Audit", options: { toolsets: ["file"], untrusted: true } }]);
});

test("a call that is repeated after a crash makes no second job or run", async () => {
  const { act, depute, turns } = await agentWithFiles();
  const { job_id } = await act(CREATE, "first");
  expect(await act(CREATE, "first")).toMatchObject({ job_id, scheduler: expect.stringContaining("No scheduler") });
  expect((await act({ action: "list" })).jobs).toHaveLength(1);
  await act({ action: "run", job_id }, "second");
  expect(await tick(depute)).toMatchObject([{ status: "completed" }]);
  expect((await act({ action: "run", job_id }, "second")).run).toContain("Queued");
  expect(await tick(depute)).toEqual([]);
  expect(turns).toHaveLength(1);
});

test("an agent can reword its own job, but only retime the user's", async () => {
  const { act, records, dir } = await agentWithFiles();
  const own = await act(CREATE);
  const reworded = await act({ action: "update", job_id: own.job_id, prompt: "Lint" });
  expect(reworded).toMatchObject({ prompt_preview: "Lint", next_run_at: own.next_run_at });
  const { job_id } = await createJob(records, { schedule: "1h", goal: "Deploy", cwd: dir, sandbox: false });
  await expect(act({ action: "update", job_id, prompt: "Lint" })).rejects.toThrow("The user wrote this job");
  expect((await act({ action: "update", job_id, schedule: "every 2h" })).schedule).toBe("every 2h");
});

test("another folder, or an argument that jobs do not have, is refused", async () => {
  const { act } = await agentWithFiles();
  await expect(act({ ...CREATE, workdir: ".." })).rejects.toThrow("your folder");
  await expect(act({ ...CREATE, script: "poll.py" })).rejects.toThrow("no `script`");
});

test("a job made by an agent with no network never gains it", async () => {
  const world = await createWorld({ agents: { Schedule: [call("cronjob", CREATE), say("done")], "": [say("ok")] } });
  await world.run("Schedule it", { toolsets: ["file", "cronjob"], network: false });
  const depute = await world.open();
  const [run] = await tick(depute, { now: () => Date.now() + 5 * 3_600_000 });
  expect((await specOf(await depute.task(run.task_id))).grants.network).toBe(false);
});

test("a job can name an MCP server, even under a name that Hermes uses", async () => {
  const world = await createWorld({ config: { mcp_servers: { browser: { command: "unused" } } } });
  const { records, settings } = await world.open();
  const toolsets = ["file", "browser", "mcp-browser"];
  const job = await createJob(records, { schedule: "1h", goal: "Look", cwd: world.dir, toolsets }, { settings });
  expect(toolsetsOfRun(job.options.toolsets, settings)).toEqual(toolsets);
});
