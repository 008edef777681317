import type { EventOf } from "./events.ts";
import type { ToolCall } from "./message.ts";
import type { OpenCall, TaskState } from "./state.ts";

/** The tools with effects that either name the files they write, or write none in the folder. */
const ACCOUNTED_FOR = new Set(["write_file", "patch", "delegate_task", "memory", "clarify", "send_message", "cronjob"]);

export const needsSpan = ({ name }: ToolCall): boolean => !ACCOUNTED_FOR.has(name);

/** What it starts may write for as long as the task runs. */
const startsProcess = ({ name, arguments: input }: ToolCall) =>
  name === "terminal" && /"background"\s*:\s*"?true/i.test(input);

export function openSpan({ spans, round, files, baseline }: TaskState, open: OpenCall, before?: string): void {
  // A call that comes before the baseline only reads.
  if (!baseline || !needsSpan(open.call)) return;
  // From the reply, since the snapshot is older than the call's own event.
  const span = { from: round.replies.at(-1)?.at ?? files.since, to: Number.POSITIVE_INFINITY, before };
  spans.push(span);
  if (!startsProcess(open.call)) open.span = span;
}

export function keepSpanOpen({ openCalls }: TaskState, { script, call }: EventOf<"script.called">): void {
  const open = openCalls.get(script);
  if (open && startsProcess(call)) open.span = undefined;
}

export function closeSpan({ openCalls }: TaskState, { callId, at, snapshot }: EventOf<"tool.finished">): void {
  const span = openCalls.get(callId)?.span;
  if (span) Object.assign(span, { to: at, after: snapshot });
}
