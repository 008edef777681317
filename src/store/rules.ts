// What both stores decide alike, whichever database holds the rows.
import { DeputeError } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import { LIMITS } from "../core/limits.ts";
import type { Change, Lease, NewTask, Phase, Tally } from "../core/store.ts";
import type { ExitReason } from "../core/task.ts";

/** What every transition needs of a task's row. */
export interface TaskHead {
  readonly n: number;
  readonly id: string;
  readonly rootId: string;
  readonly parentId: string | null;
  phase: Phase;
  epoch: number;
  seq: number;
  /** The last event that the lease's holder has been given. */
  seen: number;
  stopping: ExitReason | null;
  startedAt: number | null;
}

const TITLE_CHARS = 200;

/** A new row's id, key, session_id, title, cwd, door, caller, follows and worktree. */
export const columnsOf = ({ id, key, sessionId, spec }: NewTask): (string | null)[] => [
  ...[id, key ?? null, sessionId, spec.brief.title.slice(0, TITLE_CHARS), spec.grants.cwd],
  ...[spec.door, spec.caller ?? null, spec.follows ?? null],
  spec.worktree ? JSON.stringify(spec.worktree, ["path", "branch"]) : null,
];

export const storedTally = (tally?: Tally): string | null =>
  tally ? JSON.stringify({ costs: tally.costs, loops: tally.loops }) : null;

export const changeOf = ({ id, rootId, phase, seq, seen }: TaskHead): Change => ({
  taskId: id,
  rootId,
  phase,
  unseen: seen < seq,
});

export function heldUnder<Head extends TaskHead>({ taskId, epoch }: Lease, head: Head | undefined): Head {
  if (head?.phase === "leased" && head.epoch === epoch) return head;
  throw new DeputeError("lease_lost", `Another runner has taken over task ${taskId}.`);
}

/** `last` is the newest of the session's other tasks. */
export function requireTurn({ spec }: NewTask, last: TaskHead | undefined): void {
  if (last && last.id === spec.follows && last.phase === "settled") return;
  throw new DeputeError("conflict", `Task ${last?.id} is still running in this session. Steer it, or wait for it.`);
}

/** The last row number up to which the queue cannot be over its limit. Throws if the row `wanted` is past it. */
export function roomUpTo(wanted: number, newest: number, queued: number): number {
  const last = newest + LIMITS.pendingTasks - queued;
  if (wanted <= last) return last;
  const limit = LIMITS.pendingTasks.toLocaleString("en");
  throw new DeputeError("invalid_input", `The limit of ${limit} pending tasks is reached. Let some finish first.`);
}

export const spawned = (callId: string, children: readonly NewTask[], background?: boolean): TaskEvent => ({
  type: "children.spawned",
  callId,
  children: children.map(({ id }) => id),
  ...(background && { background }),
});

/** What a stop writes to one task, if anything. A person's stop overrides a timeout, and nothing overrides that. */
export function stopFor({ stopping }: TaskHead, isNamed: boolean, reason: ExitReason, why: string) {
  if (stopping && !(isNamed && reason === "interrupted" && stopping !== reason)) return undefined;
  const stop = isNamed ? { reason, why } : ({ reason: "interrupted", why: "Stopped along with its parent." } as const);
  return { type: "stop.requested", ...stop } as const;
}

export const hasSteer = (events: readonly TaskEvent[], key: string): boolean =>
  events.some((event) => event.type === "steer.received" && event.key === key);

export const hasRestarted = (events: readonly TaskEvent[]): boolean =>
  events.some(({ type }) => type === "task.recovered" || type === "task.resumed");

/** What a task's journal says of the crash of its runner. One that had not begun has lost nothing. */
export function recoveryOf({ phase, startedAt }: TaskHead): TaskEvent | undefined {
  if (phase === "leased") return { type: "task.recovered" };
  return startedAt === null ? undefined : { type: "task.recovered", waiting: true };
}
