import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { Lease, Tally } from "../../core/store.ts";
import { announce } from "./changes.ts";
import type { Sql } from "./database.ts";

export interface Append {
  readonly lease: Lease;
  readonly events: readonly TaskEvent[];
  readonly tally?: Tally;
  /** Stays on the task's row, so that a repeat writes nothing. */
  readonly receipt: string;
  readonly origin: string;
}

const APPEND = `WITH head AS (
  UPDATE depute.tasks
  SET seq = seq + cardinality($3::text[]), seen = seq + cardinality($3), tally = coalesce($4, tally), receipt = $5
  WHERE id = $1 AND epoch = $2 AND phase = 'leased' AND seen = seq AND receipt IS DISTINCT FROM $5
  RETURNING n, id, root_id, phase, seq, seen
), written AS (
  INSERT INTO depute.events (task, seq, at, body)
  SELECT n, seq - cardinality($3) + place, depute.now_ms(), body FROM head, unnest($3) WITH ORDINALITY AS new (body, place)
), freed AS (
  DELETE FROM depute.holds USING head WHERE $6 AND task_id = head.id RETURNING holds.*
), spent AS (
  UPDATE depute.budgets SET tokens = budgets.tokens - coalesce($7, freed.tokens), usd = budgets.usd - coalesce($8, freed.usd)
  FROM freed WHERE budgets.root_id = freed.root_id
)
SELECT root_id AS "rootId", seq, depute.now_ms() AS at, ${announce("$9")} FROM head`;

/** A whole step in one statement. Does nothing if the lease is lost, there is news to read first, or it has already landed. */
export async function tryAppend(
  sql: Sql,
  { lease, events, tally, receipt, origin }: Append,
): Promise<{ rootId: string; written: JournalEvent[] } | undefined> {
  const [head] = await sql.all<{ rootId: string; seq: number; at: number }>(
    APPEND,
    ...[lease.taskId, lease.epoch, events.map((event) => JSON.stringify(event))],
    ...[tally && JSON.stringify({ costs: tally.costs, loops: tally.loops }), receipt],
    ...[Boolean(tally?.spent), tally?.spent?.tokens, tally?.spent?.usd, origin],
  );
  if (!head) return undefined;
  const first = head.seq - events.length + 1;
  return {
    rootId: head.rootId,
    written: events.map((event, index) => ({ ...event, seq: first + index, at: head.at })),
  };
}
