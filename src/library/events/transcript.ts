import type { JournalEvent } from "../../core/events.ts";
import { duration, oneLine, plain, shortId } from "../../core/text.ts";

type Entry = readonly [heading: string, body?: string];

/** Arguments and results are JSON. Shown field by field, their text keeps its line breaks. */
function fieldsOf(json: string): string {
  try {
    const value: unknown = JSON.parse(json);
    if (typeof value !== "object" || value === null) return String(value);
    const shown = (field: unknown) =>
      typeof field === "string" ? field.trimEnd().replaceAll("\n", "\n  ") : JSON.stringify(field);
    return Object.entries(value)
      .map(([name, field]) => `${name}: ${shown(field)}`)
      .join("\n");
  } catch {
    return json;
  }
}

function entriesOf(event: JournalEvent): Entry[] {
  switch (event.type) {
    case "task.submitted":
      return [["brief", event.spec.brief.text]];
    case "task.recovered":
      return [["taken over from a runner that died"]];
    case "task.resumed":
      return [["resumed"]];
    case "message.sent":
      return [[event.cause, event.text]];
    case "model.replied": {
      const { text, calls } = event.message;
      const asked = calls.map((call): Entry => [`call ${call.name}`, fieldsOf(call.arguments)]);
      return text ? [["agent", text], ...asked] : asked;
    }
    case "model.retried":
      return [[`retrying in ${duration(event.waitMs)}`, event.cause]];
    case "tool.finished":
      return [[`result of ${event.name}`, fieldsOf(event.output)]];
    case "script.called":
      return [[`script calls ${event.call.name}`, fieldsOf(event.call.arguments)]];
    case "context.trimmed":
      return [["old results trimmed"]];
    case "context.compacted":
      return [["conversation summarised", event.summary]];
    case "children.spawned":
      return [[event.background ? "delegated in the background" : "delegated", event.children.map(shortId).join(", ")]];
    case "child.settled":
      return [[`child ${shortId(event.child)} ended: ${event.reason}`]];
    case "child.resumed":
      return [[`child ${shortId(event.child)} resumed`]];
    case "steer.received":
      return [["steer queued", event.text]];
    case "output.accepted":
      return [["the answer matches its schema"]];
    case "stop.requested":
      return [["stop requested", event.why]];
    case "work.graded": {
      const requirements = event.report.claims.filter((claim) => claim.kind === "user_requirement");
      const lines = requirements.map(({ verdict, text, evidence }) => `${verdict} ${text}: ${oneLine(evidence, 300)}`);
      return [[`graded ${event.report.confidence}`, lines.join("\n")]];
    }
    case "task.settled":
      return [[`ended: ${event.outcome.exit_reason}`, event.outcome.error ?? ""]];
    case "judge.stepped":
      return entriesOf({ ...event.event, seq: event.seq, at: event.at }).map(([heading, body]) => [
        `judge: ${heading}`,
        body,
      ]);
    case "cost.reported":
    case "worker.noted":
    case "task.unblocked":
    case "checkpoint.pushed":
    case "snapshot.taken":
    case "tool.started":
    case "worker.finished":
      return [];
  }
}

/**
 * An event as text with no final newline, or "" if it tells a reader nothing. Bodies are indented, so that nothing a
 * model writes can pass for a heading.
 */
export function transcribe(event: JournalEvent): string {
  const time = new Date(event.at).toTimeString().slice(0, 8);
  return entriesOf(event)
    .flatMap(([heading, body]) => [
      `${time} ${oneLine(heading)}`,
      ...(body ? [plain(body).trimEnd().replace(/^/gm, "    ")] : []),
    ])
    .join("\n");
}
