import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Bid, Grant } from "../../core/budget.ts";
import { DeputeError } from "../../core/errors.ts";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import { LIMITS } from "../../core/limits.ts";
import type { StoredRecord } from "../../core/records.ts";
import type { Change, Claim, Interest, Lease, NewTask, RunnerInfo, Store, Tally } from "../../core/store.ts";
import { type ExitReason, type Outcome, statusOf } from "../../core/task.ts";
import { tryAppend } from "./append.ts";
import { reserve } from "./budgets.ts";
import { Changes } from "./changes.ts";
import { Claims } from "./claims.ts";
import { Database, type Sql } from "./database.ts";
import { type Job, Queue } from "./queue.ts";
import { countQueued, DESCENDANTS, EXPIRED, eventsAfter, PostgresReader } from "./reader.ts";
import { postgresRecords, writeRecord } from "./records.ts";
import { type Head, Transition } from "./transition.ts";

const ANYTHING: Interest = { labels: [], canRun: () => true };
/** Far longer than anyone retries. */
const RECEIPT_MS = 86_400_000;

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
  readonly records = postgresRecords(this.db);
  readonly #changes: Changes;
  readonly #queue: Queue;
  readonly #claims: Claims;
  /** The last write under each task's lease, which the next one waits for. */
  readonly #turns = new Map<string, Promise<unknown>>();
  /** Up to this row number, the queue cannot be over its limit. */
  #roomUntil = 0;

  constructor(db: Database, changes: Changes, queue: Queue) {
    super(db);
    this.#changes = changes;
    this.#queue = queue;
    this.#claims = new Claims(db, queue);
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
      if (task.spec.follows) await requireLastOfSession(step, task);
      await this.#requireRoom(step.tx, head);
      return task.id;
    });
  }

  async claim(runnerId: string, slots: number, interest = ANYTHING): Promise<Claim[]> {
    const found = await this.#claims.find(slots, interest);
    if (found.ids.length + found.jobs.length === 0) return [];
    return this.#transition((step) => this.#claims.lease(step, runnerId, found, interest));
  }

  append(lease: Lease, events: readonly TaskEvent[], tally?: Tally): Promise<JournalEvent[]> {
    if (events.length === 0) return this.#asHolder(lease, (step, head) => step.appendAsHolder(head, []));
    const append = { lease, events, tally, receipt: randomUUID(), origin: this.#changes.origin };
    return this.#inTurn(lease, async () => {
      const { rootId, written } =
        (await tryAppend(this.db, append)) ??
        (await this.#transition(async (step) => {
          const { id, rootId, seen, receipt } = await step.fence(lease);
          const hadLanded = receipt === append.receipt;
          if (!hadLanded) {
            await step.tx.all("UPDATE depute.tasks SET seen = seq WHERE id = $1", id);
            await tryAppend(step.tx, append);
          }
          const written = await eventsAfter(step.tx, id, hadLanded ? seen - events.length : seen);
          return { rootId, written: hadLanded ? written.slice(0, events.length) : written };
        }));
      this.#changes.tell([{ taskId: lease.taskId, rootId, phase: "leased", unseen: false }]);
      return written;
    });
  }

  spawn(lease: Lease, callId: string, children: readonly NewTask[], background?: boolean): Promise<JournalEvent[]> {
    return this.#asHolder(lease, async (step, parent) => {
      const last = (await step.insert(children, parent)).at(-1);
      if (last) await this.#requireRoom(step.tx, last);
      return step.appendAsHolder(parent, [
        { type: "children.spawned", callId, children: children.map(({ id }) => id), ...(background && { background }) },
      ]);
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

  stop(taskIds: readonly string[], reason: ExitReason, why: string): Promise<void> {
    const named = new Set(taskIds);
    return this.#transition(async (step) => {
      const lockAll = () => step.lock(`(id = ANY($1) OR ${DESCENDANTS}) AND ended_at IS NULL`, taskIds);
      // A task may spawn while this waits for its lock, so look until nothing is new.
      let heads = await lockAll();
      for (let known = 0; heads.length > known; heads = await lockAll()) known = heads.length;
      for (const head of heads) {
        // A person's stop overrides a timeout, and nothing overrides a person's stop.
        const overrides = named.has(head.id) && reason === "interrupted" && head.stopping !== reason;
        if (head.stopping && !overrides) continue;
        const stop = named.has(head.id) ? { reason, why } : WITH_PARENT;
        head.stopping = stop.reason;
        step.post(head, { type: "stop.requested", ...stop }, true);
      }
    });
  }

  steer(taskId: string, text: string, key?: string): Promise<boolean> {
    return this.#transition(async (step) => {
      const [head] = await step.lock("id = $1", taskId);
      const isRepeat = (event: TaskEvent) => event.type === "steer.received" && event.key === key;
      if (key && (await eventsAfter(step.tx, taskId, 0)).some(isRepeat)) return true;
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

  async renew({ id, process, offer, leaseMs }: RunnerInfo): Promise<void> {
    const jobs = await this.db.urgently<Job>(
      `WITH renewed AS (${ENLIST} DO UPDATE SET offer = $3, lease_ms = excluded.lease_ms, renewed_at = excluded.renewed_at)
       SELECT job_id AS id, queue FROM depute.tasks WHERE runner_id = $1 AND job_id IS NOT NULL`,
      ...[id, process, offer, leaseMs],
    );
    await this.db.patiently(() => this.#queue.heartbeat(jobs));
    if (offer !== null) {
      // A worker that could never fetch must fail as it joins.
      await this.db.patiently(() => this.#queue.started());
      this.#queue.supervise();
    }
    const [upkeep] = await this.db.all<{ hasUnplaced: boolean }>(
      `WITH old AS (DELETE FROM depute.receipts WHERE at < depute.now_ms() - ${RECEIPT_MS})
       SELECT EXISTS (SELECT FROM depute.tasks WHERE ${UNPLACED}) AS "hasUnplaced"`,
    );
    if (!upkeep?.hasUnplaced) return;
    await this.#transition(async (step) => {
      for (const head of await step.lock(UNPLACED)) step.enqueue(head);
    });
  }

  retire(runnerId: string, how: "crashed" | "closed" | "idle", ifExpired = false): Promise<boolean> {
    return this.#transition(async (step) => {
      const sql = `SELECT ${EXPIRED} AS expired FROM depute.runners WHERE id = $1 FOR UPDATE`;
      const [runner] = await step.tx.all<{ expired: boolean }>(sql, runnerId);
      if (ifExpired && !runner?.expired) return false;
      const held = await step.lock("runner_id = $1", runnerId);
      if (how === "idle" && held.length > 0) return false;
      for (const head of held) {
        if (how === "crashed" && head.phase === "leased") step.post(head, { type: "task.recovered" });
        // Parked tasks too: their timers end with this runner.
        step.enqueue(head);
      }
      await step.tx.all("DELETE FROM depute.runners WHERE id = $1", runnerId);
      return true;
    });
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
  async #requireRoom(tx: Sql, newest: Head): Promise<void> {
    if (newest.n > this.#roomUntil) this.#roomUntil = newest.n + LIMITS.pendingTasks - (await countQueued(tx));
    if (newest.n <= this.#roomUntil) return;
    const limit = LIMITS.pendingTasks.toLocaleString("en");
    throw new DeputeError("invalid_input", `The limit of ${limit} pending tasks is reached. Let some finish first.`);
  }
}

const WITH_PARENT = { reason: "interrupted", why: "Stopped along with its parent." } as const;
/** Copied in from another store. */
const UNPLACED = "queue IS NULL AND ended_at IS NULL";
const ENLIST = "INSERT INTO depute.runners VALUES ($1, $2, $3, $4::float8, depute.now_ms()) ON CONFLICT (id)";

async function enlist(sql: Sql, { id, process, offer, leaseMs }: RunnerInfo): Promise<void> {
  await sql.all(`${ENLIST} DO NOTHING`, id, process, offer, leaseMs);
}

async function requireLastOfSession(step: Transition, { id, sessionId, spec }: NewTask): Promise<void> {
  const last = (await step.lock("session_id = $1 AND id <> $2", sessionId, id)).at(-1);
  if (last && last.id === spec.follows && last.phase === "settled") return;
  throw new DeputeError("conflict", `Task ${last?.id} is still running in this session. Steer it, or wait for it.`);
}
