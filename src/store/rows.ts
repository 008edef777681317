// How both stores read their rows, in the SQL that they have in common.
import { type ModelCost, sumByModel } from "../core/cost.ts";
import type { JournalEvent } from "../core/events.ts";
import type { ModelSpend, TaskQuery, TaskRow } from "../core/store.ts";

const TIMES = `created_at AS "createdAt", started_at AS "startedAt", ended_at AS "endedAt"`;

export const STATUS = "coalesce(status, CASE WHEN started_at IS NULL THEN 'pending' ELSE 'running' END)";

/** All of a `TaskRow` but its `runnerId`. */
export const TASK_COLUMNS = `id, session_id AS "sessionId", parent_id AS "parentId", root_id AS "rootId", title, cwd,
  door, caller, phase, follows, worktree, stopping, tally, ${TIMES}`;

export const TREE_COLUMNS = `id, parent_id AS "parentId", title, ${STATUS} AS status, confidence, ${TIMES}`;

/** An event's body starts with its type, so its kind is told without parsing it. */
export const MARK_COLUMNS = `tasks.id AS "taskId", at, CASE substr(body, 10, 12)
    WHEN 'task.recover' THEN 'crash' WHEN 'task.resumed' THEN 'resume' WHEN 'steer.receiv' THEN 'steer' ELSE 'correction'
  END AS kind`;

/** Worded as the index `events_marked` is. */
export const IS_MARK = `substr(body, 10, 12) IN ('task.recover', 'task.resumed', 'steer.receiv', 'message.sent')
  AND (substr(body, 10, 12) <> 'message.sent' OR body LIKE '%"cause":"correction"%')`;

export type StoredTask = Omit<TaskRow, "tally" | "worktree"> & { tally: string; worktree: string | null };

export const taskRowOf = (row: StoredTask): TaskRow => ({
  ...row,
  tally: JSON.parse(row.tally),
  worktree: row.worktree && JSON.parse(row.worktree),
});

export interface StoredEvent {
  readonly seq: number;
  readonly at: number;
  readonly body: string;
}

export const eventOf = ({ seq, at, body }: StoredEvent): JournalEvent => Object.assign(JSON.parse(body), { seq, at });

/** The conditions that each database words in its own way. `?` stands for the filter's value. */
export type Dialect = Record<"before" | "worktree" | "text" | "unsettled", string>;

/** What a query asks of a task. Its first parameter is its limit, and a parameter's number follows `sign`. */
export function filtersOf(query: TaskQuery, { unsettled, ...own }: Dialect, sign: "?" | "$") {
  const filters = {
    status: `${STATUS} = ?`,
    confidence: "confidence = ?",
    door: "door = ?",
    caller: "caller = ?",
    ...own,
  };
  const conditions: string[] = [];
  const values: (string | number)[] = [Math.min(query.limit, 2 ** 31 - 1)];
  for (const [name, sql] of Object.entries(filters)) {
    const value = query[name as keyof typeof filters];
    if (value === undefined) continue;
    values.push(value);
    conditions.push(sql.replaceAll("?", () => sign + values.length));
  }
  // Few tasks are unfinished, and an index has them.
  if (query.status === "pending" || query.status === "running") conditions.push(unsettled);
  return { conditions, values };
}

/** By model, whoever provides it. */
export const spendOf = (costs: readonly ModelCost[]): ModelSpend[] =>
  sumByModel(costs.map((cost) => ({ ...cost, provider: "" })))
    .map(({ model, requests, promptTokens, completionTokens, estimatedUsd }) => ({
      model,
      requests,
      tokens: promptTokens + completionTokens,
      usd: estimatedUsd,
    }))
    .sort((a, b) => (a.model < b.model ? -1 : 1));
