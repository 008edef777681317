import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { Lease, Tally } from "../../core/store.ts";
import { storedTally } from "../rules.ts";
import { announce } from "./changes.ts";
import type { Sql } from "./database.ts";
import { eventsAfter } from "./reader.ts";
import type { Transition } from "./transition.ts";

export interface Append {
  readonly lease: Lease;
  readonly events: readonly TaskEvent[];
  readonly tally?: Tally;
  /** Stays on the task's row, so that a repeat writes nothing. */
  readonly receipt: string;
}

export interface Appended {
  readonly rootId: string;
  readonly written: JournalEvent[];
}

interface Waiting {
  readonly append: Append;
  resolve(appended: Appended | undefined): void;
  reject(error: unknown): void;
}

const MOST_IN_A_GROUP = 256;

/** A locked row is passed over, so that one task's wait is not the whole group's. Only a group of one may spend. */
const APPEND = `WITH free AS (
  SELECT n FROM depute.tasks WHERE id = ANY($1) FOR UPDATE SKIP LOCKED
), head AS (
  UPDATE depute.tasks
  SET seq = seq + count, seen = seq + count, tally = coalesce(asked.tally, tasks.tally), receipt = asked.receipt
  FROM unnest($1::text[], $2::int[], $3::int[], $4::text[], $5::uuid[]) AS asked (task, epoch, count, tally, receipt)
  WHERE n = ANY(ARRAY(SELECT n FROM free)) AND id = task AND tasks.epoch = asked.epoch AND phase = 'leased' AND seen = seq
    AND tasks.receipt IS DISTINCT FROM asked.receipt
  RETURNING n, id, root_id, phase, seq, seen, seq - count AS before
), written AS (
  INSERT INTO depute.events (task, seq, at, body)
  SELECT n, before + place, depute.now_ms(), body
  FROM unnest($6::text[], $7::int[], $8::text[]) AS new (task, place, body) JOIN head ON id = task
), freed AS (
  DELETE FROM depute.holds USING head WHERE $9 AND task_id = head.id RETURNING holds.*
), spent AS (
  UPDATE depute.budgets SET tokens = budgets.tokens - coalesce($10, freed.tokens), usd = budgets.usd - coalesce($11, freed.usd)
  FROM freed WHERE budgets.root_id = freed.root_id
)
SELECT id, root_id AS "rootId", before, depute.now_ms() AS at, ${announce("$12")} FROM head`;

/** Writes the steps of many tasks in one statement and one commit: those that came while the last one was on its way. */
export class Appends {
  readonly #db: Sql;
  readonly #origin: string;
  readonly #waiting: Waiting[] = [];
  #flushing?: Promise<void>;

  constructor(db: Sql, origin: string) {
    this.#db = db;
    this.#origin = origin;
  }

  /** Does nothing if the lease is lost, the row is locked, there is news to read first, or it has already landed. */
  async attempt(append: Append): Promise<Appended | undefined> {
    // Spending waits for the lock on its tree's budget.
    if (append.tally?.spent) return (await this.#write(this.#db, [append]))[0];
    return new Promise((resolve, reject) => {
      this.#waiting.push({ append, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  /** The sure way, for when an attempt did nothing. */
  async underLock(step: Transition, append: Append): Promise<Appended> {
    const { id, rootId, seen, receipt } = await step.fence(append.lease);
    const count = append.events.length;
    if (receipt === append.receipt) return { rootId, written: await eventsAfter(step.tx, id, seen - count, count) };
    await step.tx.all("UPDATE depute.tasks SET seen = seq WHERE id = $1", id);
    await this.#write(step.tx, [append]);
    return { rootId, written: await eventsAfter(step.tx, id, seen) };
  }

  async #flush(): Promise<void> {
    do {
      await new Promise(setImmediate);
      const group = this.#waiting.splice(0, MOST_IN_A_GROUP);
      try {
        const appends = group.map(({ append }) => append);
        for (const [index, appended] of (await this.#write(this.#db, appends)).entries())
          group[index]?.resolve(appended);
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    } while (this.#waiting.length > 0);
    this.#flushing = undefined;
  }

  async #write(sql: Sql, appends: readonly Append[]): Promise<(Appended | undefined)[]> {
    const spent = appends[0]?.tally?.spent;
    const rows = await sql.all<{ id: string; rootId: string; before: number; at: number }>(
      APPEND,
      appends.map(({ lease }) => lease.taskId),
      appends.map(({ lease }) => lease.epoch),
      appends.map(({ events }) => events.length),
      appends.map(({ tally }) => storedTally(tally)),
      appends.map(({ receipt }) => receipt),
      appends.flatMap(({ lease, events }) => events.map(() => lease.taskId)),
      appends.flatMap(({ events }) => events.map((_, index) => index + 1)),
      appends.flatMap(({ events }) => events.map((event) => JSON.stringify(event))),
      ...[Boolean(spent), spent?.tokens, spent?.usd, this.#origin],
    );
    const heads = new Map(rows.map((row) => [row.id, row]));
    return appends.map(({ lease, events }) => {
      const head = heads.get(lease.taskId);
      if (!head) return undefined;
      const { rootId, before, at } = head;
      return { rootId, written: events.map((event, index) => ({ ...event, seq: before + index + 1, at })) };
    });
  }
}
