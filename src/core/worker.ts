import type { Bid, Grant } from "./budget.ts";
import type { TaskEvent } from "./events.ts";
import type { Json } from "./message.ts";
import type { Records } from "./records.ts";
import type { Report } from "./report.ts";
import type { TaskState } from "./state.ts";
import type { TaskRow } from "./store.ts";
import type { Ending, Outcome, Task, TaskSpec } from "./task.ts";
import type { ToolContext } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

/** Returned in place of a result that depends on unsettled children. The task parks, and is run again when they end. */
export const WAITING: unique symbol = Symbol("waiting");
export type Waiting = typeof WAITING;

export interface ChildView {
  /** Absent while it runs. */
  readonly outcome?: Outcome;
  readonly worktree: Task["worktree"];
  readonly liveTranscript: string | null;
}

/** A leased task, as its worker sees it. */
export interface TaskContext {
  readonly id: string;
  readonly rootId: string;
  readonly sessionId: string;
  /** Always the fold of what is committed. */
  readonly state: Readonly<TaskState>;
  readonly workspace: Workspace;
  /** The task is being stopped. */
  readonly stopped: AbortSignal;
  /** The runner is letting go of the task, and nothing more can be recorded. */
  readonly released: AbortSignal;
  /** Either of the two. */
  readonly signal: AbortSignal;
  /** Resolves once the events are on disk and in `state`. */
  record(...events: TaskEvent[]): Promise<void>;
  /** Call before anything that may change the workspace, so that the change can be told afterwards. */
  beforeEffect(): Promise<void>;
  readonly records: Records;
  reserve(bid: Bid): Promise<Grant>;
  /** Says that the work is advancing, with any new text of the answer. */
  progress(text?: string): void;

  spawn(callId: string, children: readonly TaskSpec[], background: boolean): Promise<void>;
  child(id: string): Promise<ChildView>;
  /** Its own and, in a conversation, those of the tasks before it. */
  descendants(): Promise<TaskRow[]>;
  /** Resolves with `false` if the child has ended. */
  steerChild(id: string, text: string, key: string): Promise<boolean>;
  stopChildren(ids: readonly string[], why: string): Promise<void>;
}

/** What depute's own tools get: a tool's context, and the task around it. */
export interface TaskToolContext extends ToolContext {
  readonly callId: string;
  readonly task: TaskContext;
  /**
   * For scripts: runs another of the agent's tools, journals the call, and resolves with its result as JSON text.
   * The same `index` gives the same result, after a crash too, without running again.
   */
  callTool(index: number, name: string, input: Json): Promise<string>;
}

export type WorkerKind = "acp" | "command" | "gateway" | "bridge";

export interface Worker {
  /** Absent for one that runs in this process. */
  readonly kind?: WorkerKind;
  /** Absolute paths that hold its program, and must stay in view. */
  readonly readable?: readonly string[];
  /** Goes on from wherever `task.state` stands, which after a crash may be anywhere. A throw fails the task. */
  run(task: TaskContext): Promise<Ending | Waiting>;
  /**
   * For work that lies on another host, in place of the verifier; `undefined` leaves it to the verifier after all.
   * A report that is `escalated` is not corrected.
   */
  verify?(task: TaskContext, signal: AbortSignal): Promise<Report | undefined>;
  /** Ends whatever it keeps for the task between turns. Called when the task ends, before its worktree is saved. */
  release?(task: TaskContext): Promise<void>;
}

/** The files that a task changed on another host, if its worker has been told. Notes outlive a task in its session. */
export function filesOnHost(taskId: string, { notes }: Readonly<TaskState>): readonly string[] | undefined {
  const { hostChanges } = notes as { hostChanges?: { taskId: string; files: string[] } };
  return hostChanges?.taskId === taskId ? hostChanges.files : undefined;
}
