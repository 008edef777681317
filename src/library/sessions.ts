import { answerOf } from "../core/answer.ts";
import { totalCost } from "../core/cost.ts";
import { DeputeError } from "../core/errors.ts";
import type { JournalEvent } from "../core/events.ts";
import type { ToolCall } from "../core/message.ts";
import type { Store, TaskRow } from "../core/store.ts";
import type { HermesMessage, HermesSession, SessionSummary, Transcript } from "../core/transcript.ts";
import { journalOf, sessionUpTo, stateAfter } from "./history.ts";
import type { Runtime } from "./runtime.ts";

export type { SessionSummary };

export interface SessionQuery {
  /** Default: 50. */
  readonly limit?: number;
  /** Only sessions with a task of this caller's. */
  readonly caller?: string;
}

/** Of one session, oldest first. */
type Tasks = readonly [TaskRow, ...TaskRow[]];

function summaryOf(tasks: Tasks, parentSessionId: string | null): SessionSummary {
  const [first] = tasks;
  const endedAt = tasks.at(-1)?.endedAt;
  const cost = totalCost(tasks.flatMap(({ tally }) => tally.costs));
  const costs = cost.perModelBreakdown;
  return {
    id: first.sessionId,
    parent_session_id: parentSessionId,
    title: first.title,
    cwd: first.cwd,
    model: costs[0]?.model ?? null,
    started_at: first.createdAt / 1000,
    ended_at: endedAt ? endedAt / 1000 : null,
    api_call_count: costs.reduce((sum, { requests }) => sum + requests, 0),
    input_tokens: cost.promptTokens,
    output_tokens: cost.completionTokens,
    estimated_cost_usd: cost.estimatedUsd,
    cost_source: cost.estimatedUsd === null ? "none" : "estimated",
    billing_provider: costs[0]?.provider ?? null,
    task_ids: tasks.map(({ id }) => id),
    model_costs: costs,
  };
}

const toolCallsOf = (calls: readonly ToolCall[]): HermesMessage["tool_calls"] =>
  calls.length === 0
    ? null
    : calls.map(({ id, name, arguments: text }) => ({ id, type: "function", function: { name, arguments: text } }));

/** Only what the worker was told, said or did: the spec and the reports hold hidden checks. */
function messageIn(
  event: JournalEvent,
): (Pick<HermesMessage, "role" | "content"> & Partial<HermesMessage>) | undefined {
  switch (event.type) {
    case "task.submitted":
      return { role: "user", content: event.spec.brief.text };
    case "message.sent":
      return { role: "user", content: event.text };
    case "model.replied": {
      const tool_calls = toolCallsOf(event.message.calls);
      const finish_reason = event.cutOff ? "length" : tool_calls ? "tool_calls" : "stop";
      return { role: "assistant", content: event.message.text, tool_calls, finish_reason };
    }
    case "script.called":
      return { role: "assistant", content: "", tool_calls: toolCallsOf([event.call]), script_call_id: event.script };
    case "tool.finished": {
      const { output, callId, name, script } = event;
      return { role: "tool", content: output, tool_call_id: callId, tool_name: name, script_call_id: script };
    }
    default:
      return undefined;
  }
}

async function sessionOf(store: Store, tasks: Tasks): Promise<HermesSession> {
  const [{ id, sessionId, parentId }] = tasks;
  const parent = parentId ? await store.task(parentId) : undefined;
  const unused = { tool_calls: null, tool_call_id: null, tool_name: null, finish_reason: null };
  const messages: HermesMessage[] = [];
  // Counted though it has no row, which tells any reader that the session is not whole.
  let lostCalls = 0;
  for (const event of await journalOf(store, tasks)) {
    if (event.type === "worker.noted" && event.notes.callsLost) lostCalls++;
    const message = messageIn(event);
    if (!message) continue;
    messages.push({
      id: messages.length + 1,
      session_id: sessionId,
      ...unused,
      ...message,
      timestamp: event.at / 1000,
    });
  }
  return {
    ...summaryOf(tasks, parent?.sessionId ?? null),
    source: parent ? "subagent" : (await store.spec(id)).door,
    end_reason: (await store.outcome(tasks.at(-1)?.id ?? id))?.exit_reason ?? null,
    message_count: messages.length,
    tool_call_count: messages.reduce((sum, { tool_calls }) => sum + (tool_calls?.length ?? 0), lostCalls),
    messages,
  };
}

/** The session of these tasks, then those of all their descendants. */
async function treeOf(store: Store, tasks: readonly TaskRow[]): Promise<HermesSession[]> {
  const descendants = await Promise.all(tasks.map(({ id }) => store.descendants(id)));
  const sessions = new Map<string, [TaskRow, ...TaskRow[]]>();
  for (const task of [...tasks, ...descendants.flat()]) {
    const earlier = sessions.get(task.sessionId);
    if (earlier) earlier.push(task);
    else sessions.set(task.sessionId, [task]);
  }
  return Promise.all([...sessions.values()].map((ofSession) => sessionOf(store, ofSession)));
}

/** Top-level sessions, the most recently used first. */
export async function listSessions(
  { store }: Runtime,
  { limit = 50, caller }: SessionQuery = {},
): Promise<SessionSummary[]> {
  if (!Number.isSafeInteger(limit) || limit < 0) {
    throw new DeputeError("invalid_input", `The limit is ${limit}. Give a whole number.`);
  }
  const seen = new Set<string>();
  const found: SessionSummary[] = [];
  // A session may have many tasks, so more are listed until there are enough sessions.
  for (let asked = limit; found.length < limit; asked *= 4) {
    const rows = await store.list({ children: false, caller, limit: asked });
    for (const { sessionId } of rows) {
      if (found.length === limit || seen.has(sessionId)) continue;
      seen.add(sessionId);
      const [first, ...rest] = await store.session(sessionId);
      if (first && !first.parentId) found.push(summaryOf([first, ...rest], null));
    }
    if (rows.length < asked) break;
  }
  return found;
}

/** Takes the id of a session or of one of its tasks. */
export async function exportSessions({ store, find }: Runtime, id: string): Promise<HermesSession[]> {
  return treeOf(store, await store.session((await find(id)).sessionId));
}

/** What a task and its descendants did. `wholeSession` adds the tasks before it in its session. */
export async function transcriptOf(store: Store, taskId: string, { wholeSession = false } = {}): Promise<Transcript> {
  const task = await store.task(taskId);
  if (!task) throw new DeputeError("unknown_task", `${taskId} is not the id of a task. \`depute list\` shows them.`);
  const soFar = await sessionUpTo(store, task);
  const { readSessions } = await import("../verify/transcripts/index.ts");
  const transcript = readSessions(await treeOf(store, wholeSession ? soFar : [task]));
  // The answer may span several replies.
  return { ...transcript, answer: answerOf(await stateAfter(store, soFar)) };
}
