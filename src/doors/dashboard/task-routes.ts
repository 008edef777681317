import { oneLine } from "../../core/text.ts";
import type { TaskHandle } from "../../library/api.ts";
import type { Door } from "../server/door.ts";
import { limitOfKey } from "../server/owner.ts";
import { taskInReach } from "../server/reach.ts";
import { type Route, route } from "./route.ts";
import * as schemas from "./schemas.ts";
import type { EventPage, JournalEvent, Task, TaskDetail, TaskPage, TaskSummary, Tree } from "./shapes.ts";

const EVENTS_AT_ONCE = 1000;

function summaryOf(task: Task): TaskSummary {
  const { task_id, title, door, status, exit_reason, orphaned, loops, created_at, started_at, ended_at } = task;
  return {
    ...{ task_id, title, door, status, exit_reason, orphaned, loops, created_at, started_at, ended_at },
    confidence: task.report?.confidence ?? null,
    escalated: task.report?.escalated ?? false,
    error: task.error && oneLine(task.error, 200),
    children: task.children.length,
    tokens: task.cost.totalTokens,
    usd: task.cost.estimatedUsd,
  };
}

async function detailOf(handle: TaskHandle): Promise<TaskDetail> {
  const [task, brief] = await Promise.all([handle.status(), handle.brief()]);
  return { task, brief };
}

/** Images are large, and a callback's address may hold another caller's token. */
function shown(event: JournalEvent): JournalEvent {
  if (event.type !== "task.submitted") return event;
  const { images, callbackUrl, ...spec } = event.spec;
  const history = spec.history?.map((turn) => (turn.role === "user" ? { ...turn, images: undefined } : turn));
  return { ...event, spec: { ...spec, history } };
}

export function taskRoutes(door: Door): Route[] {
  const { depute, cwd, sandbox } = door;
  const { newBrief, message, taskDetail: response } = schemas;
  const from = (caller: string) => ({ caller, door: "dashboard", untrusted: true, sandbox });
  return [
    route(
      "GET /tasks",
      { summary: "List top-level tasks, newest first", query: schemas.taskQuery, response: schemas.taskPage },
      async ({ query, caller }): Promise<TaskPage> => {
        const found = await depute.list({ ...query, caller: limitOfKey(caller), limit: query.limit + 1 });
        const tasks = found.slice(0, query.limit).map(summaryOf);
        return { tasks, next: (found.length > tasks.length && tasks.at(-1)?.task_id) || null };
      },
    ),
    route("POST /tasks", { summary: "Start a task", body: newBrief, response }, async ({ body, caller }) =>
      detailOf(await depute.submit({ ...body, ...from(caller), cwd })),
    ),
    route(
      "POST /plan",
      { summary: "Tell how each bullet would be checked, and start nothing", body: newBrief, response: schemas.plan },
      ({ body, caller }) => depute.plan({ ...body, ...from(caller), cwd }),
    ),
    route("GET /tasks/:id", { summary: "Get a task and its brief", response }, async ({ id }) =>
      detailOf(await depute.task(id)),
    ),
    route(
      "GET /tasks/:id/tree",
      { summary: "Get a task and its descendants, depth first", response: schemas.tree },
      async ({ id }): Promise<Tree> => ({ nodes: await depute.tree(id), now: Date.now() }),
    ),
    route(
      "GET /tasks/:id/events",
      { summary: "Read a page of a task's journal", query: schemas.eventQuery, response: schemas.eventPage },
      async ({ id, query }): Promise<EventPage> => {
        const events = await depute.journal(id, { ...query, limit: EVENTS_AT_ONCE + 1 });
        return { events: events.slice(0, EVENTS_AT_ONCE).map(shown), more: events.length > EVENTS_AT_ONCE };
      },
    ),
    route("GET /tasks/:id/diff", { summary: "Get what a task changed", response: schemas.diff }, async ({ id }) => ({
      diff: await (await depute.task(id)).diff(),
    })),
    route(
      "POST /tasks/:id/steer",
      { summary: "Tell a running task something", body: message, response },
      async ({ id, body, caller }) => {
        const task = await taskInReach(door, id, caller);
        await task.steer(body.message);
        return detailOf(task);
      },
    ),
    route("POST /tasks/:id/stop", { summary: "Stop a task and its descendants", response }, async ({ id }) => {
      const task = await depute.task(id);
      await task.stop();
      return detailOf(task);
    }),
    route(
      "POST /tasks/:id/respond",
      { summary: "Start a follow-up in a task's session", body: message, response },
      async ({ id, body, caller }) => {
        // A follow-up inherits the rights of its session's latest task.
        const latest = await taskInReach(door, (await (await depute.task(id)).status()).session_id, caller);
        return detailOf(await latest.respond(body.message, from(caller)));
      },
    ),
    route(
      "POST /tasks/:id/resume",
      { summary: "Go on with a task that was cut short", response },
      async ({ id, caller }) => detailOf(await depute.resume((await taskInReach(door, id, caller)).id)),
    ),
    route(
      "POST /tasks/:id/merge",
      { summary: "Merge a task's branch, if its checks pass on the result", response: schemas.mergeResult },
      async ({ id, caller }) => (await taskInReach(door, id, caller)).merge(),
    ),
  ];
}
