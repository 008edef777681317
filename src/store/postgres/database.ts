import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { DeputeError } from "../../core/errors.ts";
import { addressOf, explain, isBusy, mayPass } from "./failures.ts";
import { MIGRATIONS } from "./migrations.ts";

/** The pool, or one transaction. */
export interface Sql {
  all<Row>(sql: string, ...values: unknown[]): Promise<Row[]>;
}

export interface Transaction extends Sql {
  /** By the database's clock. */
  readonly now: number;
  /** For pg-boss, whose statements are not worth preparing. */
  executeSql(sql: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

const CONNECTIONS = 7;
const OUTAGE_PATIENCE_MS = 60_000;
/** Enough for a quick restart, and short enough for someone who mistyped the URL. */
const FIRST_CONTACT_MS = 2000;
/** A process that freezes inside a transaction must not keep its row locks. */
const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";

const ignore = () => {};
/** PostgreSQL's text cannot hold NUL. Bodies are JSON, which escapes it. */
const storable = (value: unknown): unknown => {
  if (Array.isArray(value)) return value.map(storable);
  return typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value;
};

/** Connections, transactions, and riding out a restart of the server. */
export class Database implements Sql {
  readonly #config: pg.ClientConfig;
  readonly #address: string;
  readonly #pool: pg.Pool;
  readonly #reserved: pg.Pool;
  readonly #names = new Map<string, string>();
  readonly #busy = new Set<Promise<unknown>>();
  #patienceMs = FIRST_CONTACT_MS;
  #closed = false;

  private constructor(url: string) {
    this.#address = addressOf(url);
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.#config = {
      connectionString: url,
      application_name: "depute",
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 5000,
      types,
    };
    this.#pool = this.newPool(CONNECTIONS);
    this.#reserved = this.newPool(1);
  }

  static async open(url: string): Promise<Database> {
    const database = new Database(url);
    try {
      await database.patiently(() => database.#withClient(migrate));
      database.#patienceMs = OUTAGE_PATIENCE_MS;
      return database;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** A connection that breaks says so to its next query, so its error events need no more than a listener. */
  newPool(max: number): pg.Pool {
    return new pg.Pool({ ...this.#config, max, allowExitOnIdle: true, idleTimeoutMillis: 60_000 })
      .on("error", ignore)
      .on("connect", (client) => client.on("error", ignore));
  }

  /** One statement, which must be safe to repeat. */
  all<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return this.patiently(() => this.#query<Row>(this.#pool, sql, values));
  }

  /** Like `all`, on a connection of its own: a lease must not run out in the line behind a burst of appends. */
  urgently<Row>(sql: string, ...values: unknown[]): Promise<Row[]> {
    return this.patiently(() => this.#query<Row>(this.#reserved, sql, values));
  }

  /** Commits once. `work` runs again after a deadlock or a lost connection, unless its commit had landed. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const receipt = randomUUID();
    // If the last attempt is still committing, this insert waits for it.
    const begin = `${BEGIN}; INSERT INTO depute.receipts VALUES ('${receipt}') ON CONFLICT DO NOTHING RETURNING at`;
    let result: Result;
    return this.patiently(() =>
      this.#withClient(async (client) => {
        const now: number | undefined = [await client.query(begin)].flat().at(-1)?.rows[0]?.at;
        if (now !== undefined) {
          result = await work({
            now,
            all: (sql, ...values) => this.#query(client, sql, values),
            executeSql: (sql, values) => client.query(sql, values),
          });
        }
        await client.query("COMMIT");
        return result;
      }),
    );
  }

  /** Repeats `attempt` while the server is away. */
  patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
    const work = this.#repeat(attempt).finally(() => this.#busy.delete(work));
    this.#busy.add(work);
    return work;
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await Promise.allSettled(this.#busy);
    await Promise.all([this.#pool.end(), this.#reserved.end()]);
  }

  async #repeat<Result>(attempt: () => Promise<Result>): Promise<Result> {
    let firstFailure: number | undefined;
    while (!this.#closed) {
      try {
        return await attempt();
      } catch (error) {
        firstFailure ??= performance.now();
        const waited = performance.now() - firstFailure;
        if (isBusy(error)) this.#patienceMs = OUTAGE_PATIENCE_MS;
        if (!mayPass(error) || waited > this.#patienceMs) throw explain(error, this.#address);
        await sleep(Math.random() * Math.min(500, 20 + waited));
      }
    }
    throw new DeputeError("closed", "This depute is closed. Call openDepute() again.");
  }

  async #withClient<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect();
    let broken = false;
    try {
      return await work(client);
    } catch (error) {
      await client.query("ROLLBACK").catch(() => (broken = true));
      throw error;
    } finally {
      client.release(broken);
    }
  }

  async #query<Row>(on: pg.Pool | pg.PoolClient, text: string, values: unknown[]): Promise<Row[]> {
    const name = this.#names.get(text) ?? `depute_${this.#names.size}`;
    this.#names.set(text, name);
    return (await on.query({ name, text, values: values.map(storable) })).rows;
  }
}

async function migrate(client: pg.PoolClient): Promise<void> {
  if ((await formatOf(client)) === MIGRATIONS.length) return;
  await client.query(`${BEGIN}; SELECT pg_advisory_xact_lock(hashtext('depute migrations'))`);
  await client.query("CREATE SCHEMA IF NOT EXISTS depute; CREATE TABLE IF NOT EXISTS depute.format (version integer)");
  // Read again under the lock: another process may have just done this.
  for (const migration of MIGRATIONS.slice(await formatOf(client))) await client.query(migration);
  await client.query(`DELETE FROM depute.format; INSERT INTO depute.format VALUES (${MIGRATIONS.length}); COMMIT`);
}

async function formatOf(client: pg.PoolClient): Promise<number> {
  const table = await client.query("SELECT FROM pg_tables WHERE schemaname = 'depute' AND tablename = 'format'");
  const format = table.rowCount ? ((await client.query("SELECT version FROM depute.format")).rows[0]?.version ?? 0) : 0;
  if (format <= MIGRATIONS.length) return format;
  throw new DeputeError("store_failed", "The database was written by a newer depute. Upgrade depute to open it.");
}
