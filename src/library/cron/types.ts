import type { Confidence } from "../../core/report.ts";
import type { SubmitOptions } from "../api.ts";
import type { Schedule } from "./schedule.ts";

/** Kinds of record. A job is due at its next slot, and a run for as long as something is left to do for it. */
export const JOB = "cron-job";
export const RUN = "cron-run";

/** What each run is submitted with, beside its prompt and folder. */
export type TaskOptions = Pick<
  SubmitOptions,
  | "context"
  | "acceptance"
  | "toolsets"
  | "model"
  | "worker"
  | "skills"
  | "sandbox"
  | "network"
  | "writable"
  | "hide"
  | "worktree"
  | "maxLoops"
  | "maxIterations"
  | "timeoutSeconds"
  | "budget"
  | "untrusted"
>;

/** A job as users see it. Times are ISO 8601. */
export interface Job {
  readonly job_id: string;
  /** The same as `job_id`, under Hermes's name. */
  readonly id: string;
  readonly name: string;
  readonly prompt: string;
  readonly schedule: Schedule;
  readonly timezone: string;
  readonly repeat: { readonly times: number | null; readonly completed: number };
  readonly enabled: boolean;
  readonly state: "scheduled" | "paused" | "completed";
  readonly next_run_at: string | null;
  /** While it is paused, the slot that was next. */
  readonly paused_before?: string;
  readonly last_run_at: string | null;
  readonly last_status: "ok" | "error" | null;
  readonly last_error: string | null;
  readonly last_success_window: string | null;
  readonly failure_streak: number;
  readonly deliver: string;
  readonly workdir: string;
  readonly options: TaskOptions;
  /** The run that is going on. */
  readonly active_run_id: string | null;
  /** How many entries its history has. */
  readonly run_count: number;
  readonly created_at: string;
}

export interface Delivery {
  readonly status: "pending" | "delivered" | "silent" | "failed";
  /** A file, or the name of a messaging target. */
  readonly to: string;
  readonly attempts: number;
  readonly error: string | null;
}

/** One run, or a stretch of slots that were not run. */
export interface Run {
  readonly run_id: string;
  readonly job_id: string;
  readonly trigger: "schedule" | "manual";
  readonly status: "running" | "completed" | "failed" | "skipped";
  readonly scheduled_at: string;
  /** The last slot that it stands for. */
  readonly scheduled_until: string;
  /** How many slots it stands for. `null` for more than are worth counting. */
  readonly slots: number | null;
  readonly window: string;
  /** Why it was skipped. */
  readonly reason: string | null;
  readonly task_id: string | null;
  readonly confidence: Confidence | null;
  readonly error: string | null;
  /** The path of the file that describes the failure. */
  readonly error_report: string | null;
  readonly delivery: Delivery | null;
  readonly started_at: string | null;
  readonly ended_at: string | null;
}

/** An unfinished run keeps a copy of its job, so that it can finish after the job is removed. */
export interface RunEntry {
  readonly run: Run;
  readonly job?: Job;
}

export const iso = (time: number): string => new Date(time).toISOString();
