// What the dashboard's API sends. The page imports these types, and nothing else of the server.
import type { Brief } from "../../core/brief.ts";
import type { JournalEvent } from "../../core/events.ts";
import type { Confidence } from "../../core/report.ts";
import type { Task } from "../../core/task.ts";
import type { DaySpend, RunnerStatus, TreeNode } from "../../library/api.ts";

export type { Plan } from "../../library/api.ts";
export type { MergeResult } from "../../library/worktrees/merge.ts";
export type { JournalEvent, Task };

export type TaskSummary = Pick<
  Task,
  | "task_id"
  | "title"
  | "door"
  | "status"
  | "exit_reason"
  | "orphaned"
  | "loops"
  | "created_at"
  | "started_at"
  | "ended_at"
> & {
  readonly confidence: Confidence | null;
  readonly escalated: boolean;
  /** One line. */
  readonly error: string | null;
  readonly children: number;
  readonly tokens: number;
  readonly usd: number | null;
};

/** GET /api/tasks?status&confidence&door&text&before&limit */
export interface TaskPage {
  readonly tasks: readonly TaskSummary[];
  /** The `before` of the next page. */
  readonly next: string | null;
}

/** GET /api/attention: what needs a person, most urgent first. */
export interface Attention {
  readonly items: readonly {
    readonly kind: "escalated" | "unsure" | "orphaned" | "overdue" | "failed_schedule";
    readonly title: string;
    readonly why: string;
    readonly task_id: string | null;
    readonly at: string | null;
  }[];
}

/** GET /api/tasks/ID. Also the reply to POST /api/tasks, and to POST /api/tasks/ID/{steer,stop,respond,resume}. */
export interface TaskDetail {
  readonly task: Task;
  readonly brief: Brief;
}

/** GET /api/tasks/ID/tree: the task, then its descendants, depth first. Times are in epoch milliseconds. */
export interface Tree {
  readonly now: number;
  readonly nodes: readonly TreeNode[];
}

/** GET /api/tasks/ID/events?after=SEQ. Images are left out. */
export interface EventPage {
  readonly events: readonly JournalEvent[];
  readonly more: boolean;
}

/** GET /api/tasks/ID/diff */
export interface Diff {
  readonly diff: string;
}

/** The body of POST /api/plan and POST /api/tasks. Steer and respond take `{ message }`. */
export interface NewBrief {
  readonly goal: string;
  readonly acceptance?: readonly string[];
  readonly worktree?: boolean;
}

/** GET /api/schedules */
export interface Schedules {
  readonly scheduler_running: boolean;
  readonly jobs: readonly {
    readonly job_id: string;
    readonly name: string;
    readonly schedule: string;
    readonly timezone: string;
    readonly paused: boolean;
    readonly next_run_at: string | null;
    /** Newest first. */
    readonly runs: readonly {
      readonly at: string;
      readonly status: string;
      readonly why: string | null;
      readonly task_id: string | null;
    }[];
  }[];
}

/** GET /api/vault. `path` is `null` when none is configured. */
export interface Vault {
  readonly path: string | null;
  readonly briefs: readonly {
    readonly name: string;
    readonly title: string;
    readonly state: string;
    readonly overdue: boolean;
    readonly task_id: string | null;
    readonly confidence: string | null;
  }[];
}

/** GET /api/runners */
export interface Runners {
  readonly backlog: number;
  /** Where this server's tasks work. */
  readonly cwd: string;
  readonly runners: readonly RunnerStatus[];
}

/** GET /api/spend?days=30: one row for each UTC day and model. */
export interface Spend {
  readonly rows: readonly DaySpend[];
}

/** One server-sent event of GET /api/changes. */
export interface Changed {
  /** The tasks that changed, and their roots. */
  readonly ids: readonly string[];
}

/** POST /api/session takes `{ key }` or `{ ticket }`. The token then serves as the bearer key, for /api only. */
export interface Session {
  readonly token: string;
}
