import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../src/core/errors.ts";
import type { MessageCause, TaskEvent } from "../../src/core/events.ts";
import type { ToolCall } from "../../src/core/message.ts";
import type { EventPage, JournalEvent } from "../../src/doors/dashboard/shapes.ts";
import { api } from "../lib/api.ts";
import { duration } from "../lib/format.ts";
import { onChange } from "../lib/live.ts";
import type { Tone } from "../ui/badges.tsx";

type Entry =
  | { readonly kind: "told" | "said"; readonly label: string; readonly text: string }
  | { readonly kind: "call"; readonly call: ToolCall; readonly output?: string }
  | {
      readonly kind: "note";
      readonly label: string;
      readonly tone: Tone;
      readonly text?: string;
      readonly tasks?: readonly string[];
    };

/** One row of the transcript. */
export type Step = Entry & { readonly index: number; readonly at: number; readonly byJudge: boolean };
export type CallStep = Extract<Step, { kind: "call" }>;

const CAUSES: Record<MessageCause, string> = {
  correction: "Correction",
  nudge: "Nudge",
  steer: "Steer",
  children: "Children's results",
  repair: "Repair",
};

const note = (label: string, tone: Tone, more?: { text?: string; tasks?: readonly string[] }): Entry[] => [
  { kind: "note", label, tone, ...more },
];

function entriesOf(event: TaskEvent): Entry[] {
  switch (event.type) {
    case "task.submitted":
      return [{ kind: "told", label: "Brief", text: event.spec.brief.text }];
    case "message.sent":
      return [{ kind: "told", label: CAUSES[event.cause], text: event.text }];
    case "model.replied": {
      const { text, calls } = event.message;
      const asked = calls.map((call): Entry => ({ kind: "call", call }));
      return text.trim() ? [{ kind: "said", label: "Agent", text }, ...asked] : asked;
    }
    case "script.called":
      return [{ kind: "call", call: event.call }];
    case "task.recovered":
      return note("Taken over from a runner that died", "bad");
    case "task.resumed":
      return note("Resumed", "busy");
    case "model.retried":
      return note(`Retrying in ${duration(event.waitMs)}`, "warn", { text: event.cause });
    case "context.trimmed":
      return note("Old results trimmed", "quiet");
    case "context.compacted":
      return [{ kind: "told", label: "Summary of the conversation", text: event.summary }];
    case "children.spawned":
      return note(event.background ? "Delegated in the background" : "Delegated", "quiet", { tasks: event.children });
    case "child.settled":
      return note(`Child ended: ${event.reason}`, event.reason === "completed" ? "quiet" : "bad", {
        tasks: [event.child],
      });
    case "child.resumed":
      return note("Child resumed", "busy", { tasks: [event.child] });
    case "steer.received":
      return note("Steer queued", "busy", { text: event.text });
    case "stop.requested":
      return note("Stop requested", "warn", { text: event.why });
    case "work.graded": {
      const { confidence, status } = event.report;
      return note(`Graded ${confidence}`, ({ verified: "good", failed: "bad", unsure: "warn" } as const)[status]);
    }
    case "task.settled": {
      const { exit_reason, error } = event.outcome;
      return note(`Ended: ${exit_reason}`, exit_reason === "completed" ? "quiet" : "bad", { text: error ?? undefined });
    }
    default:
      return [];
  }
}

/** Folds events into steps. A call's result replaces its step, so an unchanged step keeps its identity. */
function stepFolder() {
  const steps: Step[] = [];
  const unanswered = new Map<string, CallStep>();
  function add(outer: JournalEvent) {
    const byJudge = outer.type === "judge.stepped";
    const event = byJudge ? outer.event : outer;
    if (event.type === "tool.finished") {
      const key = `${byJudge} ${event.callId}`;
      const step = unanswered.get(key);
      if (step) steps[step.index] = { ...step, output: event.output };
      unanswered.delete(key);
    }
    for (const entry of entriesOf(event)) {
      const step: Step = { ...entry, index: steps.length, at: outer.at, byJudge };
      steps.push(step);
      if (step.kind === "call") unanswered.set(`${byJudge} ${step.call.id}`, step);
    }
  }
  return { steps, add };
}

/** A task's transcript, kept current by asking only for the events after the last one seen. */
export function useSteps(id: string): { steps: readonly Step[]; error?: string } {
  const [loaded, setLoaded] = useState<{ steps: readonly Step[]; error?: string }>({ steps: [] });
  useEffect(() => {
    const leaving = new AbortController();
    const { steps, add } = stepFolder();
    let after = 0;
    const stop = onChange(id, async () => {
      try {
        for (let more = true; more; ) {
          const path = `/tasks/${encodeURIComponent(id)}/events?after=${after}`;
          const page = await api<EventPage>(path, undefined, leaving.signal);
          page.events.forEach(add);
          after = page.events.at(-1)?.seq ?? after;
          more = page.more;
          setLoaded({ steps: [...steps] });
        }
      } catch (error) {
        if (!leaving.signal.aborted) setLoaded({ steps: [...steps], error: messageOf(error) });
      }
    });
    return () => {
      leaving.abort();
      stop();
    };
  }, [id]);
  return loaded;
}
