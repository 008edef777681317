import { randomUUID } from "node:crypto";
import type { Pool, PoolClient } from "pg";
import type { Change } from "../../core/store.ts";
import type { Database } from "./database.ts";

const POLL_MS = 5000;
const RECONNECT_MS = 250;
/** A task's end is stamped when its transaction begins, a little before anyone can see it. */
const OVERLAP_MS = 5000;

/** SQL that announces a row of `tasks` when its transaction commits. `origin` is the parameter that holds ours. */
export const announce = (origin: string): string =>
  `pg_notify('depute', json_build_array(${origin}::text, id, root_id, phase, seen < seq)::text)`;

const MISSED = `SELECT id AS "taskId", root_id AS "rootId", phase, seen < seq AS unseen FROM depute.tasks
  WHERE ended_at > $1 OR (ended_at IS NULL AND ($2 OR (phase = 'leased' AND seen < seq)))`;

/** Tells watchers of committed changes: this process's as they happen, and others' by LISTEN, with a poll behind it. */
export class Changes {
  readonly origin = randomUUID();
  readonly #pool: Pool;
  readonly #listeners = new Set<(change: Change) => void>();
  #client?: PoolClient;
  #timer?: NodeJS.Timeout;
  #polledAt?: number;
  #closed = false;

  constructor(db: Database) {
    this.#pool = db.newPool(1);
  }

  /** Resolves once it is listening, so that no later change is missed. */
  async start(): Promise<void> {
    await this.#poll();
    this.#pollIn(POLL_MS);
  }

  watch(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  tell(changes: readonly Change[]): void {
    for (const change of changes) for (const listener of this.#listeners) listener(change);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#hangUp();
    // Not awaited: the connection is unreferenced, so the process may end before it does.
    this.#pool.end().catch(() => {});
  }

  #pollIn(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#closed) return;
    const poll = () =>
      this.#poll().then(
        () => this.#pollIn(POLL_MS),
        () => this.#hangUp(),
      );
    this.#timer = setTimeout(poll, ms).unref();
  }

  async #poll(): Promise<void> {
    const wasDeaf = !this.#client;
    const client = this.#client ?? (await this.#listen());
    // A connection can die without a word.
    const silence = setTimeout(() => this.#hangUp(), POLL_MS).unref();
    try {
      const { now } = (await client.query("SELECT depute.now_ms() AS now")).rows[0];
      if (this.#polledAt !== undefined && this.#listeners.size > 0) {
        this.tell((await client.query(MISSED, [this.#polledAt - OVERLAP_MS, wasDeaf])).rows);
      }
      this.#polledAt = now;
    } finally {
      clearTimeout(silence);
    }
    (client as PoolClient & { unref(): void }).unref();
  }

  async #listen(): Promise<PoolClient> {
    const client = await this.#pool.connect();
    this.#client = client;
    if (this.#closed) this.#hangUp();
    client.on("error", () => this.#client === client && this.#hangUp());
    client.on("notification", ({ payload = "[]" }) => {
      const [origin, taskId, rootId, phase, unseen] = JSON.parse(payload);
      if (origin !== this.origin) this.tell([{ taskId, rootId, phase, unseen }]);
    });
    await client.query("LISTEN depute");
    return client;
  }

  #hangUp(): void {
    this.#client?.release(true);
    this.#client = undefined;
    this.#pollIn(RECONNECT_MS);
  }
}
