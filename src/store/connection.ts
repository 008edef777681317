import { DeputeError, messageOf } from "../core/errors.ts";
import { Database } from "./sqlite/database.ts";

export type Value = string | number | null;

/** A connection of its own to either store, for work on whole tables. Parameters are `$1`, `$2` and so on. */
export interface Sql {
  /** It is PostgreSQL, which other machines use too. */
  readonly isShared: boolean;
  all<Row>(sql: string, ...values: (Value | readonly Value[])[]): Promise<Row[]>;
  /** A transaction during which nobody else writes a task. */
  exclusively<Result>(work: () => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** Is in the list that is the first parameter. */
export const AMONG = "= ANY($1)";

function sqlOf(isShared: boolean, begin: string, all: Sql["all"], close: Sql["close"]): Sql {
  async function exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      await all(begin);
      const result = await work();
      await all("COMMIT");
      return result;
    } catch (error) {
      // The failure may itself have ended the transaction.
      await all("ROLLBACK").catch(() => {});
      throw error;
    }
  }
  return { isShared, all, exclusively, close };
}

export async function connectToSqlite(path: string): Promise<Sql> {
  const db = await Database.open(path);
  const all: Sql["all"] = (sql, ...values) => {
    const text = sql.replace(AMONG, "IN (SELECT value FROM json_each(?1))").replace(/\$(?=\d)/g, "?");
    return db.read(() =>
      db.all(text, ...values.map((one) => (one && typeof one === "object" ? JSON.stringify(one) : one))),
    );
  };
  return sqlOf(false, "BEGIN IMMEDIATE", all, () => db.close());
}

/** The store must have been opened before, which makes its tables and explains a wrong URL. */
export async function connectToPostgres(url: string): Promise<Sql> {
  const { default: pg } = await import("pg");
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
  client.setTypeParser(pg.types.builtins.INT8, Number);
  // The query in flight reports a lost connection.
  client.on("error", () => {});
  const fail = (error: unknown): never => {
    const message = `PostgreSQL failed: ${messageOf(error)}. Mend that, and run the command again.`;
    throw new DeputeError("store_failed", message, { cause: error });
  };
  const all: Sql["all"] = (sql, ...values) => client.query(sql, values).then(({ rows }) => rows, fail);
  await client.connect().catch(fail);
  await all("SET search_path = depute");
  // A process that freezes here must not hold up the cluster.
  const begin = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'; LOCK TABLE tasks IN EXCLUSIVE MODE";
  return sqlOf(true, begin, all, () => client.end());
}
