import { existsSync } from "node:fs";
import { DeputeError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { connectToPostgres, connectToSqlite, type Sql, type Value } from "./connection.ts";
import { journalOf, openStore } from "./open.ts";

export interface CopyRequest {
  readonly home: string;
  readonly url: string;
  /** This machine's name in the cluster. */
  readonly host: string;
  /** Whether a runner's process exists. `undefined` if that cannot be told from here. */
  isAlive(process: string): boolean | undefined;
}

const TABLES = ["tasks", "events", "budgets", "holds", "waits", "records"] as const;
type Table = (typeof TABLES)[number];
type Row = Record<string, Value>;

/** The rows copied from each table, and how many of the tasks are unfinished. */
export type CopyResult = Record<Table | "unfinished", number>;

const ROWS_AT_ONCE = 500;
/** A record may be a piece of an image. */
const RECORDS_AT_ONCE = 50;
/** Of the runner that enlists only to leave again. */
const PASSING_LEASE_MS = 10_000;

/** A scheduler's heartbeat is about a process, and not about the work. */
const rowsOf = (table: Table) => `${table} WHERE ${table === "records" ? "kind != 'cron-scheduler'" : "TRUE"}`;

/** Copies a home's SQLite journal into an empty PostgreSQL store, whole or not at all. */
export async function copyStore({ home, url, host, isAlive }: CopyRequest): Promise<CopyResult> {
  const path = journalOf(home);
  if (!existsSync(path)) {
    throw new DeputeError("invalid_input", `There is no ${path} to copy. Check the profile, or just set store.url.`);
  }
  const opened: { close(): Promise<void> }[] = [];
  const held = <Each extends (typeof opened)[number]>(each: Each) => {
    opened.push(each);
    return each;
  };
  try {
    const store = held(await openStore({ home, config: { store: { url } } }, host));
    const [source, target] = [held(await connectToSqlite(path)), held(await connectToPostgres(url))];
    // The source's lock keeps a runner from starting meanwhile. Nothing is written under it.
    const result = await source.exclusively(async () => {
      await requireNoRunner(source, isAlive);
      const expected = await countRows(source);
      return target.exclusively(() => transfer(source, target, expected));
    });
    // Any runner's first beat queues the copied tasks, so a failure here loses nothing.
    const runner = { id: newId(), process: "store copy", offer: null, leaseMs: PASSING_LEASE_MS };
    await store
      .renew(runner)
      .then(() => store.retire(runner.id, "closed"))
      .catch(() => {});
    return result;
  } finally {
    await Promise.all(opened.map((each) => each.close()));
  }
}

async function requireNoRunner(source: Sql, isAlive: CopyRequest["isAlive"]): Promise<void> {
  const runners = await source.all<{ process: string; until: number }>(
    "SELECT process, renewed_at + lease_ms AS until FROM runners",
  );
  // A frozen process has lost its lease, but would go on with the old journal when it thawed.
  if (!runners.some(({ process, until }) => isAlive(process) ?? until > Date.now())) return;
  const next = "Stop every depute serve, worker and run of this profile, then copy again.";
  throw new DeputeError("conflict", `A runner is still using the journal. ${next}`);
}

async function countRows(sql: Sql): Promise<CopyResult> {
  const counts = TABLES.map((table) => `(SELECT count(*) FROM ${rowsOf(table)}) AS ${table}`);
  const [row] = await sql.all(`SELECT ${counts}, (SELECT count(*) FROM tasks WHERE ended_at IS NULL) AS unfinished`);
  return row as CopyResult;
}

async function transfer(source: Sql, target: Sql, expected: CopyResult): Promise<CopyResult> {
  if (Object.values(await countRows(target)).some((count) => count > 0)) {
    const message = "The database already holds tasks or schedules, so nothing was copied. Copy to an empty one.";
    throw new DeputeError("conflict", message);
  }
  for (const table of ["tasks", "events"] as const) {
    for await (const page of pagesOf(source, table, ROWS_AT_ONCE)) await insert(target, table, page);
    await target.all(`SELECT setval(pg_get_serial_sequence('${table}', 'n'), max(n)) FROM ${table}`);
  }
  for await (const page of pagesOf(source, "records", RECORDS_AT_ONCE)) await insert(target, "records", page);
  for (const table of ["budgets", "holds", "waits"] as const) {
    const rows = await source.all<Row>(`SELECT * FROM ${table}`);
    while (rows.length > 0) await insert(target, table, rows.splice(-ROWS_AT_ONCE));
  }
  // Parked tasks too: their timers ended with their runner.
  await target.all("UPDATE tasks SET phase = 'queued', runner_id = NULL WHERE ended_at IS NULL");

  const copied = await countRows(target);
  const short = TABLES.find((table) => copied[table] !== expected[table]);
  if (!short) return copied;
  const problem = `${copied[short]} of ${expected[short]} ${short} arrived, so the copy was undone.`;
  throw new DeputeError("store_failed", `${problem} Run \`depute doctor\` without store.url to check the journal.`);
}

async function* pagesOf(source: Sql, table: Table, size: number): AsyncGenerator<Row[]> {
  const sql = `SELECT rowid AS place, * FROM ${rowsOf(table)} AND rowid > $1 ORDER BY rowid LIMIT ${size}`;
  for (let after = 0; ; ) {
    const page = await source.all<Row & { place: number }>(sql, after);
    const last = page.at(-1);
    if (!last) return;
    yield page.map(({ place: _, ...row }) => row);
    after = last.place;
  }
}

async function insert(target: Sql, table: Table, rows: readonly Row[]): Promise<void> {
  const columns = Object.keys(rows[0] ?? {});
  const tuples = rows.map((_, row) => `(${columns.map((_, column) => `$${row * columns.length + column + 1}`)})`);
  // PostgreSQL's text cannot hold NUL, which a title may. Bodies are JSON, which escapes it.
  const values = rows
    .flatMap(Object.values)
    .map((one) => (typeof one === "string" ? one.replaceAll("\0", "\uFFFD") : one));
  await target.all(`INSERT INTO ${table} (${columns}) VALUES ${tuples}`, ...values);
}
