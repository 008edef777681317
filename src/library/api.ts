import type { Settings } from "../config/index.ts";
import type { Brief } from "../core/brief.ts";
import type { Cost } from "../core/cost.ts";
import type { JournalEvent } from "../core/events.ts";
import type { Json } from "../core/message.ts";
import type { Records } from "../core/records.ts";
import type { Confidence, Report } from "../core/report.ts";
import type { Change, Mark, ModelSpend, TaskQuery } from "../core/store.ts";
import type { Budget, Task, TaskStatus } from "../core/task.ts";
import type { AtomicClaim } from "../core/transcript.ts";
import type { StayOptions } from "../engine/runner.ts";
import type { PlannedCheck } from "../verify/explain.ts";
import type { HermesSession } from "../verify/transcripts/index.ts";
import type { Metric } from "./observe/series.ts";
import type { SessionQuery, SessionSummary } from "./sessions.ts";
import type { CleanResult } from "./worktrees/clean.ts";
import type { MergeResult } from "./worktrees/merge.ts";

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
  /** `false` keeps the task off the network, whatever `terminal.network` allows. */
  readonly network?: false;
  readonly maxLoops?: number;
  readonly maxIterations?: number;
  /** Paths, URLs or `data:` URLs. */
  readonly images?: readonly string[];
  /** Names of SKILL.md folders in the project or the home. */
  readonly skills?: readonly string[];
  /** A JSON Schema that the answer must match. */
  readonly outputSchema?: Json;
  /** Works in a git worktree and branch of its own. */
  readonly worktree?: boolean;
  /** Names the task's branch. Without `remote`, it implies `worktree`. */
  readonly branch?: string;
  /** The URL of a git repository. The task works in a clone, on any machine, and its work is pushed as a branch. */
  readonly remote?: string;
  /** In a cluster, only a runner that has all of these takes the task. */
  readonly labels?: readonly string[];
  /** Further paths that the agent may not read. */
  readonly hide?: readonly string[];
  /** Ids of tasks that must pass first. If one does not, this one fails without starting. */
  readonly after?: readonly string[];
  readonly timeoutSeconds?: number;
  /** For the whole tree. */
  readonly budget?: Budget;
  /** Someone is there: `clarify` is offered, and children run in the background by default. */
  readonly interactive?: boolean;
  /** Holds the task to `delegation.oneshot_max_children`. */
  readonly oneshot?: boolean;
  /**
   * A model or a remote caller wrote the brief. Without the terminal toolset its bullets get no command run, and tools
   * that speak for the user are offered only if `toolsets` names them.
   */
  readonly untrusted?: boolean;
  /** The name of an outside worker, in place of the built-in agent. */
  readonly worker?: string;
  /** Added to the agent's system prompt, for the whole session. */
  readonly instructions?: string;
  /** Earlier turns of a conversation that the caller keeps. */
  readonly history?: readonly { readonly role: "user" | "assistant"; readonly text: string }[];
  /** Who is asking, for the record. */
  readonly caller?: string;
  /** Gets a signed POST when the task ends, from a running `depute serve` that allows its host. */
  readonly callbackUrl?: string;
  /** The same key gives the same task. */
  readonly key?: string;
  /** Tells a retry under `key` from other work, which is refused. Default: the brief does. */
  readonly digest?: string;
  /** Runs the task in a process that outlives this one. In a cluster it is only queued, for a worker. */
  readonly detach?: boolean;
  /** The way it came in, for the record. Default: `library`. */
  readonly door?: string;
}

/**
 * What a follow-up does not say stays as it was, but for its images, schema and limits of time and money. `sandbox` and
 * `network` can only narrow a session's rights. An `untrusted` follow-up keeps none that a new task would be denied.
 */
export type RespondOptions = Omit<
  SubmitOptions,
  "goal" | "file" | "cwd" | "worktree" | "branch" | "hide" | "after" | "writable"
>;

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
  /** Its key was already taken by this same work, so nothing new was started. */
  readonly replayed: boolean;
  /** An orphan comes with what it has said and changed so far. With `partial`, so does a task that is still running. */
  status(options?: { readonly partial?: boolean }): Promise<Task>;
  /** What was asked, hidden checks included. */
  brief(): Promise<Brief>;
  /** From the start, then live, to the end. It only watches: an orphan stays an orphan. */
  events(options?: EventOptions): AsyncIterable<TreeEvent>;
  /** Waits for the end, and takes the task over if its runner dies. A failed task is a value; `signal` ends only the wait. */
  result(options?: { readonly signal?: AbortSignal }): Promise<Task>;
  /** The answer's text as the model writes it, while the task runs in this process. Returns the way to stop listening. */
  onText(listener: (text: string) => void): () => void;
  /** Tells the running task something, before its next request. Rejects with `conflict` once it has ended. */
  steer(message: string): Promise<void>;
  /** Starts a new task in the same session. Rejects with `conflict` while one is running there. */
  respond(message: string, options?: RespondOptions): Promise<TaskHandle>;
  /** Resolves once the whole tree has stopped. */
  stop(): Promise<Task>;
  /** What it has changed, as a unified diff. */
  diff(): Promise<string>;
  /** Merges its worktree's branch, if its checks pass on the merged result. */
  merge(): Promise<MergeResult>;
}

export interface ListOptions extends Omit<TaskQuery, "children" | "limit"> {
  /** Adds children. */
  readonly all?: boolean;
  /** Default: 50. */
  readonly limit?: number;
}

export interface DecomposeOptions {
  /** The path of a transcript, in any format that depute reads. */
  readonly transcript?: string;
  readonly transcriptText?: string;
  readonly sessionId?: string;
  /** The path of the brief. */
  readonly brief?: string;
  /** The brief's text. */
  readonly goal?: string;
}

/** Work that was done elsewhere. */
export interface VerifyOptions extends Omit<DecomposeOptions, "sessionId"> {
  readonly acceptance?: readonly string[];
  /** Its folder. Without one, the transcript is all the evidence. */
  readonly cwd?: string;
  /** The commit that it started from. */
  readonly base?: string;
  readonly sandbox?: boolean;
}

export interface Verification extends Report {
  /** Of the work and of its judge. `null` when none is recorded. */
  readonly cost: Cost | null;
  /** The text that the worker was given. */
  readonly brief: string;
  readonly expensive_tools: readonly string[];
  /** What the evidence lacks. */
  readonly caveats: readonly string[];
}

export interface Plan {
  readonly title: string;
  readonly checks: readonly PlannedCheck[];
}

export type { Change, Mark };

export interface RunnerStatus {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  /** `false` once it has died or frozen. */
  readonly alive: boolean;
  /** The tasks in its slots. */
  readonly running: number;
}

/** Times are in epoch milliseconds. */
export interface TreeNode {
  readonly task_id: string;
  /** 0 for the task that was asked for. */
  readonly depth: number;
  readonly title: string;
  readonly status: TaskStatus;
  readonly confidence: Confidence | null;
  readonly created: number;
  readonly started: number | null;
  readonly ended: number | null;
  readonly marks: readonly Mark[];
}

export interface DaySpend extends ModelSpend {
  /** In UTC, as 2027-01-31. */
  readonly day: string;
}

/** A task that will get no further without a person. */
export interface Concern {
  readonly kind: "escalated" | "unsure" | "orphaned";
  readonly title: string;
  readonly why: string;
  readonly task_id: string;
  readonly at: string;
}

export interface Depute {
  /** Resolves once the task is on disk. Bad input rejects with a `DeputeError`, and nothing is started. */
  submit(options: SubmitOptions): Promise<TaskHandle>;
  /** `id` may be a unique prefix, or a session's id for its latest task. An unknown one rejects. */
  task(id: string): Promise<TaskHandle>;
  /** Newest first. */
  list(options?: ListOptions): Promise<Task[]>;
  /** Goes on with an orphaned task, or one that ended early. A completed task is returned as it is. */
  resume(id: string): Promise<TaskHandle>;
  /** Takes over every orphan that this process has the tools and a key for. */
  resume(): Promise<TaskHandle[]>;
  /** Checks an ended task again, or grades work that any agent did. */
  verify(work: string | VerifyOptions): Promise<Verification>;
  /** A transcript's claims. */
  decompose(options: DecomposeOptions): Promise<AtomicClaim[]>;
  /** How each bullet would be checked. Starts nothing, and needs no model. */
  plan(options: SubmitOptions): Promise<Plan>;
  /** Newest first. */
  sessions(options?: SessionQuery): Promise<SessionSummary[]>;
  /** The session and then its children's, in Hermes's shape. */
  exportSession(id: string): Promise<HermesSession[]>;
  /** What every task in the journal has cost. */
  cost(): Promise<Cost>;
  /** Removes the worktrees whose work is merged. */
  clean(): Promise<CleanResult>;
  /** How many tasks are waiting for a slot. */
  backlog(): Promise<number>;
  /** What the journal holds, and what this process has done since it opened. */
  metrics(): Promise<Metric[]>;
  /** Tells of each change to any task, in this process or another. Returns the way to stop listening. */
  changes(listener: (change: Change) => void): () => void;
  /** The processes that hold tasks, or wait for some. */
  runners(): Promise<RunnerStatus[]>;
  /** A task and then its descendants, depth first. */
  tree(id: string): Promise<TreeNode[]>;
  /** One page of a task's journal: the events past the `seq` in `after`. */
  journal(id: string, page: { readonly after: number; readonly limit: number }): Promise<JournalEvent[]>;
  /** By UTC day and model, oldest first, up to today. A task counts on the day that it was created. Default: 30 days. */
  spend(options?: { readonly days?: number }): Promise<DaySpend[]>;
  /** The latest tasks that need a person, most urgent first. One that has had a follow-up no longer does. */
  attention(): Promise<Concern[]>;
  /** Small documents kept beside the journal, for doors such as cron and callbacks. */
  readonly records: Records;
  /** The home, its configuration and its environment. */
  readonly settings: Settings;
  /** Replaces every known key in a text. */
  mask(text: string): string;
  /** Until `close`, takes over every orphan that it can run, and the tasks that `detach` hands over. */
  work(options?: StayOptions): Promise<void>;
  /** Runs tasks that `detach` hands over, starting with `id`, and resolves when there are none left. */
  workUntilIdle(id: string): Promise<void>;
  /** Takes over nothing more, and resolves when the running tasks have ended or the time is up. */
  drain(ms: number): Promise<void>;
  /** Lets go of unfinished tasks, which `resume` picks up, and leaves nothing that holds the process open. */
  close(): Promise<void>;
}
