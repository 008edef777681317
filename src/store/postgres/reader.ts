import type { ModelCost } from "../../core/cost.ts";
import type { JournalEvent } from "../../core/events.ts";
import {
  type Mark,
  type ModelSpend,
  QUEUE,
  type RunnerInfo,
  type TaskCount,
  type TaskQuery,
  type TaskRow,
  type TreeRow,
} from "../../core/store.ts";
import type { Outcome, TaskSpec } from "../../core/task.ts";
import {
  type Dialect,
  eventOf,
  filtersOf,
  IS_MARK,
  MARK_COLUMNS,
  STATUS,
  type StoredEvent,
  type StoredTask,
  spendOf,
  TASK_COLUMNS,
  TREE_COLUMNS,
  taskRowOf,
} from "../rows.ts";
import type { Database, Sql } from "./database.ts";

/** The tasks below any of `$1`. */
export const DESCENDANTS = `n = ANY(ARRAY(WITH RECURSIVE below (n, id) AS (
  SELECT n, id FROM depute.tasks WHERE parent_id = ANY($1)
  UNION ALL SELECT tasks.n, tasks.id FROM depute.tasks JOIN below ON tasks.parent_id = below.id
) SELECT n FROM below))`;

/** Of a row of `runners`. Nobody could renew while the server was down, so that time does not count. */
export const EXPIRED =
  "depute.now_ms() > lease_ms + greatest(renewed_at, extract(epoch FROM pg_postmaster_start_time()) * 1000)";

const IN_TREE = `(id = ANY($1) OR ${DESCENDANTS})`;

const DIALECT: Dialect = {
  before: "n < (SELECT n FROM depute.tasks WHERE id = ?)",
  worktree: "worktree IS NOT NULL AND worktree::json ->> 'path' = ?",
  text: "(strpos(lower(title), lower(?)) > 0 OR starts_with(id, ?))",
  unsettled: "ended_at IS NULL",
};

export async function rowsWhere(sql: Sql, condition: string, ...values: unknown[]): Promise<TaskRow[]> {
  const runner = `CASE WHEN ended_at IS NULL THEN coalesce(runner_id, '${QUEUE}') END`;
  const query = `SELECT ${TASK_COLUMNS}, ${runner} AS "runnerId" FROM depute.tasks WHERE ${condition}`;
  return (await sql.all<StoredTask>(query, ...values)).map(taskRowOf);
}

export async function eventsAfter(sql: Sql, id: string, seq: number, limit?: number): Promise<JournalEvent[]> {
  const query = `SELECT seq, at, body FROM depute.events
    WHERE task = (SELECT n FROM depute.tasks WHERE id = $1) AND seq > $2 ORDER BY seq LIMIT $3`;
  return (await sql.all<StoredEvent>(query, id, seq, limit ?? null)).map(eventOf);
}

export async function specOf(sql: Sql, id: string): Promise<TaskSpec> {
  const query = "SELECT body FROM depute.tasks JOIN depute.events ON task = tasks.n AND events.seq = 1 WHERE id = $1";
  const [row] = await sql.all<{ body: string }>(query, id);
  if (!row) throw new Error(`Task ${id} has no journal.`);
  return JSON.parse(row.body).spec;
}

export async function countQueued(sql: Sql): Promise<number> {
  return (await sql.all<{ n: number }>("SELECT count(*) AS n FROM depute.tasks WHERE phase = 'queued'"))[0]?.n ?? 0;
}

/** The half of the store that only reads. */
export class PostgresReader {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  async task(id: string): Promise<TaskRow | undefined> {
    return (await rowsWhere(this.db, "id = $1", id))[0];
  }

  async idsLike(prefix: string, limit: number): Promise<string[]> {
    const sql = "SELECT id FROM depute.tasks WHERE id >= $1 AND id < $1 || '~' ORDER BY id LIMIT $2";
    return (await this.db.all<{ id: string }>(sql, prefix, limit)).map(({ id }) => id);
  }

  list(query: TaskQuery): Promise<TaskRow[]> {
    const { conditions, values } = filtersOf(query, DIALECT, "$");
    const where = [...conditions, query.children ? "TRUE" : "parent_id IS NULL"].join(" AND ");
    return rowsWhere(this.db, `${where} ORDER BY n DESC LIMIT $1`, ...values);
  }

  session(sessionId: string): Promise<TaskRow[]> {
    return rowsWhere(this.db, "session_id = $1 ORDER BY n", sessionId);
  }

  descendants(id: string): Promise<TaskRow[]> {
    return rowsWhere(this.db, `${DESCENDANTS} ORDER BY n`, [id]);
  }

  spec(id: string): Promise<TaskSpec> {
    return specOf(this.db, id);
  }

  async outcome(id: string): Promise<Outcome | undefined> {
    const sql = `SELECT body FROM depute.tasks JOIN depute.events ON task = tasks.n AND events.seq = tasks.seq
      WHERE id = $1 AND phase = 'settled'`;
    const [row] = await this.db.all<{ body: string }>(sql, id);
    return row && JSON.parse(row.body).outcome;
  }

  events(id: string, afterSeq: number, limit?: number): Promise<JournalEvent[]> {
    return eventsAfter(this.db, id, afterSeq, limit);
  }

  tree(id: string): Promise<TreeRow[]> {
    return this.db.all<TreeRow>(`SELECT ${TREE_COLUMNS} FROM depute.tasks WHERE ${IN_TREE} ORDER BY n`, [id]);
  }

  marks(id: string): Promise<(Mark & { taskId: string })[]> {
    const sql = `SELECT ${MARK_COLUMNS} FROM (SELECT n, id FROM depute.tasks WHERE ${IN_TREE}) AS tasks
      JOIN depute.events ON task = tasks.n WHERE ${IS_MARK} ORDER BY tasks.n, events.seq`;
    return this.db.all<Mark & { taskId: string }>(sql, [id]);
  }

  unverified(limit: number): Promise<TaskRow[]> {
    const where = `confidence IN ('PARTIAL', 'FEEDBACK', 'FAILED') AND parent_id IS NULL
      AND NOT EXISTS (SELECT 1 FROM depute.tasks AS later WHERE later.session_id = tasks.session_id AND later.n > tasks.n)
      ORDER BY n DESC LIMIT $1`;
    return rowsWhere(this.db, where, limit);
  }

  async spend(from: number, until: number): Promise<ModelSpend[]> {
    return spendOf(await this.#costsOf(from, until));
  }

  load(): Promise<{ runnerId: string; running: number }[]> {
    const sql = `SELECT runner_id AS "runnerId", count(*) AS running FROM depute.tasks
      WHERE ended_at IS NULL AND runner_id IS NOT NULL AND phase = 'leased' GROUP BY runner_id`;
    return this.db.all<{ runnerId: string; running: number }>(sql);
  }

  backlog(): Promise<number> {
    return countQueued(this.db);
  }

  costs(): Promise<ModelCost[]> {
    return this.#costsOf(0, Number.MAX_SAFE_INTEGER);
  }

  #costsOf(from: number, until: number): Promise<ModelCost[]> {
    const sql = `SELECT model, provider, sum(requests) AS requests, sum("promptTokens") AS "promptTokens",
        sum("completionTokens") AS "completionTokens",
        CASE WHEN count("estimatedUsd") = count(*) THEN sum("estimatedUsd") END AS "estimatedUsd",
        sum("unmeteredRequests") AS "unmeteredRequests"
      FROM depute.tasks, json_to_recordset(tally::json -> 'costs') AS cost (model text, provider text, requests float8,
        "promptTokens" float8, "completionTokens" float8, "estimatedUsd" float8, "unmeteredRequests" float8)
      WHERE created_at >= $1 AND created_at < $2 GROUP BY model, provider ORDER BY min(n), model`;
    return this.db.all<ModelCost>(sql, from, until);
  }

  counts(): Promise<TaskCount[]> {
    const sql = `SELECT ${STATUS} AS status, door, confidence, count(*) AS count FROM depute.tasks GROUP BY 1, 2, 3`;
    return this.db.all<TaskCount>(sql);
  }

  /** The queue holds whatever no runner does. What `resume` wants are the trees that were begun, and that nobody is running. */
  orphans(): Promise<TaskRow[]> {
    const topmost = `SELECT min(n) FROM depute.tasks WHERE ended_at IS NULL
      GROUP BY root_id HAVING max(epoch) > 0 AND count(runner_id) = 0`;
    return rowsWhere(this.db, `n IN (${topmost}) ORDER BY n`);
  }

  /** The server looks after its own files, so this looks for journals with events missing. */
  async damage(): Promise<string[]> {
    const sql =
      "SELECT id FROM depute.tasks WHERE seq <> (SELECT count(*) FROM depute.events WHERE task = tasks.n) LIMIT 5";
    return (await this.db.all<{ id: string }>(sql)).map(({ id }) => `The journal of task ${id} lacks events.`);
  }

  runners(): Promise<(RunnerInfo & { expired: boolean })[]> {
    return this.db.all(`SELECT id, process, offer, lease_ms AS "leaseMs", ${EXPIRED} AS expired FROM depute.runners`);
  }
}
