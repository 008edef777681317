import type { Bid, Grant } from "./budget.ts";
import type { ModelCost } from "./cost.ts";
import type { JournalEvent, TaskEvent } from "./events.ts";
import type { Records, StoredRecord } from "./records.ts";
import type { Confidence } from "./report.ts";
import type { ExitReason, Outcome, Task, TaskSpec, TaskStatus } from "./task.ts";

/** `queued` waits for a slot, `leased` holds one, and `parked` waits for children without one. */
export type Phase = "queued" | "leased" | "parked" | "settled";

export interface NewTask {
  readonly id: string;
  readonly sessionId: string;
  readonly spec: TaskSpec;
  readonly key?: string;
}

/** The part of a task's state that lists need, kept beside the journal so that they fold nothing. */
export interface Tally {
  readonly costs: readonly ModelCost[];
  readonly loops: number;
  /** Comes off the tree's budget, in place of the task's hold. Where it is unknown, the hold does. */
  readonly spent?: { readonly tokens: number | null; readonly usd: number | null };
}

export interface TaskRow {
  readonly id: string;
  readonly sessionId: string;
  readonly parentId: string | null;
  readonly rootId: string;
  readonly title: string;
  readonly cwd: string;
  readonly door: string;
  readonly caller: string | null;
  readonly follows: string | null;
  readonly worktree: Task["worktree"];
  readonly phase: Phase;
  /** `null` for an orphan, and once settled. */
  readonly runnerId: string | null;
  /** The reason of a stop that has not yet taken effect. */
  readonly stopping: ExitReason | null;
  readonly tally: Tally;
  readonly createdAt: number;
  readonly startedAt: number | null;
  readonly endedAt: number | null;
}

export type TaskRef = Pick<TaskRow, "id" | "rootId">;

export interface RunnerInfo {
  readonly id: string;
  /** Tells whether its process still exists. */
  readonly process: string;
  /** Set when it accepts detached tasks: a digest of its configuration, which a submitter's must match. */
  readonly offer: string | null;
  /** How long it may stay silent before its tasks are taken from it. */
  readonly leaseMs: number;
}

/** In a shared store, the `runnerId` of a task that waits for any runner: it is pending, not orphaned. */
export const QUEUE = "queue";

/** The longest that a runner of a shared store may stay silent. pg-boss allows no shorter heartbeat. */
export const CLUSTER_LEASE_MS = 10_000;

/** What a runner takes from a shared store's queue, of the tasks that are for its host or for any. */
export interface Interest {
  readonly labels: readonly string[];
  /** Only the trees of these tasks. Absent for a runner that stays, which takes any. */
  readonly tended?: Iterable<string>;
  /** A task that it cannot run goes back for another runner. */
  canRun(spec: TaskSpec): boolean;
}

/** The right to write to one journal. Every claim raises the epoch, which voids the lease before it. */
export interface Lease {
  readonly taskId: string;
  readonly epoch: number;
}

export interface Claim {
  readonly lease: Lease;
  readonly task: TaskRow;
  /** Of its whole session, ending with its own. */
  readonly journal: readonly JournalEvent[];
}

/** A hint that a task has changed, in this process or another. */
export interface Change {
  readonly taskId: string;
  readonly rootId: string;
  readonly phase: Phase;
  /** Someone other than the lease's holder has written to the journal. */
  readonly unseen: boolean;
}

export interface TaskQuery {
  readonly children: boolean;
  readonly limit: number;
  /** Only tasks older than this one. */
  readonly before?: string;
  readonly status?: TaskStatus;
  readonly confidence?: Confidence;
  readonly door?: string;
  readonly caller?: string;
  /** The path of its worktree. */
  readonly worktree?: string;
  /** Part of the title, or the start of the id. */
  readonly text?: string;
}

/** One task of a tree, with no more than a timeline needs. */
export interface TreeRow extends Pick<TaskRow, "id" | "parentId" | "title" | "createdAt" | "startedAt" | "endedAt"> {
  readonly status: TaskStatus;
  readonly confidence: Confidence | null;
}

/** A turn in a task's course. */
export interface Mark {
  readonly kind: "crash" | "resume" | "correction" | "steer";
  readonly at: number;
}

export interface ModelSpend {
  readonly model: string;
  readonly requests: number;
  readonly tokens: number;
  /** `null` as soon as one request's price is unknown. */
  readonly usd: number | null;
}

export interface TaskCount {
  readonly status: TaskStatus;
  readonly door: string;
  readonly confidence: Confidence | null;
  readonly count: number;
}

/**
 * The journal. Each transition is atomic, and on disk before it resolves.
 *
 * Others may write to a leased task's journal: a stop, a child's end. So `append` and `spawn` resolve with the events
 * that the holder has not seen, its own last. Whatever takes a lease rejects with `lease_lost` if the epoch has moved on.
 */
export interface Store {
  /** Set for a cluster's store, where a queued task belongs to no runner and goes to any that suits it. */
  readonly shared?: boolean;
  /** The longest that a runner may stay silent, where the store sets a limit. */
  readonly maxLeaseMs?: number;
  readonly records: Records;
  /** Resolves with the task's id, or with the id of the task that already has its key. A session runs one task at a time. */
  submit(task: NewTask, to: RunnerInfo | { readonly offer: string }): Promise<string>;
  /** Leases the runner's queued tasks: up to `slots` of them, plus any that only need stopping. */
  claim(runnerId: string, slots: number, interest?: Interest): Promise<Claim[]>;
  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): Promise<JournalEvent[]>;
  /** Creates the children and records them on the parent. */
  spawn(lease: Lease, callId: string, children: readonly NewTask[], background?: boolean): Promise<JournalEvent[]>;
  /** Holds part of the tree's budget for one request. */
  reserve(lease: Lease, bid: Bid): Promise<Grant>;
  /** Gives up the lease until so many more children have settled. Refused if the journal has grown past `seq`. */
  park(lease: Lease, seq: number, children: number): Promise<boolean>;
  /** Parks it as pending until one of these tasks settles. Refused like `park`, or if one already has. */
  parkBehind(lease: Lease, seq: number, taskIds: readonly string[]): Promise<boolean>;
  /** Ends the task, records that on its parent, and wakes that and the tasks behind it. Refused like `park`. */
  settle(lease: Lease, seq: number, outcome: Outcome, outbox?: StoredRecord<unknown>): Promise<boolean>;
  /** Puts a leased task back in the queue. */
  release(lease: Lease): Promise<void>;
  /**
   * Asks these tasks to end for this reason, and their descendants as interrupted. With `since`, it does nothing if one
   * was taken over or resumed after that event: the clock of a runner that thaws says nothing of its successor.
   */
  stop(taskIds: readonly string[], reason: ExitReason, why: string, since?: number): Promise<void>;
  /** Resolves with `false` if the task has ended. A key that it has seen adds nothing. */
  steer(taskId: string, text: string, key?: string): Promise<boolean>;
  /** Queues settled tasks again, parents before their children. A root gets its budget afresh. */
  reopen(taskIds: readonly string[], runner: RunnerInfo): Promise<void>;
  /** Gives the orphans of these trees to the runner: all of them, or only those that need stopping. */
  adopt(rootIds: readonly string[], runner: RunnerInfo, onlyStopping?: boolean): Promise<void>;
  renew(runner: RunnerInfo): Promise<void>;
  /**
   * Removes a runner and orphans its tasks, and resolves with whether it did. An `idle` one is removed only if it has
   * none. With `ifExpired`, a shared store spares one that has renewed since it was seen to be silent.
   */
  retire(runnerId: string, how: "crashed" | "closed" | "idle", ifExpired?: boolean): Promise<boolean>;

  task(id: string): Promise<TaskRow | undefined>;
  /** Up to `limit` ids that start with the prefix. */
  idsLike(prefix: string, limit: number): Promise<string[]>;
  /** Newest first. */
  list(query: TaskQuery): Promise<TaskRow[]>;
  /** Oldest first. */
  session(sessionId: string): Promise<TaskRow[]>;
  /** Oldest first. */
  descendants(id: string): Promise<TaskRow[]>;
  spec(id: string): Promise<TaskSpec>;
  /** `undefined` unless the task is settled. */
  outcome(id: string): Promise<Outcome | undefined>;
  events(id: string, afterSeq: number, limit?: number): Promise<JournalEvent[]>;
  /** The task and its descendants, oldest first. */
  tree(id: string): Promise<TreeRow[]>;
  /** Of the task and its descendants, each task's in order. */
  marks(id: string): Promise<(Mark & { readonly taskId: string })[]>;
  /** Top-level tasks that were graded short of VERIFIED and are the last of their session. Newest first. */
  unverified(limit: number): Promise<TaskRow[]>;
  /** Of the tasks created from one time up to another, by model's name. */
  spend(from: number, until: number): Promise<ModelSpend[]>;
  /** How many tasks each busy runner has in its slots. */
  load(): Promise<{ readonly runnerId: string; readonly running: number }[]>;
  /** How many tasks are waiting for a slot. */
  backlog(): Promise<number>;
  /** Of every task, summed by model. */
  costs(): Promise<ModelCost[]>;
  /** Of every task. Several rows may be of the same kind. */
  counts(): Promise<TaskCount[]>;
  /** The topmost orphan of each tree that has any. A shared store has no use for `rootIds` and `limit`, and ignores them. */
  orphans(rootIds?: readonly string[], limit?: number): Promise<TaskRow[]>;
  /** What is damaged in the file, if anything. It reads all of it. */
  damage(): Promise<string[]>;
  runners(): Promise<(RunnerInfo & { readonly expired: boolean })[]>;

  /** Returns the function that ends the watch. A watch does not hold the process open. */
  watch(listener: (change: Change) => void): () => void;
  close(): Promise<void>;
}
