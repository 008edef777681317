import { oneLine } from "../../core/text.ts";
import type { TreeEvent } from "../../library/api.ts";
import { duration, shortId } from "../format.ts";
import { divertNotes } from "../output.ts";
import { describeCall } from "./calls.ts";
import type { Display } from "./show.ts";

const FLUSH_MS = 50;

/** A child's steps are left to `logs`, so that a hundred children make two hundred lines. */
function linesOf(event: TreeEvent, isRoot: boolean): string[] {
  switch (event.type) {
    case "task.submitted":
      return [`${isRoot ? "started" : "delegated"}: ${oneLine(event.spec.brief.title)}`];
    case "task.recovered":
      return ["taken over from a runner that died"];
    case "task.resumed":
      return ["resumed"];
    case "model.replied":
      return isRoot ? event.message.calls.map(describeCall) : [];
    case "script.called":
      return isRoot ? [`  ${describeCall(event.call)}`] : [];
    case "model.retried":
      return [`retrying in ${duration(event.waitMs)}: ${oneLine(event.cause, 200)}`];
    case "work.graded":
      return [
        `graded ${event.report.confidence}`,
        ...event.report.claims
          .filter(({ kind, verdict }) => kind !== "tool_execution" && verdict === "FAIL")
          .map(({ text }) => `  FAIL ${oneLine(text)}`),
      ];
    case "message.sent":
      if (event.cause === "children") return ["background results delivered"];
      return event.cause === "nudge" ? [] : [`${event.cause} sent`];
    case "task.settled": {
      const { exit_reason, error } = event.outcome;
      return isRoot ? [] : [error ? `${exit_reason}: ${oneLine(error, 200)}` : exit_reason];
    }
    default:
      return [];
  }
}

/** One line a step, written in batches. What happened before this process began is not told again. */
export function plainLines(roots: readonly string[]): Display {
  const since = Date.now() - process.uptime() * 1000;
  let waiting = "";
  let timer: NodeJS.Timeout | undefined;

  function flush() {
    if (waiting) process.stderr.write(waiting);
    clearTimeout(timer);
    [waiting, timer] = ["", undefined];
  }

  divertNotes((text) => {
    waiting += `${text}\n`;
    flush();
  });
  return {
    add(event) {
      if (event.at < since) return;
      for (const line of linesOf(event, roots.includes(event.taskId)))
        waiting += `[${shortId(event.taskId)}] ${line}\n`;
      if (waiting) timer ??= setTimeout(flush, FLUSH_MS);
    },
    end() {
      flush();
      divertNotes(undefined);
    },
  };
}
