import type { Json } from "../core/message.ts";
import type { Report } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { TaskContext, Worker } from "../core/worker.ts";

interface Verifier {
  verify(task: TaskContext, signal: AbortSignal): Promise<Report>;
  /** What to tell a worker whose report is FEEDBACK. */
  correctionFor(task: TaskContext, report: Report): Promise<string>;
}

/** Who does what for a task. The engine knows none of them by name. */
export interface Crew {
  readonly worker: Worker;
  readonly verifier: Verifier;
  readonly mask: Mask;
  /** Makes the task's folder ready. Called before every stretch of work. */
  prepare(task: TaskContext): Promise<void>;
  checkOutput(schema: Json, answer: string): Promise<{ output: Json } | { errors: string; repair: string }>;
  /** Ends what the task's agent left running, and saves what it left in a worktree. */
  cleanUp(task: TaskContext): Promise<void>;
}
