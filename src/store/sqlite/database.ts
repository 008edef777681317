import { closeSync, mkdirSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { DatabaseSyncInstance, StatementSyncInstance } from "@photostructure/sqlite";
import { DeputeError, hasCode, messageOf } from "../../core/errors.ts";
import { MIGRATIONS } from "./migrations.ts";

type Value = string | number | null;

interface Write {
  readonly work: () => unknown;
  readonly resolve: (value: never) => void;
  readonly reject: (error: unknown) => void;
}

const [BUSY, LOCKED, IO_ERROR, CORRUPT, FULL, PROTOCOL, NOT_A_DATABASE] = [5, 6, 10, 11, 13, 15, 26];
const LOCK_PATIENCE_MS = 60_000;

/** The driver's `all` throws SQLite's words without their code. */
const CODES_BY_MESSAGE = new Map([
  ["database is locked", BUSY],
  ["locking protocol", PROTOCOL],
  ["disk I/O error", IO_ERROR],
  ["database disk image is malformed", CORRUPT],
  ["database or disk is full", FULL],
]);

const sqliteCodeOf = (error: unknown): number =>
  error instanceof Error && "errcode" in error
    ? Number(error.errcode) & 0xff
    : (CODES_BY_MESSAGE.get(messageOf(error)) ?? 0);

/** The one module that knows the driver. It shares a commit among all the writes of an event-loop turn. */
export class Database {
  readonly path: string;
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #writes: Write[] = [];
  #flushing?: Promise<void>;
  #closed = false;
  /** Called after each transaction, with whether it was committed. */
  onTransactionEnd?: (committed: boolean) => void;

  private constructor(path: string) {
    this.path = path;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    createPrivately(path);
    this.#connection = connect(":memory:");
  }

  static async open(path: string): Promise<Database> {
    let database: Database;
    try {
      database = new Database(path);
    } catch (error) {
      throw explain(error, path);
    }
    try {
      // The driver closes a connection only once its statements are collected, which would leave the file open and
      // its locks stale. A file that is attached can be closed at once.
      await database.read(() => database.run("ATTACH ? AS journal", path));
      await database.read(() => database.#prepareFile());
      return database;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  #prepareFile(): void {
    // Where WAL cannot work SQLite keeps its rollback journal, which is slower and just as safe.
    this.#connection.exec(
      "PRAGMA journal.journal_mode = WAL; PRAGMA journal.synchronous = FULL; PRAGMA fullfsync = ON",
    );
    if (this.#format() < MIGRATIONS.length) this.#migrate();
  }

  /** Tables are made in a connection's main file, so this takes its own. With no statements, it closes at once. */
  #migrate(): void {
    const direct = connect(this.path);
    try {
      direct.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN IMMEDIATE");
      // Read again under the lock: another process may have just done this.
      for (const migration of MIGRATIONS.slice(this.#format())) direct.exec(migration);
      direct.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
    } finally {
      direct.close();
    }
  }

  #format(): number {
    const format = this.get<{ user_version: number }>("PRAGMA journal.user_version")?.user_version ?? 0;
    if (format <= MIGRATIONS.length) return format;
    throw new DeputeError("store_failed", `${this.path} was written by a newer depute. Upgrade depute to open it.`);
  }

  #statement(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  /** Returns how many rows it changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#statement(sql).run(...values).changes);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#statement(sql).get(...values);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#statement(sql).all(...values);
  }

  /** Waits out another process's lock on a timer, where SQLite's own wait would stall every stream. */
  async read<Result>(work: () => Result): Promise<Result> {
    for (let waited = 0; ; ) {
      if (this.#closed) throw closedError();
      try {
        return work();
      } catch (error) {
        const locked = [BUSY, LOCKED, PROTOCOL].includes(sqliteCodeOf(error));
        if (!locked || waited > LOCK_PATIENCE_MS) throw explain(error, this.path);
      }
      const pause = 1 + Math.random() * Math.min(50, 2 + waited / 4);
      waited += pause;
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }

  /** `work` may refuse with a DeputeError before it has written. Any other failure undoes the whole group. */
  write<Result>(work: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#writes.push({ work, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  async #flush(): Promise<void> {
    await new Promise(setImmediate);
    while (this.#writes.length > 0) {
      const group = this.#writes;
      this.#writes = [];
      try {
        const replies = await this.read(() => this.#transaction(() => group.map(attempt)));
        for (const reply of replies) reply();
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.#flushing = undefined;
  }

  #transaction<Result>(work: () => Result): Result {
    this.run("BEGIN IMMEDIATE");
    let result: Result;
    try {
      result = work();
      this.run("COMMIT");
    } catch (error) {
      if (this.#connection.isTransaction) this.#connection.exec("ROLLBACK");
      this.onTransactionEnd?.(false);
      throw error;
    }
    this.onTransactionEnd?.(true);
    return result;
  }

  async close(): Promise<void> {
    await this.#flushing;
    if (this.#closed) return;
    this.#closed = true;
    for (const step of ["PRAGMA journal.wal_checkpoint(PASSIVE)", "DETACH journal"]) {
      try {
        this.#connection.exec(step);
      } catch {
        // The disk is full and the log still has it all, or the file never got attached.
      }
    }
    this.#statements.clear();
    this.#connection.close();
  }
}

function connect(path: string): DatabaseSyncInstance {
  // Not `import`, which takes twice as long over the driver's CommonJS parts.
  const driver: typeof import("@photostructure/sqlite") = createRequire(import.meta.url)("@photostructure/sqlite");
  return new driver.DatabaseSync(path);
}

/** Runs one write of a group, and returns what to tell its caller after the commit. */
function attempt({ work, resolve, reject }: Write): () => void {
  try {
    const result = work();
    return () => resolve(result as never);
  } catch (error) {
    if (error instanceof DeputeError) return () => reject(error);
    throw error;
  }
}

/** Only a new file is opened here: closing any descriptor of a database drops the process's locks on it. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
}

const closedError = () => new DeputeError("closed", "This depute is closed. Call openDepute() again.");

function explain(error: unknown, path: string): DeputeError {
  if (error instanceof DeputeError) return error;
  const code = sqliteCodeOf(error);
  let advice = "Check that its folder is writable, or set DEPUTE_HOME to one that is.";
  if (code === FULL || code === IO_ERROR || hasCode(error, "ENOSPC", "EDQUOT")) {
    advice = "The disk may be full. Accepted tasks are safe: free some space, then run `depute resume`.";
  } else if (code === CORRUPT || code === NOT_A_DATABASE) {
    advice = "The file is damaged. Restore it from a backup, or move it aside to start an empty journal.";
  } else if (code === BUSY || code === LOCKED) {
    advice = "Another process has held its lock for a minute. End that process, then run `depute resume`.";
  }
  return new DeputeError("store_failed", `Cannot use the journal ${path}: ${messageOf(error)}. ${advice}`, {
    cause: error,
  });
}
