import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { tick } from "../../src/doors/cron/index.ts";
import { apiRoutes } from "../../src/doors/dashboard/api.ts";
import * as schemas from "../../src/doors/dashboard/schemas.ts";
import { addBrief } from "../../src/doors/vault/index.ts";
import { createJob, pauseJob } from "../../src/library/cron/jobs.ts";
import { call, createWorld, hang, say, until } from "../support/world.ts";

async function open(options, opening) {
  const world = await createWorld({ ...options, config: { terminal: { sandbox: false }, ...options?.config } });
  const depute = await world.open(opening?.(world));
  const closing = new AbortController();
  const app = new Hono()
    .use((c, next) => {
      c.set("caller", "default");
      return next();
    })
    .route("/", apiRoutes({ depute, cwd: world.dir, closing: closing.signal, log() {} }));
  const send = (path, body) => app.request(path, body && { method: "POST", body: JSON.stringify(body) });
  /** The reply, once it has been held to its published schema. */
  async function ask(path, schema, body) {
    const reply = await (await send(path, body)).json();
    expect(schema.safeParse(reply).error, JSON.stringify(reply)).toBeUndefined();
    return reply;
  }
  const start = async (brief) => (await ask("/tasks", schemas.taskDetail, brief)).task.task_id;
  const ended = async (id) => (await depute.task(id)).result();
  return { ...world, depute, closing, send, ask, start, ended };
}

test("starts tasks in the server's folder, and pages through them", async () => {
  const { ask, start, ended, dir } = await open();
  for (const goal of ["one", "two", "./README.md"]) await ended(await start({ goal }));
  const first = await ask("/tasks?limit=2&status=", schemas.taskPage);
  expect(first.tasks.map(({ title }) => title)).toEqual(["./README.md", "two"]);
  const last = await ask(`/tasks?limit=2&before=${first.next}`, schemas.taskPage);
  expect(last).toMatchObject({ tasks: [{ title: "one" }], next: null });
  const { task } = await ask(`/tasks/${first.next}`, schemas.taskDetail);
  expect(task).toMatchObject({ cwd: dir, door: "dashboard", caller: "default" });
  const { rows } = await ask("/spend?days=2", schemas.spend);
  expect(rows.at(-1)).toMatchObject({ model: "scripted", usd: null });
  expect(rows.reduce((sum, row) => sum + row.requests, 0)).toBe(3);
  expect(await ask(`/tasks/${first.next}/diff`, schemas.diff)).toEqual({ diff: "" });
});

test("refuses bad input with a message and a code", async () => {
  const { send } = await open();
  for (const [path, body, status, code] of [
    ["/tasks?limit=0", undefined, 400, "invalid_input"],
    ["/tasks?status=done", undefined, 400, "invalid_input"],
    ["/spend?days=many", undefined, 400, "invalid_input"],
    ["/tasks/nothing/tree", undefined, 404, "unknown_task"],
    ["/tasks", { goal: "Go", cwd: "elsewhere" }, 400, "invalid_input"],
    ["/tasks", { file: "README.md" }, 400, "invalid_input"],
  ]) {
    const reply = await send(path, body);
    expect([reply.status, await reply.json()]).toEqual([status, { error: { code, message: expect.any(String) } }]);
  }
});

test("an escalated task needs attention until it has a follow-up", async () => {
  const { ask, start, ended } = await open({ agents: { Again: [hang], "": [say("done")] } });
  const brief = { goal: "Write it", acceptance: ["`out.txt` exists"] };
  expect((await ask("/plan", schemas.plan, brief)).checks).toMatchObject([{ by: "check" }]);
  const id = await start(brief);
  const { loops } = await ended(id);
  expect((await ask("/attention", schemas.attention)).items).toMatchObject([{ kind: "escalated", task_id: id }]);
  const [{ marks }] = (await ask(`/tasks/${id}/tree`, schemas.tree)).nodes;
  expect(loops).toBeGreaterThan(0);
  expect(marks.map(({ kind }) => kind)).toEqual(Array(loops).fill("correction"));
  await ask(`/tasks/${id}/respond`, schemas.taskDetail, { message: "Again" });
  expect((await ask("/attention", schemas.attention)).items).toEqual([]);
});

test("steers, stops and resumes a tree", async () => {
  const delegate = call("delegate_task", { tasks: [{ goal: "Leaf one" }, { goal: "Leaf two" }] });
  const { ask, start, turns } = await open({ agents: { Leaf: [hang], Trunk: [delegate, hang] } });
  const id = await start({ goal: "Trunk" });
  await until("both children", () => turns.length === 3);
  expect((await ask("/runners", schemas.runners)).runners).toMatchObject([
    { pid: process.pid, alive: true, running: 2 },
  ]);
  await ask(`/tasks/${id}/steer`, schemas.taskDetail, { message: "Hurry" });
  expect((await ask(`/tasks/${id}/stop`, schemas.taskDetail, {})).task.status).toBe("interrupted");
  await ask(`/tasks/${id}/resume`, schemas.taskDetail, {});
  const { nodes } = await ask(`/tasks/${id}/tree`, schemas.tree);
  expect(nodes.map(({ depth, title }) => `${depth} ${title}`)).toEqual(["0 Trunk", "1 Leaf one", "1 Leaf two"]);
  expect(nodes[0].marks.map(({ kind }) => kind)).toEqual(["steer", "resume"]);
});

test("merges a worktree", async () => {
  const write = call("write_file", { path: "out.txt", content: "hello\n" });
  const { ask, start, ended } = await open({ agents: { "": [write, say("done")] } });
  const id = await start({ goal: "Write it", worktree: true });
  await ended(id);
  expect((await ask(`/tasks/${id}/merge`, schemas.mergeResult, {})).status).toBe("merged");
});

test("gives no orders to a task with wider rights than a caller's", async () => {
  const { depute, send } = await open({ agents: { "": [hang] }, config: { toolsets: ["file"], terminal: {} } });
  const steer = async (options) =>
    (await send(`/tasks/${(await depute.submit({ goal: "Wait", ...options })).id}/steer`, { message: "Hi" })).status;
  expect(await steer({})).toBe(200);
  expect(await steer({ sandbox: false })).toBe(400);
});

test("the main key steers the owner's tasks, wherever they work", async () => {
  const { depute, send, root } = await open({ agents: { "": [hang] } });
  mkdirSync(join(root, "other"));
  const { id } = await depute.submit({ goal: "Wait", cwd: join(root, "other") });
  expect((await send(`/tasks/${id}/steer`, { message: "Hi" })).status).toBe(200);
});

test("events go on from a cursor, without images", async () => {
  const { depute, ask } = await open();
  const task = await depute.submit({ goal: "Look", images: ["data:image/png;base64,iVBORw0KGgo="] });
  await task.result();
  const { events } = await ask(`/tasks/${task.id}/events`, schemas.eventPage);
  expect(JSON.stringify(events)).not.toContain("base64");
  expect(await ask(`/tasks/${task.id}/events?after=1`, schemas.eventPage)).toEqual({
    events: events.slice(1),
    more: false,
  });
});

test("a failed schedule needs attention until it is paused", async () => {
  const { depute, ask, dir } = await open({ agents: {} });
  const job = await createJob(depute.records, { schedule: "every 1h", goal: "Report", cwd: dir });
  await tick(depute, { now: () => Date.parse(job.next_run_at) });
  expect((await ask("/schedules", schemas.schedules)).jobs).toMatchObject([{ runs: [{ status: "failed" }] }]);
  expect((await ask("/attention", schemas.attention)).items).toMatchObject([{ kind: "failed_schedule" }]);
  await pauseJob(depute.records, job.id);
  expect((await ask("/attention", schemas.attention)).items).toEqual([]);
});

test("an overdue brief needs attention", async () => {
  const { ask, dir } = await open({}, ({ dir }) => ({ config: { vault: { path: join(dir, "vault") } } }));
  await addBrief(join(dir, "vault"), { text: "# Late\n\n**Due:** 2020-01-01\n\nDo it." });
  expect((await ask("/vault", schemas.vault)).briefs).toMatchObject([{ title: "Late", overdue: true }]);
  expect((await ask("/attention", schemas.attention)).items).toMatchObject([{ kind: "overdue", title: "Late" }]);
});

test("changes name the task, and end when the door closes", async () => {
  const { send, start, closing } = await open();
  const { body } = await send("/changes");
  const id = await start({ goal: "Go" });
  let text = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.includes(id)) closing.abort();
  }
  expect(text).toContain(`data: {"ids":["${id}"]}`);
});

test("the OpenAPI file describes requests and replies", async () => {
  const { paths } = await (await (await open()).send("/openapi.json")).json();
  const { get, post } = paths["/api/tasks"];
  expect(get.parameters.at(-1)).toMatchObject({ name: "limit", schema: { type: "integer", maximum: 500 } });
  expect(post.requestBody.content["application/json"].schema.required).toEqual(["goal"]);
  const operations = Object.values(paths).flatMap(Object.values);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { responses } of operations) expect(Object.values(responses[200].content)[0].schema.type).toBe("object");
});
