import { type FSWatcher, realpathSync, watch } from "node:fs";
import type { Change, Phase } from "../../core/store.ts";
import type { Database } from "./database.ts";

/** Reading `data_version` costs microseconds, and a stop from another process should land at once. */
const POLL_MS = 30;
/** With no change for this long, it sleeps until the log is written, and looks only now and then. */
const QUIET_MS = 2000;
const LONGEST_PAUSE_MS = { watched: 1000, unwatched: 60 };

/** Tells watchers of committed changes: this process's as they happen, and other processes' by polling. */
export class Changes {
  readonly #db: Database;
  readonly #listeners = new Set<(change: Change) => void>();
  #uncommitted: Change[] = [];
  #timer?: NodeJS.Timeout;
  #log?: FSWatcher;
  #version?: number;
  #lastEvent = 0;
  #behind = false;
  #toldAt = Date.now();

  constructor(db: Database) {
    this.#db = db;
    db.onTransactionEnd = (committed) => {
      const changes = this.#uncommitted;
      this.#uncommitted = [];
      if (committed) this.#tell(changes);
    };
  }

  /** Call inside a transaction. */
  note(change: Change): void {
    this.#uncommitted.push(change);
  }

  watch(listener: (change: Change) => void): () => void {
    if (this.#listeners.size === 0) {
      this.#version = undefined;
      this.#poll();
      this.#pollIn(POLL_MS);
    }
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.close();
    };
  }

  close(): void {
    this.#listeners.clear();
    clearTimeout(this.#timer);
    this.#unwatchLog();
  }

  #pollIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#poll();
      if (this.#listeners.size === 0) return;
      if (Date.now() < this.#toldAt + QUIET_MS) return this.#pollIn(POLL_MS);
      if (ms >= POLL_MS) this.#watchLog();
      this.#pollIn(Math.min(2 * ms, LONGEST_PAUSE_MS[this.#log ? "watched" : "unwatched"]));
    }, ms).unref();
  }

  /** Tells of one write, so a busy store costs nothing. Its commit shows only after the fsync: hence the doubling pauses. */
  #watchLog(): void {
    const wake = () => {
      this.#unwatchLog();
      this.#pollIn(4);
    };
    try {
      // SQLite keeps the log beside the file that a link leads to.
      this.#log ??= watch(`${realpathSync(this.#db.path)}-wal`, { persistent: false }, wake).on("error", wake);
    } catch {
      // There is no log, or the system has no watch to spare. Polling is enough.
    }
  }

  #unwatchLog(): void {
    this.#log?.close();
    this.#log = undefined;
  }

  #poll(): void {
    // A failed poll loses nothing: the next one starts from the same place.
    this.#db.read(() => this.#tell(this.#foreignChanges())).catch(() => {});
  }

  #foreignChanges(): Change[] {
    // In this order, no foreign event can lie below `last` while the version still looks the same.
    const last = this.#db.get<{ n: number | null }>("SELECT max(n) AS n FROM events")?.n ?? 0;
    if (last === this.#lastEvent && this.#version !== undefined) return [];
    const version = this.#db.get<{ data_version: number }>("PRAGMA journal.data_version")?.data_version;
    const foreign = this.#version !== undefined && (version !== this.#version || this.#behind);
    const rows = foreign
      ? this.#db.all<{ taskId: string; rootId: string; phase: Phase; unseen: number }>(
          `SELECT id AS taskId, root_id AS rootId, phase, seq > seen AS unseen FROM tasks
           WHERE n IN (SELECT task FROM events WHERE n > ?)`,
          this.#lastEvent,
        )
      : [];
    // A commit between the two reads is in `version` but not in `last`, so look once more next time.
    this.#behind = version !== this.#version;
    this.#version = version;
    this.#lastEvent = last;
    return rows.map((row) => ({ ...row, unseen: row.unseen === 1 }));
  }

  #tell(changes: readonly Change[]): void {
    if (changes.length > 0) this.#toldAt = Date.now();
    for (const change of changes) for (const listener of this.#listeners) listener(change);
  }
}
