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
import type { Database, Sql } from "./database.ts";

const ROW = `id, session_id AS "sessionId", parent_id AS "parentId", root_id AS "rootId", title, cwd, door, caller,
  phase, follows, worktree, CASE WHEN ended_at IS NULL THEN coalesce(runner_id, '${QUEUE}') END AS "runnerId", stopping,
  tally, created_at AS "createdAt", started_at AS "startedAt", ended_at AS "endedAt"`;

/** The tasks below any of `$1`. */
export const DESCENDANTS = `n = ANY(ARRAY(WITH RECURSIVE below (n, id) AS (
  SELECT n, id FROM depute.tasks WHERE parent_id = ANY($1)
  UNION ALL SELECT tasks.n, tasks.id FROM depute.tasks JOIN below ON tasks.parent_id = below.id
) SELECT n FROM below))`;

/** Of a row of `runners`. Nobody could renew while the server was down, so that time does not count. */
export const EXPIRED =
  "depute.now_ms() > lease_ms + greatest(renewed_at, extract(epoch FROM pg_postmaster_start_time()) * 1000)";

const IN_TREE = `(id = ANY($1) OR ${DESCENDANTS})`;

const UNSETTLED = "ended_at IS NULL";

const STATUS = "coalesce(status, CASE WHEN started_at IS NULL THEN 'pending' ELSE 'running' END)";

/** An event's body starts with its type, so its kind is told without parsing it. Worded as in `events_marked`. */
const MARKS = `SELECT tasks.id AS "taskId", at, CASE substr(body, 10, 12)
    WHEN 'task.recover' THEN 'crash' WHEN 'task.resumed' THEN 'resume' WHEN 'steer.receiv' THEN 'steer' ELSE 'correction'
  END AS kind
  FROM (SELECT n, id FROM depute.tasks WHERE ${IN_TREE}) AS tasks JOIN depute.events ON task = tasks.n
  WHERE substr(body, 10, 12) IN ('task.recover', 'task.resumed', 'steer.receiv', 'message.sent')
    AND (substr(body, 10, 12) <> 'message.sent' OR body LIKE '%"cause":"correction"%')
  ORDER BY tasks.n, events.seq`;

const FILTERS = {
  before: "n < (SELECT n FROM depute.tasks WHERE id = ?)",
  status: `${STATUS} = ?`,
  worktree: "worktree IS NOT NULL AND worktree::json ->> 'path' = ?",
  confidence: "confidence = ?",
  door: "door = ?",
  caller: "caller = ?",
  text: "(strpos(lower(title), lower(?)) > 0 OR starts_with(id, ?))",
};

export interface EventRow {
  readonly seq: number;
  readonly at: number;
  readonly body: string;
}

export const eventOf = ({ seq, at, body }: EventRow): JournalEvent => Object.assign(JSON.parse(body), { seq, at });

export async function rowsWhere(sql: Sql, condition: string, ...values: unknown[]): Promise<TaskRow[]> {
  const rows = await sql.all<Omit<TaskRow, "tally" | "worktree"> & { tally: string; worktree: string | null }>(
    `SELECT ${ROW} FROM depute.tasks WHERE ${condition}`,
    ...values,
  );
  return rows.map((row) => ({
    ...row,
    tally: JSON.parse(row.tally),
    worktree: row.worktree && JSON.parse(row.worktree),
  }));
}

export async function eventsAfter(sql: Sql, id: string, seq: number, limit?: number): Promise<JournalEvent[]> {
  const query = `SELECT seq, at, body FROM depute.events
    WHERE task = (SELECT n FROM depute.tasks WHERE id = $1) AND seq > $2 ORDER BY seq LIMIT $3`;
  return (await sql.all<EventRow>(query, id, seq, limit ?? null)).map(eventOf);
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

  list({ children, limit, ...filters }: TaskQuery): Promise<TaskRow[]> {
    const given = Object.entries(FILTERS).flatMap(([name, sql]) => {
      const value = filters[name as keyof typeof FILTERS];
      return value === undefined ? [] : [{ sql, value }];
    });
    const conditions = given.map(({ sql }, index) => sql.replaceAll("?", () => `$${index + 2}`));
    // Few tasks are unfinished, and an index has them.
    if (filters.status === "pending" || filters.status === "running") conditions.push(UNSETTLED);
    const where = [children ? "TRUE" : "parent_id IS NULL", ...conditions].join(" AND ");
    const values = given.map(({ value }) => value);
    return rowsWhere(this.db, `${where} ORDER BY n DESC LIMIT $1`, Math.min(limit, 2 ** 31 - 1), ...values);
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
    const sql = `SELECT id, parent_id AS "parentId", title, ${STATUS} AS status, confidence, created_at AS "createdAt",
      started_at AS "startedAt", ended_at AS "endedAt" FROM depute.tasks WHERE ${IN_TREE} ORDER BY n`;
    return this.db.all<TreeRow>(sql, [id]);
  }

  marks(id: string): Promise<(Mark & { taskId: string })[]> {
    return this.db.all<Mark & { taskId: string }>(MARKS, [id]);
  }

  unverified(limit: number): Promise<TaskRow[]> {
    const where = `confidence IN ('PARTIAL', 'FEEDBACK', 'FAILED') AND parent_id IS NULL
      AND NOT EXISTS (SELECT 1 FROM depute.tasks AS later WHERE later.session_id = tasks.session_id AND later.n > tasks.n)
      ORDER BY n DESC LIMIT $1`;
    return rowsWhere(this.db, where, limit);
  }

  spend(from: number, until: number): Promise<ModelSpend[]> {
    const sql = `SELECT model, sum(requests)::float8 AS requests, sum("promptTokens" + "completionTokens") AS tokens,
        CASE WHEN count("estimatedUsd") = count(*) THEN sum("estimatedUsd") END AS usd
      FROM depute.tasks, json_to_recordset(tally::json -> 'costs')
        AS cost (model text, requests int, "promptTokens" float8, "completionTokens" float8, "estimatedUsd" float8)
      WHERE created_at >= $1 AND created_at < $2 GROUP BY model ORDER BY model`;
    return this.db.all<ModelSpend>(sql, from, until);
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
    const sql = `SELECT model, provider, sum(requests) AS requests, sum("promptTokens") AS "promptTokens",
        sum("completionTokens") AS "completionTokens",
        CASE WHEN count("estimatedUsd") = count(*) THEN sum("estimatedUsd") END AS "estimatedUsd",
        sum("unmeteredRequests") AS "unmeteredRequests"
      FROM depute.tasks, json_to_recordset(tally::json -> 'costs') AS cost (model text, provider text, requests float8,
        "promptTokens" float8, "completionTokens" float8, "estimatedUsd" float8, "unmeteredRequests" float8)
      GROUP BY model, provider ORDER BY min(n), model`;
    return this.db.all<ModelCost>(sql);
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
