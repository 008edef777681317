import type { RunnerInfo } from "../../core/store.ts";
import { recoveryOf } from "../rules.ts";
import type { Database, Sql } from "./database.ts";
import type { Job, Queue } from "./queue.ts";
import { EXPIRED } from "./reader.ts";
import type { Transition } from "./transition.ts";

/** Far longer than anyone retries. */
const RECEIPT_MS = 86_400_000;
/** Copied in from another store. */
const UNPLACED = "queue IS NULL AND ended_at IS NULL";
const ENLIST = "INSERT INTO depute.runners VALUES ($1, $2, $3, $4::float8, depute.now_ms()) ON CONFLICT (id)";

export async function enlist(sql: Sql, { id, process, offer, leaseMs }: RunnerInfo): Promise<void> {
  await sql.all(`${ENLIST} DO NOTHING`, id, process, offer, leaseMs);
}

/** Renews a runner's own lease, and pg-boss's on each of its jobs. */
export async function renew(db: Database, queue: Queue, { id, process, offer, leaseMs }: RunnerInfo): Promise<void> {
  const jobs = await db.urgently<Job>(
    `WITH renewed AS (${ENLIST} DO UPDATE SET offer = $3, lease_ms = excluded.lease_ms, renewed_at = excluded.renewed_at)
     SELECT job_id AS id, queue FROM depute.tasks WHERE runner_id = $1 AND job_id IS NOT NULL`,
    ...[id, process, offer, leaseMs],
  );
  await db.patiently(() => queue.heartbeat(jobs));
  if (offer === null) return;
  // A worker that could never fetch must fail as it joins.
  await db.patiently(() => queue.started());
  queue.supervise();
}

/** Drops old receipts, and resolves with whether any task is in no queue. */
export async function sweep(db: Database): Promise<boolean> {
  const [found] = await db.all<{ hasUnplaced: boolean }>(
    `WITH old AS (DELETE FROM depute.receipts WHERE at < depute.now_ms() - ${RECEIPT_MS})
     SELECT EXISTS (SELECT FROM depute.tasks WHERE ${UNPLACED}) AS "hasUnplaced"`,
  );
  return found?.hasUnplaced === true;
}

export async function queueUnplaced(step: Transition): Promise<void> {
  for (const head of await step.lock(UNPLACED)) step.enqueue(head);
}

export async function retire(step: Transition, id: string, how: string, ifExpired: boolean): Promise<boolean> {
  const sql = `SELECT ${EXPIRED} AS expired FROM depute.runners WHERE id = $1 FOR UPDATE`;
  const [runner] = await step.tx.all<{ expired: boolean }>(sql, id);
  if (ifExpired && !runner?.expired) return false;
  const held = await step.lock("runner_id = $1", id);
  if (how === "idle" && held.length > 0) return false;
  for (const head of held) {
    const recovery = how === "crashed" && recoveryOf(head);
    if (recovery) step.post(head, recovery);
    // Parked tasks too: their timers end with this runner.
    step.enqueue(head);
  }
  await step.tx.all("DELETE FROM depute.runners WHERE id = $1", id);
  return true;
}
