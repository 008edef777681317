// Every call of the library, and every endpoint of the server.
import assert from "node:assert/strict";
import { serve } from "../lib/served.mjs";
import { BRIEF } from "./stores.mjs";

/** `value = yield* timed(name, work)` gives a figure, and then what the work gave. */
async function* timed(name, work) {
  const startedAt = performance.now();
  const value = await work();
  yield [name, "ms", performance.now() - startedAt];
  return value;
}

async function drain(events) {
  for await (const _ of events);
}

export async function* library(stage, id, model) {
  const depute = yield* timed("openDepute()", stage.open);
  const task = await depute.task(id);
  const rare = [{ status: "failed" }, { confidence: "FAILED" }, { door: "mcp" }, { caller: "ci" }, { text: "absent" }];
  for (const filter of [{}, { status: "running" }, ...rare]) {
    yield* timed(`list(${JSON.stringify(filter)})`, () => depute.list(filter));
  }
  for (const name of ["sessions", "cost", "spend", "attention", "metrics", "runners", "backlog", "clean", "resume"]) {
    yield* timed(`${name}()`, () => depute[name]());
  }
  for (const name of ["task", "tree", "exportSession"]) yield* timed(`${name}(id)`, () => depute[name](id));
  for (const name of ["status", "brief", "result", "diff"]) yield* timed(`task.${name}()`, () => task[name]());
  yield* timed("task.events()", () => drain(task.events()));
  yield* timed("journal(id)", () => depute.journal(id, { after: 0, limit: 500 }));
  yield* timed("decompose()", () => depute.decompose({ sessionId: id }));
  yield* timed("plan()", () => depute.plan({ goal: BRIEF }));

  const graded = yield* timed("submit()", () => depute.submit({ goal: BRIEF }));
  yield* timed("task.result(), of new work", graded.result);
  yield* timed("verify(id)", () => depute.verify(graded.id));
  await (yield* timed("task.respond()", () => graded.respond("More"))).result();
  const writer = await depute.submit({ goal: "Write out.txt", worktree: true });
  await writer.result();
  assert.equal((yield* timed("task.merge()", writer.merge)).status, "merged");
  yield* timed("clean(), of a merged tree", () => depute.clean());
  const held = await depute.submit({ goal: "Hold" });
  yield* timed("task.steer()", () => held.steer("Hurry"));
  yield* timed("task.stop()", held.stop);
  model.hold = false;
  await (yield* timed("resume(id)", () => depute.resume(held.id))).result();
  yield* timed("work()", () => depute.work());
  yield* timed("drain()", () => depute.drain(0));
  yield* timed("close()", () => depute.close());
}

const PATHS = [
  ...["/", "/health", "/metrics", "/v1/models", "/v1/runs/ID", "/v1/runs/ID/events"],
  ...["", "?status=failed", "?text=absent", "/ID", "/ID/tree", "/ID/events", "/ID/diff"].map(
    (end) => `/api/tasks${end}`,
  ),
  ...["attention", "schedules", "vault", "runners", "spend", "openapi.json"].map((name) => `/api/${name}`),
];

export async function* endpoints(stage, _, model) {
  const { open, send, tool, key } = yield* timed("serve, until it listens", () => serve(stage));
  let id;
  const ask = (path, body) => timed(`${body ? "POST" : "GET"} ${path}`, () => send(path.replace("ID", id), body));
  const use = (name, args = { task_id: id }) => timed(`hermes_${name}`, () => tool(`hermes_${name}`, args));
  const idIn = (answer) => /(?:task|run)_id\\?":\s*\\?"([\w-]+)/.exec(answer)[1];
  const ended = (task_id = id) => tool("hermes_wait", { task_id });

  id = idIn(yield* ask("/v1/runs", { input: BRIEF }));
  await ended();
  for (const path of PATHS) yield* ask(path);
  const changes = yield* timed("GET /api/changes, until it opens", () => open("/api/changes"));
  const next = yield* timed("GET /api/changes, a new task to its event", async () => {
    const started = idIn(await send("/v1/runs", { input: "Go" }));
    for await (const chunk of changes) if (chunk.includes(started)) return started;
    assert.fail("the stream of changes ended");
  });
  await ended(next);
  yield* ask("/v1/chat/completions", { messages: [{ role: "user", content: "Go" }] });
  yield* ask("/api/ticket", {});
  yield* ask("/api/session", { key });
  yield* ask("/api/plan", { goal: BRIEF });

  id = idIn(yield* use("submit", { prompt: BRIEF }));
  await ended();
  for (const name of ["status", "result", "wait", "task_cost", "verify"]) yield* use(name);
  for (const name of ["list", "sessions"]) yield* use(name, {});
  for (const name of ["transcript", "decompose"]) yield* use(name, { session_id: id });
  await ended(idIn(yield* use("respond", { task_id: id, message: "More" })));

  id = idIn(yield* ask("/api/tasks", { goal: "Write out.txt", worktree: true }));
  await ended();
  assert.match(yield* ask("/api/tasks/ID/merge", {}), /"merged"/);
  await ended(idIn(yield* ask("/api/tasks/ID/respond", { message: "More" })));

  id = idIn(await tool("hermes_submit", { prompt: "Hold" }));
  yield* use("steer", { task_id: id, message: "Hurry" });
  yield* use("cancel");
  id = idIn(await send("/v1/runs", { input: "Hold" }));
  yield* ask("/v1/runs/ID/steer", { input: "Hurry" });
  yield* ask("/v1/runs/ID/stop", {});
  id = idIn(await send("/api/tasks", { goal: "Hold" }));
  yield* ask("/api/tasks/ID/steer", { message: "Hurry" });
  yield* ask("/api/tasks/ID/stop", {});
  model.hold = false;
  yield* ask("/api/tasks/ID/resume", {});
  await ended();
}
