import type { Brief } from "./brief.ts";
import type { Cost } from "./cost.ts";
import type { Json, Message } from "./message.ts";
import type { Report } from "./report.ts";
import type { Grants } from "./workspace.ts";

export type TaskStatus = "pending" | "running" | "completed" | "failed" | "interrupted";

export type ExitReason =
  "completed" | "max_iterations" | "timeout" | "stalled" | "budget" | "invalid_output" | "error" | "interrupted";

export const statusOf = (reason: ExitReason): TaskStatus =>
  reason === "completed" || reason === "interrupted" ? reason : "failed";

/** Planned at submission, and made when the task first runs. */
export interface Worktree {
  readonly path: string;
  readonly branch: string;
  /** The root of the checkout that it was made from, and that it merges into. */
  readonly checkout: string;
  /** The commit that it starts from. */
  readonly base: string;
}

export interface Remote {
  readonly url: string;
  /** Where the work is pushed. If it exists the task starts from it, and otherwise from the default branch. */
  readonly branch: string;
  /** A child starts from its parent's checkpoint instead. */
  readonly start?: Pick<Checkpoint, "ref" | "head">;
}

/** A worktree, as git objects: the commit checked out, and the trees of its index and of its files. */
export interface TreeState {
  readonly head: string;
  readonly staged: string;
  readonly files: string;
}

/** A state of a task's worktree that its remote holds, and that any machine can rebuild. */
export interface Checkpoint extends TreeState {
  /** The remote's ref that leads to `commit`, which in turn leads to the state and to all earlier ones. */
  readonly ref: string;
  readonly commit: string;
  /** The commit that the session started from. */
  readonly base: string;
  /** Names the worktree that the work goes on in. It changes with each rebuilding. */
  readonly copy: string;
  /** The commit last pushed to the task's branch. */
  readonly published?: string;
  /** What the worktree held besides, such as ignored files, which a rebuilt one may lack. */
  readonly left?: readonly string[];
}

/** For a whole tree. 0 or absent is no limit. */
export interface Budget {
  readonly tokens?: number;
  readonly usd?: number;
}

export interface Skill {
  readonly name: string;
  /** Its folder, where the files that it mentions lie. */
  readonly path: string;
  readonly text: string;
}

export const skillPrompt = ({ name, path, text }: Skill): string =>
  `# Skill: ${name} (its files are in ${path})\n${text}`;

/** All that a runner needs to carry a task out, frozen at submission. It holds no credential. */
export interface TaskSpec {
  readonly brief: Brief;
  /** The way it came in: `cli`, `library`, or `delegation` for a child. */
  readonly door: string;
  readonly grants: Grants;
  /** The names of the tools that the agent has. */
  readonly tools: readonly string[];
  /** A name from `models`, or the provider's name for a model. Absent for the default model. */
  readonly model?: string;
  /** 0 for a top-level task. */
  readonly depth: number;
  readonly maxIterations: number;
  readonly maxLoops: number;
  /** The name of the outside worker that does it. Absent for the built-in agent. */
  readonly worker?: string;
  /** Added to the agent's system prompt. */
  readonly instructions?: string;
  /** What a client says was said before. */
  readonly history?: readonly Message[];
  /** The name of the key that it came in with. */
  readonly caller?: string;
  readonly callbackUrl?: string;
  /** Of the request that carried its key. */
  readonly digest?: string;
  /** `data:` or `https:` URLs. */
  readonly images?: readonly string[];
  readonly skills?: readonly Skill[];
  readonly outputSchema?: Json;
  readonly worktree?: Worktree;
  /** The machine whose folder it works in. Absent for a task that any machine can run: one with a `remote`. */
  readonly host?: string;
  /** In a cluster, only a runner that has all of these takes it. Sorted. */
  readonly labels?: readonly string[];
  /** It works in a clone, wherever it runs, and its work travels as commits on a branch. */
  readonly remote?: Remote;
  /** It starts only once these tasks have passed. */
  readonly after?: readonly string[];
  /** The task before it in its session. */
  readonly follows?: string;
  /** Someone is there to answer, and children run in the background unless told otherwise. */
  readonly interactive?: boolean;
  readonly timeoutMs?: number;
  readonly idleTimeoutMs?: number;
  /** A child's is its root's, which they share. */
  readonly budget?: Budget;
  /** The most children that it may start in all. */
  readonly maxChildren?: number;
  /** The folder where its transcript is written as it runs, to a file named for its id. */
  readonly transcriptFolder?: string;
  /** Whoever wrote its bullets has no terminal, and may not get a command run through them. */
  readonly checksRunNothing?: boolean;
  /** It has the unmet bullets of the task that it follows, and so is judged from where that one began. */
  readonly keepsBaseline?: boolean;
  /** An only child whose parent does nothing until it ends, so every change in the folder is its own. */
  readonly ownsFolder?: boolean;
}

export const liveTranscriptOf = (id: string, { transcriptFolder }: TaskSpec): string | null =>
  transcriptFolder ? `${transcriptFolder}/${id}.log` : null;

/** Why a worker stopped working. */
export interface Ending {
  readonly reason: ExitReason;
  readonly error?: string;
  /** The answer is incomplete. */
  readonly truncated?: boolean;
}

export interface Outcome {
  readonly exit_reason: ExitReason;
  readonly truncated: boolean;
  /** The final answer, or the partial one. */
  readonly result: string;
  /** The parsed answer, when a schema was given. */
  readonly output: Json;
  readonly error: string | null;
  readonly files_changed: readonly string[];
  /** `null` when there were no acceptance bullets. */
  readonly report: Report | null;
}

/** Completed, and verified if there was anything to verify. */
export const hasPassed = ({
  exit_reason,
  report,
}: {
  exit_reason: ExitReason | null;
  report: Report | null;
}): boolean =>
  exit_reason === "completed" && (!report || report.confidence === "PERFECT" || report.confidence === "VERIFIED");

/** A task's cost over its whole tree, with the fields of the bridge's TaskCostSnapshot. */
export interface TaskCost extends Cost {
  readonly taskId: string;
  readonly hermesSessionId: string;
  readonly loopIndex: number;
  readonly provider: string | null;
  readonly model: string | null;
  readonly expensiveToolsUsed: readonly string[];
  readonly costSource: "estimated" | "none";
  readonly billingProvider: string | null;
  readonly billingMode: string | null;
  readonly pricingVersion: string | null;
  readonly source: "journal";
  readonly capturedAt: string;
}

/** A task as every door shows it. Times are ISO 8601. */
export interface Task extends Omit<Outcome, "exit_reason" | "result"> {
  readonly task_id: string;
  readonly session_id: string;
  readonly parent_task_id: string | null;
  readonly children: readonly string[];
  /** The task before it in its session. */
  readonly follows_task_id: string | null;
  readonly title: string;
  readonly cwd: string;
  readonly door: string;
  readonly caller: string | null;
  readonly status: TaskStatus;
  /** It has not ended, and no live runner has it. `resume` or `wait` takes it over. */
  readonly orphaned: boolean;
  readonly exit_reason: ExitReason | null;
  readonly result: string | null;
  readonly worktree: Pick<Worktree, "path" | "branch"> | null;
  /** Corrections sent. */
  readonly loops: number;
  readonly cost: TaskCost;
  readonly created_at: string;
  readonly started_at: string | null;
  readonly ended_at: string | null;
}
