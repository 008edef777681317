import type { Bid, Grant } from "../../core/budget.ts";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import { apply, fold } from "../../core/fold.ts";
import type { Budget, TaskSpec } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Work } from "../../verify/work.ts";

/** Where the judge's own events are kept. */
export interface JudgeJournal {
  /** What was recorded before, oldest first. Events about other work, or other bullets, are passed over. */
  readonly earlier: readonly JournalEvent[];
  record(events: readonly TaskEvent[]): Promise<void>;
  readonly budget?: Budget;
  reserve(bid: Bid): Promise<Grant>;
  /** Says that the judge is advancing. */
  progress?(): void;
}

/** The events of the hearing with this title. One that another has followed can be reused, but not added to. */
export function eventsOf(earlier: readonly JournalEvent[], title: string): JournalEvent[] {
  const start = earlier.findLastIndex((event) => event.type === "task.submitted" && event.spec.brief.title === title);
  if (start < 0) return [];
  const end = earlier.findIndex((event, index) => index > start && event.type === "task.submitted");
  if (end < 0) return earlier.slice(start);
  return earlier[end - 1]?.type === "worker.finished" ? earlier.slice(start, end) : [];
}

const noChildren = () => Promise.reject(new Error("The judge has no children."));

/** A task for the agent's loop, whose state is the fold of `events`. What it records is added to them. */
export async function openContext(
  { workspace, signal }: Work,
  spec: TaskSpec,
  events: JournalEvent[],
  journal: JudgeJournal,
): Promise<TaskContext> {
  const stamp = (event: TaskEvent): JournalEvent => ({ ...event, seq: events.length + 1, at: Date.now() });
  if (events.length === 0) {
    const submitted = { type: "task.submitted", spec } as const;
    await journal.record([submitted]);
    events.push(stamp(submitted));
  }
  const state = fold(events);
  const id = spec.brief.title;
  return {
    id,
    rootId: id,
    sessionId: id,
    state,
    workspace,
    signal,
    stopped: signal,
    released: signal,
    async record(...added) {
      await journal.record(added);
      for (const event of added) {
        const stamped = stamp(event);
        events.push(stamped);
        apply(state, stamped);
      }
    },
    get records(): never {
      throw new Error("The judge keeps no records.");
    },
    beforeEffect: async () => {},
    reserve: (bid) => journal.reserve(bid),
    progress: () => journal.progress?.(),
    spawn: noChildren,
    child: noChildren,
    descendants: noChildren,
    steerChild: noChildren,
    stopChildren: noChildren,
  };
}
