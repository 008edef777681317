// The types of what the dashboard's API takes and sends. The page imports these, and nothing else of the server.
import type { Brief } from "../../core/brief.ts";
import type { JournalEvent } from "../../core/events.ts";
import type * as z from "../../core/schema.ts";
import type { Task } from "../../core/task.ts";
import type { TreeNode } from "../../library/api.ts";
import type * as schemas from "./schemas.ts";

export type { Plan } from "../../library/api.ts";
export type { MergeResult } from "../../library/worktrees/merge.ts";
export type { JournalEvent, Task };

export type Attention = z.output<typeof schemas.attention>;
export type Changed = z.output<typeof schemas.changed>;
export type Diff = z.output<typeof schemas.diff>;
export type NewBrief = z.output<typeof schemas.newBrief>;
export type Runners = z.output<typeof schemas.runners>;
export type Schedules = z.output<typeof schemas.schedules>;
export type Spend = z.output<typeof schemas.spend>;
export type TaskPage = z.output<typeof schemas.taskPage>;
export type TaskSummary = TaskPage["tasks"][number];
export type Vault = z.output<typeof schemas.vault>;

/** Also the reply to starting, steering, stopping, resuming or following up a task. */
export interface TaskDetail {
  readonly task: Task;
  readonly brief: Brief;
}

/** The task, then its descendants, depth first. Times are in epoch milliseconds. */
export interface Tree {
  readonly now: number;
  readonly nodes: readonly TreeNode[];
}

/** Images are left out. */
export interface EventPage {
  readonly events: readonly JournalEvent[];
  readonly more: boolean;
}

/** The token serves as the bearer key, for /api only. */
export interface Session {
  readonly token: string;
}
