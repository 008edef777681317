import type { TaskEvent } from "./events.ts";
import type { TaskState } from "./state.ts";
import type { Ending, Outcome, TaskSpec } from "./task.ts";
import type { ToolContext } from "./tool.ts";
import type { Workspace } from "./workspace.ts";

/** Returned in place of a result that depends on unsettled children. The task parks, and is run again when they end. */
export const WAITING: unique symbol = Symbol("waiting");
export type Waiting = typeof WAITING;

/** A leased task, as its worker sees it. */
export interface TaskContext {
  readonly id: string;
  readonly rootId: string;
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
  spawn(callId: string, children: readonly TaskSpec[]): Promise<void>;
  outcomeOf(childId: string): Promise<Outcome | undefined>;
  /** Says that the work is advancing. */
  progress(): void;
}

/** What depute's own tools get: a tool's context, and the task around it. */
export interface TaskToolContext extends ToolContext {
  readonly callId: string;
  readonly task: TaskContext;
}

export interface Worker {
  /** Goes on from wherever `task.state` stands, which after a crash may be anywhere. A throw fails the task. */
  run(task: TaskContext): Promise<Ending | Waiting>;
}
