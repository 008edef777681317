import type { JournalEvent } from "../../core/events.ts";
import type { ToolCall } from "../../core/message.ts";
import type { TaskHandle } from "../../library/api.ts";
import { asGatewayError, badRequest } from "./errors.ts";
import type { Call, Gateway } from "./gateway.ts";
import type { Run } from "./intake.ts";
import { hasEnded, runOf } from "./views.ts";
import { eventStream, frame } from "./waits.ts";

/** An event's id: its place in the journal, and its place among the events made from that entry. */
type Cursor = readonly [seq: number, index: number];

const PREVIEW_CHARS = 200;

export async function runEvents({ door, waits }: Gateway, c: Call, { handle, task }: Run): Promise<Response> {
  const after = cursorOf(c.req.header("last-event-id"));
  if (hasEnded(task)) {
    let rest = "";
    for await (const text of framesOf(handle, after)) rest += text;
    // 204 is how an EventSource is told to stop reconnecting.
    return rest ? c.body(rest, 200, { "content-type": "text/event-stream" }) : c.body(null, 204);
  }
  return eventStream(c, async (write) => {
    await write(": open\n\n");
    try {
      await waits.during(c, async (signal) => {
        for await (const text of framesOf(handle, after, signal)) await write(text);
      });
      if (door.closing.aborted) await write(": the server is closing; reconnect with Last-Event-ID\n\n");
    } catch (error) {
      await write(frame({ event: "error", run_id: handle.id, ...asGatewayError(door, error).body }));
    }
  });
}

function cursorOf(id?: string): Cursor {
  if (!id) return [0, 0];
  const match = /^(\d+)\.(\d+)$/.exec(id);
  if (!match) throw badRequest("Last-Event-ID must be the id of one of this run's events, such as 4.0.");
  return [Number(match[1]), Number(match[2])];
}

/** Made from the journal alone, so that the same ids come back after a restart. */
async function* framesOf(handle: TaskHandle, [seq, index]: Cursor, signal?: AbortSignal): AsyncGenerator<string> {
  const unseen = (entry: JournalEvent, events: readonly object[]) =>
    events
      .map((event, place) =>
        frame({ ...event, run_id: handle.id, timestamp: entry.at / 1000 }, `${entry.seq}.${place}`),
      )
      .filter((_text, place) => entry.seq > seq || (entry.seq === seq && place > index));

  let last: JournalEvent | undefined;
  for await (last of handle.events({ signal })) yield* unseen(last, eventsOf(last));
  // Only the last ending counts: a task that was resumed has an earlier one.
  if (last?.type !== "task.settled") return;
  const task = await handle.status();
  if (!hasEnded(task)) return;
  const { object: _object, ...run } = runOf(task);
  const answer = run.output ? [{ event: "message.delta", delta: run.output }] : [];
  yield* unseen(last, [...answer, { event: `run.${run.status}`, ...run }]);
}

const toolStarted = ({ id, name, arguments: text }: ToolCall) => ({
  event: "tool.started",
  tool: name,
  tool_call_id: id,
  preview: text.slice(0, PREVIEW_CHARS),
});

function eventsOf(entry: JournalEvent): object[] {
  switch (entry.type) {
    case "model.replied":
      return entry.message.calls.map(toolStarted);
    case "script.called":
      return [toolStarted(entry.call)];
    case "tool.finished":
      return [{ event: "tool.completed", tool: entry.name, tool_call_id: entry.callId }];
    case "children.spawned":
      return entry.children.map((child) => ({ event: "subagent.start", subagent_id: child }));
    case "child.settled":
      return [{ event: "subagent.complete", subagent_id: entry.child, status: entry.reason }];
    case "steer.received":
      return [{ event: "run.steered" }];
    case "work.graded":
      return [{ event: "run.graded", confidence: entry.report.confidence }];
    default:
      return [];
  }
}
