import type { Cost } from "../core/cost.ts";
import type { JournalEvent } from "../core/events.ts";
import type { Task } from "../core/task.ts";

export interface SubmitOptions {
  /** A sentence, or a whole brief in Markdown. Give this or `file`. */
  readonly goal?: string;
  /** The path of a brief. */
  readonly file?: string;
  readonly context?: string;
  /** Bullets that the result is verified against, after those in the brief. */
  readonly acceptance?: readonly string[];
  /** Default: the current folder. */
  readonly cwd?: string;
  readonly toolsets?: readonly string[];
  readonly model?: string;
  /** Further folders that the agent may write to. */
  readonly writable?: readonly string[];
  /** `false` runs commands with the user's full rights. */
  readonly sandbox?: boolean;
  readonly maxLoops?: number;
  readonly maxIterations?: number;
  /** The same key gives the same task. */
  readonly key?: string;
  /** Runs the task in a process that outlives this one. */
  readonly detach?: boolean;
  /** The way it came in, for the record. Default: `library`. */
  readonly door?: string;
}

/** An event, with the task whose journal holds it. */
export type TreeEvent = JournalEvent & { readonly taskId: string };

export interface EventOptions {
  /** `false` ends with what is stored now. Default: `true`, which goes on live until the task ends. */
  readonly follow?: boolean;
  /** Adds the events of every descendant. */
  readonly children?: boolean;
  /** Ends the iteration. */
  readonly signal?: AbortSignal;
}

export interface TaskHandle {
  readonly id: string;
  status(): Promise<Task>;
  /** From the start, then live, to the end. It only watches: an orphan stays an orphan. */
  events(options?: EventOptions): AsyncIterable<TreeEvent>;
  /** Waits for the end, and takes the task over if its runner dies. A failed task is a value, not a rejection. */
  result(): Promise<Task>;
  /** Resolves once the whole tree has stopped. */
  stop(): Promise<Task>;
}

export interface ListOptions {
  /** Adds children. */
  readonly all?: boolean;
  /** Default: 50. */
  readonly limit?: number;
}

export interface Depute {
  /** Resolves once the task is on disk. Bad input rejects with a `DeputeError`, and nothing is started. */
  submit(options: SubmitOptions): Promise<TaskHandle>;
  /** `id` may be a unique prefix. An unknown one rejects. */
  task(id: string): Promise<TaskHandle>;
  /** Newest first. */
  list(options?: ListOptions): Promise<Task[]>;
  /** Goes on with an orphaned task, or one that ended early. A completed task is returned as it is. */
  resume(id: string): Promise<TaskHandle>;
  /** Takes over every orphan that this process has the tools and a key for. */
  resume(): Promise<TaskHandle[]>;
  /** What every task in the journal has cost. */
  cost(): Promise<Cost>;
  /** Runs tasks that `detach` hands over, starting with `id`, and resolves when there are none left. */
  workUntilIdle(id: string): Promise<void>;
  /** Lets go of unfinished tasks, which `resume` picks up, and leaves nothing that holds the process open. */
  close(): Promise<void>;
}
