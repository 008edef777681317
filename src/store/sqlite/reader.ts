import type { ModelCost } from "../../core/cost.ts";
import type { JournalEvent } from "../../core/events.ts";
import type { Mark, ModelSpend, RunnerInfo, TaskQuery, TaskRow, TreeRow } from "../../core/store.ts";
import type { Outcome, TaskSpec } from "../../core/task.ts";
import type { Database } from "./database.ts";

const ROW = `id, session_id AS sessionId, parent_id AS parentId, root_id AS rootId, title, cwd, door, caller, phase, follows, worktree,
  runner_id AS runnerId, stopping, tally, created_at AS createdAt, started_at AS startedAt, ended_at AS endedAt`;

/** The tasks below `?1`. */
export const DESCENDANTS = `WITH RECURSIVE below (n, id) AS (
  SELECT n, id FROM tasks WHERE parent_id = ?1
  UNION ALL SELECT tasks.n, tasks.id FROM tasks JOIN below ON tasks.parent_id = below.id
) SELECT n FROM below`;

const IN_TREE = `tasks.n IN (SELECT n FROM tasks WHERE id = ?1 UNION ALL SELECT n FROM (${DESCENDANTS}))`;

const UNSETTLED = "n IN (SELECT n FROM tasks INDEXED BY tasks_unsettled WHERE ended_at IS NULL)";

const STATUS = "coalesce(status, iif(started_at IS NULL, 'pending', 'running'))";

/** An event's body starts with its type, so its kind is told without parsing it. Worded as in `events_marked`. */
const MARKS = `SELECT tasks.id AS taskId, at, CASE substr(body, 10, 12)
    WHEN 'task.recover' THEN 'crash' WHEN 'task.resumed' THEN 'resume' WHEN 'steer.receiv' THEN 'steer' ELSE 'correction'
  END AS kind
  FROM tasks CROSS JOIN events ON task = tasks.n
  WHERE ${IN_TREE} AND substr(body, 10, 12) IN ('task.recover', 'task.resumed', 'steer.receiv', 'message.sent')
    AND (substr(body, 10, 12) <> 'message.sent' OR body LIKE '%"cause":"correction"%')
  ORDER BY tasks.n, events.seq`;

const FILTERS = {
  before: "n < (SELECT n FROM tasks WHERE id = ?)",
  status: `${STATUS} = ?`,
  worktree: "worktree IS NOT NULL AND worktree ->> 'path' = ?",
  confidence: "confidence = ?",
  door: "door = ?",
  text: "(instr(lower(title), lower(?)) OR instr(id, ?) = 1)",
};

/** The half of the store that only reads. */
export class SqliteReader {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  protected rowsWhere(condition: string, ...values: (string | number)[]): TaskRow[] {
    return this.db
      .all<Omit<TaskRow, "tally" | "worktree"> & { tally: string; worktree: string | null }>(
        `SELECT ${ROW} FROM tasks WHERE ${condition}`,
        ...values,
      )
      .map((row) => ({ ...row, tally: JSON.parse(row.tally), worktree: row.worktree && JSON.parse(row.worktree) }));
  }

  protected eventsAfter(id: string, seq: number, limit?: number): JournalEvent[] {
    const sql = `SELECT seq, at, body FROM events
      WHERE task = (SELECT n FROM tasks WHERE id = ?) AND seq > ? ORDER BY seq LIMIT ?`;
    return this.db
      .all<{ seq: number; at: number; body: string }>(sql, id, seq, limit ?? -1)
      .map(({ seq, at, body }) => Object.assign(JSON.parse(body), { seq, at }));
  }

  task(id: string): Promise<TaskRow | undefined> {
    return this.db.read(() => this.rowsWhere("id = ?", id)[0]);
  }

  idsLike(prefix: string, limit: number): Promise<string[]> {
    const sql = "SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2";
    return this.db.read(() => this.db.all<{ id: string }>(sql, prefix, limit).map(({ id }) => id));
  }

  list({ children, limit, ...filters }: TaskQuery): Promise<TaskRow[]> {
    const given = Object.entries(FILTERS).flatMap(([name, sql]) => {
      const value = filters[name as keyof typeof FILTERS];
      return value === undefined ? [] : [{ sql, value }];
    });
    const conditions = given.map(({ sql }, index) => sql.replaceAll("?", `?${index + 2}`));
    // Few tasks are unfinished, and an index has them.
    if (filters.status === "pending" || filters.status === "running") conditions.push(UNSETTLED);
    const where = [children ? "TRUE" : "parent_id IS NULL", ...conditions].join(" AND ");
    const values = given.map(({ value }) => value);
    return this.db.read(() =>
      this.rowsWhere(`${where} ORDER BY n DESC LIMIT ?1`, Math.min(limit, 2 ** 31 - 1), ...values),
    );
  }

  session(sessionId: string): Promise<TaskRow[]> {
    return this.db.read(() => this.rowsWhere("session_id = ? ORDER BY n", sessionId));
  }

  descendants(id: string): Promise<TaskRow[]> {
    // Most tasks have none, and the recursive query is dear even then.
    const hasAny = () => this.db.get("SELECT 1 FROM tasks WHERE parent_id = ? LIMIT 1", id);
    return this.db.read(() => (hasAny() ? this.rowsWhere(`n IN (${DESCENDANTS}) ORDER BY n`, id) : []));
  }

  async spec(id: string): Promise<TaskSpec> {
    const sql = "SELECT body FROM tasks JOIN events ON task = tasks.n AND events.seq = 1 WHERE id = ?";
    const row = await this.db.read(() => this.db.get<{ body: string }>(sql, id));
    if (!row) throw new Error(`Task ${id} has no journal.`);
    return JSON.parse(row.body).spec;
  }

  async outcome(id: string): Promise<Outcome | undefined> {
    // Nothing is written to a settled task, so its last event is its outcome.
    const sql = `SELECT body FROM tasks JOIN events ON task = tasks.n AND events.seq = tasks.seq
      WHERE id = ? AND phase = 'settled'`;
    const row = await this.db.read(() => this.db.get<{ body: string }>(sql, id));
    return row && JSON.parse(row.body).outcome;
  }

  events(id: string, afterSeq: number, limit?: number): Promise<JournalEvent[]> {
    return this.db.read(() => this.eventsAfter(id, afterSeq, limit));
  }

  tree(id: string): Promise<TreeRow[]> {
    const sql = `SELECT id, parent_id AS parentId, title, ${STATUS} AS status, confidence, created_at AS createdAt,
      started_at AS startedAt, ended_at AS endedAt FROM tasks WHERE ${IN_TREE} ORDER BY n`;
    return this.db.read(() => this.db.all<TreeRow>(sql, id));
  }

  marks(id: string): Promise<(Mark & { taskId: string })[]> {
    return this.db.read(() => this.db.all<Mark & { taskId: string }>(MARKS, id));
  }

  unverified(limit: number): Promise<TaskRow[]> {
    // Left to itself, the planner walks every top-level task.
    const latest = `SELECT n FROM tasks INDEXED BY tasks_unverified
      WHERE confidence IN ('PARTIAL', 'FEEDBACK', 'FAILED') AND parent_id IS NULL
      AND NOT EXISTS (SELECT 1 FROM tasks AS later WHERE later.session_id = tasks.session_id AND later.n > tasks.n)
      ORDER BY n DESC LIMIT ?1`;
    return this.db.read(() => this.rowsWhere(`n IN (${latest}) ORDER BY n DESC`, limit));
  }

  spend(from: number, until: number): Promise<ModelSpend[]> {
    const sql = `SELECT value ->> 'model' AS model, sum(value ->> 'requests') AS requests,
        sum((value ->> 'promptTokens') + (value ->> 'completionTokens')) AS tokens,
        iif(count(value ->> 'estimatedUsd') = count(*), sum(value ->> 'estimatedUsd'), NULL) AS usd
      FROM tasks, jsonb_each(tally, '$.costs') WHERE created_at >= ? AND created_at < ? GROUP BY 1 ORDER BY 1`;
    return this.db.read(() => this.db.all<ModelSpend>(sql, from, until));
  }

  load(): Promise<{ runnerId: string; running: number }[]> {
    const sql = `SELECT runner_id AS runnerId, count(*) AS running FROM tasks
      WHERE ended_at IS NULL AND runner_id IS NOT NULL AND phase = 'leased' GROUP BY runner_id`;
    return this.db.read(() => this.db.all<{ runnerId: string; running: number }>(sql));
  }

  async backlog(): Promise<number> {
    return this.db.read(() => this.countQueued());
  }

  protected countQueued(): number {
    return this.db.get<{ n: number }>("SELECT count(*) AS n FROM tasks WHERE phase = 'queued'")?.n ?? 0;
  }

  costs(): Promise<ModelCost[]> {
    const sql = `SELECT value ->> 'model' AS model, value ->> 'provider' AS provider, sum(value ->> 'requests') AS requests,
        sum(value ->> 'promptTokens') AS promptTokens, sum(value ->> 'completionTokens') AS completionTokens,
        iif(count(value ->> 'estimatedUsd') = count(*), sum(value ->> 'estimatedUsd'), NULL) AS estimatedUsd,
        sum(value ->> 'unmeteredRequests') AS unmeteredRequests
      FROM tasks, jsonb_each(tally, '$.costs') GROUP BY 1, 2 ORDER BY min(n), min(jsonb_each.key)`;
    return this.db.read(() => this.db.all<ModelCost>(sql).map((row) => ({ ...row })));
  }

  orphans(): Promise<TaskRow[]> {
    const topmost = "SELECT min(n) FROM tasks WHERE runner_id IS NULL AND ended_at IS NULL GROUP BY root_id";
    return this.db.read(() => this.rowsWhere(`n IN (${topmost}) ORDER BY n`));
  }

  async damage(): Promise<string[]> {
    const rows = await this.db.read(() => this.db.all<{ integrity_check: string }>("PRAGMA integrity_check(5)"));
    return rows.map((row) => row.integrity_check).filter((line) => line !== "ok");
  }

  async runners(): Promise<(RunnerInfo & { expired: boolean })[]> {
    const sql = "SELECT id, process, offer, lease_ms AS leaseMs, renewed_at AS renewedAt FROM runners";
    const rows = await this.db.read(() => this.db.all<RunnerInfo & { renewedAt: number }>(sql));
    return rows.map(({ renewedAt, ...runner }) => ({ ...runner, expired: Date.now() > renewedAt + runner.leaseMs }));
  }
}
