import { invalidInput } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { Task } from "../../core/task.ts";
import type { TaskHandle } from "../../library/api.ts";
import { limitOfKey, seenBy } from "../server/owner.ts";
import { costSnapshots, resultShape, statusShape } from "./shapes.ts";
import { type BridgeTool, bridgeTool, described, keyOf, text } from "./tool.ts";

/** Clients give up on a call after 60 seconds. */
const WAIT_SECONDS = 50;
const MAX_WAIT_SECONDS = 3600;
const MAX_TASKS = 100;
const MAX_SESSIONS = 50;

const limitOf = (usual: number, most: number) =>
  described(z._default(z.int().check(z.minimum(0)), usual), `How many to return, at most ${most}.`);

/** The task once it has ended, or as it is when the time is up or a signal aborts. */
async function waitFor(task: TaskHandle, seconds: number, signals: readonly AbortSignal[]): Promise<Task> {
  const waiting = new AbortController();
  const giveUp = () => waiting.abort();
  const timer = setTimeout(giveUp, signals.some(({ aborted }) => aborted) ? 0 : seconds * 1000);
  for (const signal of signals) signal.addEventListener("abort", giveUp);
  try {
    return await task.result({ signal: waiting.signal });
  } catch (error) {
    if (!waiting.signal.aborted) throw error;
    return await task.status();
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal.removeEventListener("abort", giveUp);
  }
}

/** The tools that only look. */
export function readTools(): BridgeTool[] {
  const task_id = text("The task's id, from hermes_submit or hermes_respond.");
  return [
    bridgeTool("hermes_wait", {
      description:
        "Wait for a task, and get what hermes_result gives the moment that it ends. Prefer this to polling. If " +
        "the status is still pending or running when the time is up, the task goes on: call this again.",
      readOnly: true,
      input: {
        task_id,
        timeout_seconds: described(
          z._default(z.number().check(z.minimum(0)), WAIT_SECONDS),
          "How long to wait. Most clients drop a call after 60 seconds.",
        ),
      },
      async run({ task_id, timeout_seconds }, { depute, closing }, signal) {
        const seconds = Math.min(timeout_seconds, MAX_WAIT_SECONDS);
        return resultShape(depute, await waitFor(await depute.task(task_id), seconds, [signal, closing]));
      },
    }),
    bridgeTool("hermes_status", {
      description: "A task's status (pending, running, completed, failed or cancelled) and times, in epoch seconds.",
      readOnly: true,
      input: { task_id },
      async run({ task_id }, { depute }) {
        const task = await depute.task(task_id);
        return statusShape(task, await task.status());
      },
    }),
    bridgeTool("hermes_result", {
      description:
        "An ended task's answer, cost, changed files and report. `completed` means only that the agent finished: " +
        "the report says whether each acceptance bullet was met. It does not wait, and can be read any number of times.",
      readOnly: true,
      input: { task_id },
      run: async ({ task_id }, { depute }) => resultShape(depute, await (await depute.task(task_id)).status()),
    }),
    bridgeTool("hermes_list", {
      description: "Your tasks on this host, newest first. Use it to find a task_id that you have lost.",
      readOnly: true,
      input: {
        status: z.optional(z.enum(["pending", "running", "completed", "failed", "cancelled"])),
        limit: limitOf(20, MAX_TASKS),
      },
      async run({ status, limit }, connection) {
        const { depute } = connection;
        const found = await depute.list({
          caller: limitOfKey(keyOf(connection)),
          status: status === "cancelled" ? "interrupted" : status,
          limit: Math.min(limit, MAX_TASKS),
        });
        const tasks = await Promise.all(
          found.map(async (task) => ({
            ...(await statusShape(await depute.task(task.task_id), task)),
            caller: task.caller,
          })),
        );
        return { tasks, count: tasks.length };
      },
    }),
    bridgeTool("hermes_sessions", {
      description: "Your sessions on this host, the most recently used first. A session is a task and its follow-ups.",
      readOnly: true,
      input: { limit: limitOf(10, MAX_SESSIONS) },
      async run({ limit }, connection) {
        const [depute, key] = [connection.depute, keyOf(connection)];
        const begun = await depute.sessions({ caller: limitOfKey(key), limit: Math.min(limit, MAX_SESSIONS) });
        const found = await seenBy(depute, key, begun, ({ id }) => id);
        return { sessions: found.map((session) => ({ session_id: session.id, ...session })), count: found.length };
      },
    }),
    bridgeTool("hermes_transcript", {
      description:
        "Every message, tool call and tool result of a session, as JSONL: the session on the first line, then " +
        "one line for each child's. It can be long.",
      readOnly: true,
      input: {
        session_id: text("From hermes_status or hermes_result."),
        include_body: described(z._default(z.boolean(), true), "false leaves out the JSONL."),
      },
      async run({ session_id, include_body }, { depute }) {
        const sessions = await depute.exportSession(session_id);
        const jsonl = include_body ? sessions.map((session) => `${JSON.stringify(session)}\n`).join("") : undefined;
        return { session_id: sessions[0]?.id, evidence_tier: "T2", jsonl };
      },
    }),
    bridgeTool("hermes_decompose", {
      description:
        "Split a transcript into claims that can each be checked: what was asked, what the tools did and what " +
        "the agent said. It grades nothing and calls no model.",
      readOnly: true,
      input: {
        session_id: z.optional(text("A session on this host. Give this or transcript_jsonl.")),
        transcript_jsonl: z.optional(text("The text of a transcript, never its path.")),
        original_prompt: z.optional(text("The brief. Its acceptance bullets become claims.")),
      },
      async run({ session_id, transcript_jsonl, original_prompt }, { depute }) {
        if (session_id === undefined && transcript_jsonl === undefined) {
          throw invalidInput("Give a session_id or transcript_jsonl.");
        }
        const source =
          transcript_jsonl === undefined ? { sessionId: session_id } : { transcriptText: transcript_jsonl };
        return { claims: await depute.decompose({ ...source, goal: original_prompt }) };
      },
    }),
    bridgeTool("hermes_task_cost", {
      description:
        "Tokens and dollars spent in a task's session up to that task, children included. estimatedUsd is null " +
        "when a price is unknown, which does not mean free.",
      readOnly: true,
      input: {
        task_id,
        history: described(z._default(z.boolean(), false), "Gives a running total for each task. Never add them up."),
      },
      async run({ task_id, history }, { depute }) {
        const task = await (await depute.task(task_id)).status();
        const costs = await costSnapshots(depute, task);
        return { task_id: task.task_id, ...(history ? { costs } : { cost: costs.at(-1) }) };
      },
    }),
  ];
}
