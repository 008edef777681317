import { expect, test } from "vitest";
import { CALLBACK } from "../../src/core/records.ts";
import { createJob, listRuns } from "../../src/library/cron/jobs.ts";
import { listen } from "../bridge/support.ts";
import { serveCli } from "../support/server.ts";
import { createCluster, hang, say, until } from "./support.ts";

/** Two servers, which start at once on an empty database. */
async function replicated(options, hosts = []) {
  const cluster = await createCluster(options);
  const start = (name, n) => serveCli(cluster, { env: cluster.homeOf(name, { host: hosts[n] }) });
  return { ...cluster, replicas: await Promise.all(["a", "b"].map(start)) };
}
const jsonOf = async (response) => (await response).json();

test("a replica on another machine shows, streams and stops a task", async () => {
  const { replicas, turns } = await replicated({ agents: { QUICK: [say("finished")], SLOW: [hang] } }, ["a", "b"]);
  const [a, b] = replicas;
  const quick = await jsonOf(a.post("/v1/runs", { input: "QUICK" }));
  expect(await (await b.fetch(`/v1/runs/${quick.run_id}/events`)).text()).toContain("finished");
  expect(await jsonOf(b.fetch(`/v1/runs/${quick.run_id}`))).toMatchObject({ status: "completed", output: "finished" });

  const slow = await jsonOf(a.post("/v1/runs", { input: "SLOW" }));
  await until("the request", () => turns.length === 2);
  expect((await b.post(`/v1/runs/${slow.run_id}/steer`, { input: "Hurry" })).ok).toBe(true);
  expect((await b.post(`/v1/runs/${slow.run_id}/stop`, {})).ok).toBe(true);
  expect((await jsonOf(a.fetch(`/v1/runs/${slow.run_id}`))).status).toBe("cancelled");
});

test("one idempotency key, sent to every replica at once, starts one task", async () => {
  const { replicas, turns, observer, ended } = await replicated();
  const send = (replica, input) => replica.post("/v1/runs", { input }, { "idempotency-key": "once" });
  const runs = await Promise.all(Array.from({ length: 12 }, (_, n) => jsonOf(send(replicas[n % 2], "Work"))));
  expect(new Set(runs.map(({ run_id }) => run_id)).size).toBe(1);
  await ended(await (await observer()).task(runs[0].run_id));
  expect(turns).toHaveLength(1);
  expect((await send(replicas[1], "Other work")).status).toBe(409);
});

test("each callback is sent once", async () => {
  const received = [];
  const url = await listen(async (request) => {
    received.push((await request.json()).taskId);
    return new Response();
  });
  const cluster = await replicated({ config: { server: { callback_hosts: [new URL(url).host] } } });
  const submit = () => cluster.submit("Work", { callbackUrl: `${url}/hook`, caller: "default" });
  const tasks = await Promise.all(Array.from({ length: 10 }, submit));
  for (const task of tasks) await cluster.ended(task);
  const { records } = await cluster.observer();
  await until("an empty outbox", async () => (await records.list(CALLBACK)).length === 0);
  expect(received.sort()).toEqual(tasks.map(({ id }) => id).sort());
});

test("each cron slot gets one run", async () => {
  const cluster = await replicated();
  const { records } = await cluster.observer();
  const job = { schedule: "in 1h", timezone: "UTC", cwd: cluster.dir, toolsets: ["file"] };
  const create = (_, n) => createJob(records, { ...job, goal: `Audit ${n}` }, { now: Date.now() - 3_598_000 });
  for (const { id } of await Promise.all(Array.from({ length: 6 }, create))) {
    await until("its run", async () => (await listRuns(records, id)).some(({ status }) => status === "completed"));
    expect(await listRuns(records, id)).toHaveLength(1);
  }
  expect(cluster.turns).toHaveLength(6);
});
