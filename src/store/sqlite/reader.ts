import { type ModelCost, sumByModel } from "../../core/cost.ts";
import type { JournalEvent } from "../../core/events.ts";
import type { Mark, ModelSpend, RunnerInfo, Tally, TaskCount, TaskQuery, TaskRow, TreeRow } from "../../core/store.ts";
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
import type { Database } from "./database.ts";

/** The tasks below `?1`. */
export const DESCENDANTS = `WITH RECURSIVE below (n, id) AS (
  SELECT n, id FROM tasks WHERE parent_id = ?1
  UNION ALL SELECT tasks.n, tasks.id FROM tasks JOIN below ON tasks.parent_id = below.id
) SELECT n FROM below`;

const IN_TREE = `tasks.n IN (SELECT n FROM tasks WHERE id = ?1 UNION ALL SELECT n FROM (${DESCENDANTS}))`;

/** Longer than any title, and within SQLite's limit on a pattern. */
const LONGEST_SEARCH = 1000;
const SLICE_ROWS = 1000;
const IN_SLICE = "n >= ? AND n < ? AND +created_at >= ? AND +created_at < ?";

const DIALECT: Dialect = {
  before: "n < (SELECT n FROM tasks WHERE id = ?)",
  worktree: "worktree IS NOT NULL AND worktree ->> 'path' = ?",
  text: "(title GLOB '*' || ? || '*' OR id GLOB ? || '*')",
  unsettled: "n IN (SELECT n FROM tasks INDEXED BY tasks_unsettled WHERE ended_at IS NULL)",
};

/** Matches a text in either case. LIKE and lower() know the cases of ASCII letters only. */
const globOf = (text: string) =>
  text.replace(/[*?[]|\p{L}/gu, (one) => {
    const forms = new Set([one, one.toLowerCase(), one.toUpperCase()].filter((form) => [...form].length === 1));
    return `[${[...forms].join("")}]`;
  });

/** The half of the store that only reads. */
export class SqliteReader {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  protected rowsWhere(condition: string, ...values: (string | number)[]): TaskRow[] {
    const sql = `SELECT ${TASK_COLUMNS}, runner_id AS runnerId FROM tasks WHERE ${condition}`;
    return this.db.all<StoredTask>(sql, ...values).map(taskRowOf);
  }

  protected eventsAfter(id: string, seq: number, limit?: number): JournalEvent[] {
    const sql = `SELECT seq, at, body FROM events
      WHERE task = (SELECT n FROM tasks WHERE id = ?) AND seq > ? ORDER BY seq LIMIT ?`;
    return this.db.all<StoredEvent>(sql, id, seq, limit ?? -1).map(eventOf);
  }

  task(id: string): Promise<TaskRow | undefined> {
    return this.db.read(() => this.rowsWhere("id = ?", id)[0]);
  }

  idsLike(prefix: string, limit: number): Promise<string[]> {
    const sql = "SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2";
    return this.db.read(() => this.db.all<{ id: string }>(sql, prefix, limit).map(({ id }) => id));
  }

  list(query: TaskQuery): Promise<TaskRow[]> {
    const text = query.text && globOf(query.text.slice(0, LONGEST_SEARCH));
    const { conditions, values } = filtersOf({ ...query, text }, DIALECT, "?");
    // A filter that few tasks pass reads them all, which takes twice as long through the index of parents.
    const isFiltered = conditions.length > (query.before === undefined ? 0 : 1);
    const isTopLevel = `${isFiltered ? "+" : ""}parent_id IS NULL`;
    const where = [...conditions, query.children ? "TRUE" : isTopLevel].join(" AND ");
    return this.db.read(() => this.rowsWhere(`${where} ORDER BY n DESC LIMIT ?1`, ...values));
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
    const sql = `SELECT ${TREE_COLUMNS} FROM tasks WHERE ${IN_TREE} ORDER BY n`;
    return this.db.read(() => this.db.all<TreeRow>(sql, id));
  }

  marks(id: string): Promise<(Mark & { taskId: string })[]> {
    const sql = `SELECT ${MARK_COLUMNS} FROM tasks CROSS JOIN events ON task = tasks.n
      WHERE ${IN_TREE} AND ${IS_MARK} ORDER BY tasks.n, events.seq`;
    return this.db.read(() => this.db.all<Mark & { taskId: string }>(sql, id));
  }

  unverified(limit: number): Promise<TaskRow[]> {
    // Left to itself, the planner walks every top-level task.
    const latest = `SELECT n FROM tasks INDEXED BY tasks_unverified
      WHERE confidence IN ('PARTIAL', 'FEEDBACK', 'FAILED') AND parent_id IS NULL
      AND NOT EXISTS (SELECT 1 FROM tasks AS later WHERE later.session_id = tasks.session_id AND later.n > tasks.n)
      ORDER BY n DESC LIMIT ?1`;
    return this.db.read(() => this.rowsWhere(`n IN (${latest}) ORDER BY n DESC`, limit));
  }

  async spend(from: number, until: number): Promise<ModelSpend[]> {
    return spendOf(await this.#costsOf(from, until));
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
    return this.#costsOf(0, Number.MAX_SAFE_INTEGER);
  }

  /** JSON.parse reads a tally several times as fast as SQLite's JSON functions take it apart. */
  async #costsOf(from: number, until: number): Promise<ModelCost[]> {
    const sql = `SELECT '[' || coalesce(group_concat(tally), '') || ']' AS tallies FROM tasks WHERE ${IN_SLICE}`;
    let sums: ModelCost[] = [];
    for await (const { tallies } of this.#inSlices<{ tallies: string }>(sql, from, until)) {
      const costs = [...sums];
      for (const tally of JSON.parse(tallies) as Tally[]) costs.push(...tally.costs);
      sums = sumByModel(costs);
    }
    return sums;
  }

  async counts(): Promise<TaskCount[]> {
    const sql = `SELECT ${STATUS} AS status, door, confidence, count(*) AS count FROM tasks
      WHERE ${IN_SLICE} GROUP BY 1, 2, 3`;
    const counts: TaskCount[] = [];
    for await (const row of this.#inSlices<TaskCount>(sql, 0, Number.MAX_SAFE_INTEGER)) counts.push({ ...row });
    return counts;
  }

  /** Queries the tasks created in a time, a slice at a time: SQLite reads on the thread where agents are running. */
  async *#inSlices<Row>(sql: string, from: number, until: number): AsyncGenerator<Row> {
    const span = "SELECT min(n) AS first, max(n) AS last FROM tasks WHERE created_at >= ? AND created_at < ?";
    const found = await this.db.read(() => this.db.get<Record<"first" | "last", number | null>>(span, from, until));
    for (let start = found?.first ?? 1; start <= (found?.last ?? 0); start += SLICE_ROWS) {
      yield* await this.db.read(() => this.db.all<Row>(sql, start, start + SLICE_ROWS, from, until));
      await new Promise(setImmediate);
    }
  }

  orphans(rootIds?: readonly string[], limit = -1): Promise<TaskRow[]> {
    const among = rootIds ? "AND root_id IN (SELECT value FROM json_each(?))" : "";
    const topmost = `SELECT min(n) FROM tasks WHERE runner_id IS NULL AND ended_at IS NULL ${among} GROUP BY root_id`;
    return this.db.read(() =>
      this.rowsWhere(`n IN (${topmost}) ORDER BY n LIMIT ?`, ...(rootIds ? [JSON.stringify(rootIds)] : []), limit),
    );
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
