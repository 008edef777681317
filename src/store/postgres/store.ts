import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Bid, Grant } from "../../core/budget.ts";
import { DeputeError } from "../../core/errors.ts";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { StoredRecord } from "../../core/records.ts";
import {
  type Change,
  CLUSTER_LEASE_MS,
  type Claim,
  type Interest,
  type Lease,
  type NewTask,
  type RunnerInfo,
  type Store,
  type Tally,
} from "../../core/store.ts";
import { type ExitReason, type Outcome, statusOf } from "../../core/task.ts";
import { hasRestarted, hasSteer, requireTurn, roomUpTo, spawned, stopFor } from "../rules.ts";
import { Appends } from "./append.ts";
import { reserve } from "./budgets.ts";
import { Changes } from "./changes.ts";
import { Claims } from "./claims.ts";
import { Database, type Sql } from "./database.ts";
import { Queue } from "./queue.ts";
import { countQueued, DESCENDANTS, eventsAfter, PostgresReader } from "./reader.ts";
import { postgresRecords, writeRecord } from "./records.ts";
import { enlist, queueUnplaced, renew, retire, sweep } from "./runners.ts";
import { type Head, Transition } from "./transition.ts";

const ANYTHING: Interest = { labels: [], canRun: () => true };

export async function openPostgresStore(url: string, host = hostname()): Promise<Store> {
  const db = await Database.open(url);
  const changes = new Changes(db);
  const store = new PostgresStore(db, changes, new Queue(db, host));
  await db
    .patiently(() => changes.start())
    .catch(async (error) => {
      await store.close();
      throw error;
    });
  return store;
}

class PostgresStore extends PostgresReader implements Store {
  readonly shared = true;
  readonly maxLeaseMs = CLUSTER_LEASE_MS;
  readonly records = postgresRecords(this.db);
  readonly #changes: Changes;
  readonly #queue: Queue;
  readonly #claims: Claims;
  readonly #appends: Appends;
  /** Runners whose claim failed on the way back, and so may hold tasks that they never heard of. */
  readonly #inDoubt = new Set<string>();
  /** The last write under each task's lease, which the next one waits for. */
  readonly #turns = new Map<string, Promise<unknown>>();
  /** Up to this row number, the queue cannot be over its limit. */
  #roomUntil = 0;

  constructor(db: Database, changes: Changes, queue: Queue) {
    super(db);
    this.#changes = changes;
    this.#queue = queue;
    this.#claims = new Claims(db, queue);
    this.#appends = new Appends(db, changes.origin);
  }

  async submit(task: NewTask, to: RunnerInfo | { offer: string }): Promise<string> {
    await this.db.patiently(() => this.#queue.place(task.spec));
    return this.#transition(async (step) => {
      if ("id" in to) await enlist(step.tx, to);
      const sql = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))";
      if (task.spec.follows) await step.tx.all(sql, task.sessionId);
      const [head] = await step.insert([task]);
      if (!head) {
        const byKey = "SELECT id FROM depute.tasks WHERE key IS NOT NULL AND md5(key) = md5($1)";
        const [earlier] = await step.tx.all<{ id: string }>(byKey, task.key);
        if (earlier) return earlier.id;
        throw new DeputeError("conflict", "The task that had this key has just been pruned. Submit it again.");
      }
      const others = "session_id = $1 AND id <> $2";
      if (task.spec.follows) requireTurn(task, (await step.lock(others, task.sessionId, task.id)).at(-1));
      await this.#requireRoom(step.tx, head);
      return task.id;
    });
  }

  async claim(runnerId: string, slots: number, interest = ANYTHING): Promise<Claim[]> {
    const found = await this.#claims.find(slots, interest);
    if (found.ids.length + found.jobs.length === 0) return [];
    return this.#transition((step) => this.#claims.lease(step, runnerId, found, interest)).catch((error) => {
      this.#inDoubt.add(runnerId);
      throw error;
    });
  }

  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): Promise<JournalEvent[]> {
    if (events.length === 0) return this.#asHolder(lease, (step, head) => step.appendAsHolder(head, []));
    const append = { lease, events, tally, receipt: randomUUID() };
    return this.#inTurn(lease, async () => {
      const { rootId, written } =
        (await this.#appends.attempt(append)) ??
        (await this.#transition((step) => this.#appends.underLock(step, append)));
      this.#changes.tell([{ taskId: lease.taskId, rootId, phase: "leased", unseen: false }]);
      return written;
    });
  }

  spawn(lease: Lease, callId: string, children: readonly NewTask[], background?: boolean): Promise<JournalEvent[]> {
    return this.#asHolder(lease, async (step, parent) => {
      const last = (await step.insert(children, parent)).at(-1);
      if (last) await this.#requireRoom(step.tx, last);
      return step.appendAsHolder(parent, [spawned(callId, children, background)]);
    });
  }

  reserve(lease: Lease, bid: Bid): Promise<Grant> {
    return this.#asHolder(lease, (step, head) => reserve(step.tx, head, bid));
  }

  park(lease: Lease, seq: number, children: number): Promise<boolean> {
    return this.#asHolder(lease, async (step, head) => {
      if (head.seq > seq) return false;
      step.dropJob(head);
      head.phase = "parked";
      head.wakeAfter = children;
      return true;
    });
  }

  parkBehind(lease: Lease, seq: number, taskIds: readonly string[]): Promise<boolean> {
    const park = async (step: Transition) => {
      // Those ahead first, as when one of them settles.
      const ahead = await step.lock("id = ANY($1) AND ended_at IS NULL", taskIds);
      const head = await step.fence(lease);
      if (head.seq > seq || ahead.length < new Set(taskIds).size) return false;
      const sql = "INSERT INTO depute.waits SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING";
      await step.tx.all(sql, taskIds, head.id);
      step.dropJob(head);
      head.phase = "parked";
      head.startedAt = null;
      return true;
    };
    return this.#inTurn(lease, () => this.#transition(park));
  }

  settle(lease: Lease, seq: number, outcome: Outcome, outbox?: StoredRecord<unknown>): Promise<boolean> {
    return this.#asHolder(lease, async (step, head) => {
      if (head.seq > seq) return false;
      step.dropJob(head);
      Object.assign(head, { phase: "settled", runnerId: null, stopping: null, endedAt: step.tx.now });
      head.status = statusOf(outcome.exit_reason);
      head.confidence = outcome.report?.confidence ?? null;
      await step.appendAsHolder(head, [{ type: "task.settled", outcome }]);
      if (outbox) await writeRecord(step.tx, outbox);
      const sql = "DELETE FROM depute.waits WHERE on_id = $1 RETURNING task_id AS id";
      for (const { id } of await step.tx.all<{ id: string }>(sql, head.id)) {
        for (const behind of await step.lock("id = $1 AND phase = 'parked'", id)) {
          step.post(behind, { type: "task.unblocked", by: head.id }, true);
        }
      }
      const parent = await step.unsettledParentOf(head);
      const news = { type: "child.settled", child: head.id, reason: outcome.exit_reason } as const;
      if (parent) step.post(parent, news, --parent.wakeAfter <= 0);
      return true;
    });
  }

  release(lease: Lease): Promise<void> {
    return this.#asHolder(lease, async (step, head) => step.enqueue(head));
  }

  stop(taskIds: readonly string[], reason: ExitReason, why: string, since?: number): Promise<void> {
    return this.#transition(async (step) => {
      const named = new Set(taskIds);
      const lockAll = () => step.lock(`(id = ANY($1) OR ${DESCENDANTS}) AND ended_at IS NULL`, taskIds);
      // A task may spawn while this waits for its lock, so look until nothing is new.
      let heads = await lockAll();
      for (let known = 0; heads.length > known; heads = await lockAll()) known = heads.length;
      for (const id of named) if (since !== undefined && hasRestarted(await eventsAfter(step.tx, id, since))) return;
      for (const head of heads) {
        const stop = stopFor(head, named.has(head.id), reason, why);
        if (!stop) continue;
        head.stopping = stop.reason;
        step.post(head, stop, true);
      }
    });
  }

  steer(taskId: string, text: string, key?: string): Promise<boolean> {
    return this.#transition(async (step) => {
      const [head] = await step.lock("id = $1", taskId);
      if (key && hasSteer(await eventsAfter(step.tx, taskId, 0), key)) return true;
      if (!head || head.phase === "settled") return false;
      step.post(head, { type: "steer.received", text, key }, true);
      return true;
    });
  }

  reopen(taskIds: readonly string[], runner: RunnerInfo): Promise<void> {
    return this.#transition(async (step) => {
      await enlist(step.tx, runner);
      const reopened = new Set<string | null>();
      for (const head of await step.lock("id = ANY($1)", taskIds)) {
        if (head.phase === "settled") {
          Object.assign(head, { endedAt: null, status: null, confidence: null });
          step.enqueue(head);
          step.post(head, { type: "task.resumed" });
          reopened.add(head.id);
        } else if (!reopened.has(head.parentId)) continue;
        // Also for a child that was already running again: its parent had ended, and so was not told.
        const parent = await step.unsettledParentOf(head);
        if (parent) step.post(parent, { type: "child.resumed", child: head.id });
      }
      await step.tx.all("DELETE FROM depute.budgets WHERE root_id = ANY($1)", [...reopened]);
    });
  }

  /** There is nothing to give: `retire` has put the tasks back in the queue. */
  adopt(_rootIds: readonly string[], runner: RunnerInfo): Promise<void> {
    return enlist(this.db, runner);
  }

  async renew(runner: RunnerInfo): Promise<void> {
    if (this.#inDoubt.has(runner.id)) await this.retire(runner.id, "closed");
    this.#inDoubt.delete(runner.id);
    await renew(this.db, this.#queue, runner);
    if (await sweep(this.db)) await this.#transition(queueUnplaced);
  }

  retire(runnerId: string, how: "crashed" | "closed" | "idle", ifExpired = false): Promise<boolean> {
    return this.#transition((step) => retire(step, runnerId, how, ifExpired));
  }

  watch(listener: (change: Change) => void): () => void {
    return this.#changes.watch(listener);
  }

  async close(): Promise<void> {
    await this.#changes.close();
    await this.db.close();
    await this.#queue.close();
  }

  async #transition<Result>(work: (step: Transition) => Promise<Result>): Promise<Result> {
    const { result, changes } = await this.db.transaction(async (tx) => {
      const step = new Transition(tx, this.#queue);
      return { result: await work(step), changes: await step.save(this.#changes.origin) };
    });
    this.#changes.tell(changes);
    return result;
  }

  #asHolder<Result>(lease: Lease, work: (step: Transition, head: Head) => Promise<Result>): Promise<Result> {
    return this.#inTurn(lease, () => this.#transition(async (step) => work(step, await step.fence(lease))));
  }

  /** A holder's writes land in the order that it made them, whichever connections carry them. */
  #inTurn<Result>({ taskId }: Lease, write: () => Promise<Result>): Promise<Result> {
    const turn = this.#turns.get(taskId)?.then(write, write) ?? write();
    this.#turns.set(taskId, turn);
    const forget = () => this.#turns.get(taskId) === turn && this.#turns.delete(taskId);
    turn.then(forget, forget);
    return turn;
  }

  /** Counts the queue only when it could be full. */
  async #requireRoom(tx: Sql, { n }: Head): Promise<void> {
    if (n > this.#roomUntil) this.#roomUntil = roomUpTo(n, n, await countQueued(tx));
  }
}
