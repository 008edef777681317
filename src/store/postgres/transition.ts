import { randomUUID } from "node:crypto";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import type { Change, Lease, NewTask } from "../../core/store.ts";
import { changeOf, columnsOf, heldUnder, type TaskHead } from "../rules.ts";
import { announce } from "./changes.ts";
import type { Transaction } from "./database.ts";
import type { Job, NewJob, Queue } from "./queue.ts";
import { eventsAfter, specOf } from "./reader.ts";

/** A task's row, locked. What a transition changes here is written when it ends. */
export interface Head extends TaskHead {
  readonly rank: number;
  readonly receipt: string | null;
  runnerId: string | null;
  wakeAfter: number;
  status: string | null;
  confidence: string | null;
  endedAt: number | null;
  queue: string | null;
  needs: string | null;
  jobId: string | null;
}

const HEAD = `n, id, root_id AS "rootId", parent_id AS "parentId", rank, receipt, phase, runner_id AS "runnerId", epoch,
  seq, seen, wake_after AS "wakeAfter", stopping, status, confidence, started_at AS "startedAt", ended_at AS "endedAt",
  queue, needs, job_id AS "jobId"`;

const INSERT = `INSERT INTO depute.tasks
    (n, root_id, parent_id, rank, phase, created_at, id, key, session_id, title, cwd, door, caller, follows, worktree, queue, needs)
  SELECT n, coalesce($1, id), $2, coalesce($3, n), 'queued', $4, id, key, session, title, cwd, door, caller, follows, worktree, queue, needs
  FROM (SELECT nextval('depute.tasks_n_seq') AS n, * FROM unnest(
    $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[], $12::text[], $13::text[], $14::text[], $15::text[]
  ) AS given (id, key, session, title, cwd, door, caller, follows, worktree, queue, needs)) AS numbered
  ON CONFLICT (md5(key)) WHERE key IS NOT NULL DO NOTHING RETURNING ${HEAD}`;

const SAVE = `WITH written AS (
  INSERT INTO depute.events (task, seq, at, body) SELECT task, seq, $1, body
  FROM unnest($2::bigint[], $3::int[], $4::text[]) AS new (task, seq, body)
), saved AS (
  UPDATE depute.tasks SET (phase, runner_id, epoch, seq, seen, wake_after, stopping, status, confidence, started_at, ended_at, queue, needs, job_id)
    = (h.phase, "runnerId", h.epoch, h.seq, h.seen, "wakeAfter", h.stopping, h.status, h.confidence, "startedAt", "endedAt", h.queue, h.needs, "jobId")
  FROM json_to_recordset($5) AS h (n bigint, phase text, "runnerId" text, epoch int, seq int, seen int, "wakeAfter" int,
    stopping text, status text, confidence text, "startedAt" bigint, "endedAt" bigint, queue text, needs text, "jobId" uuid)
  WHERE tasks.n = h.n AND tasks.n = ANY($6) RETURNING tasks.*
) SELECT count(${announce("$7")}) FROM saved`;

/**
 * One transaction's changes to tasks, journals and the queue, gathered so that they take few statements.
 *
 * Locks are taken in one order: tasks from the newest to the oldest, so a child before its parent, then budgets, then
 * jobs. The rare deadlock that this leaves is retried.
 */
export class Transition {
  readonly tx: Transaction;
  readonly #queue: Queue;
  readonly #heads = new Map<string, { head: Head; before: string }>();
  readonly #events: { task: number; seq: number; body: string }[] = [];
  readonly #queued = new Set<Head>();
  readonly #ended: Job[] = [];

  constructor(tx: Transaction, queue: Queue) {
    this.tx = tx;
    this.#queue = queue;
  }

  /** The condition sees the rows as they were before this transition. */
  async lock(condition: string, ...values: unknown[]): Promise<Head[]> {
    const sql = `SELECT ${HEAD} FROM depute.tasks WHERE ${condition} ORDER BY n DESC FOR UPDATE`;
    return (await this.tx.all<Head>(sql, ...values)).map((row) => this.#track(row)).reverse();
  }

  async fence(lease: Lease): Promise<Head> {
    return heldUnder(lease, (await this.lock("id = $1", lease.taskId))[0]);
  }

  async unsettledParentOf({ parentId }: Head): Promise<Head | undefined> {
    const [parent] = parentId ? await this.lock("id = $1", parentId) : [];
    return parent?.phase === "settled" ? undefined : parent;
  }

  /** Leaves out a task whose key is taken. */
  async insert(tasks: readonly NewTask[], parent?: Head): Promise<Head[]> {
    const rows = [];
    for (const task of tasks) {
      const { queue, needs } = await this.#queue.place(task.spec);
      rows.push([...columnsOf(task), queue, needs]);
    }
    const columns = transpose(rows);
    if (columns.length === 0) return [];
    const heads = await this.tx.all<Head>(INSERT, parent?.rootId, parent?.id, parent?.rank, this.tx.now, ...columns);
    const byId = new Map(heads.map((head) => [head.id, this.#track(head)]));
    for (const { id, spec } of tasks) {
      const head = byId.get(id);
      if (!head) continue;
      this.post(head, { type: "task.submitted", spec });
      this.enqueue(head);
    }
    return heads;
  }

  enqueue(head: Head): void {
    this.dropJob(head);
    head.phase = "queued";
    head.runnerId = null;
    head.jobId = randomUUID();
    this.#queued.add(head);
  }

  dropJob(head: Head): void {
    if (head.jobId && head.queue && !this.#queued.delete(head)) this.discard({ id: head.jobId, queue: head.queue });
    head.jobId = null;
  }

  discard(job: Job): void {
    this.#ended.push(job);
  }

  /** Writes to a journal from outside its lease. */
  post(head: Head, event: TaskEvent, wake = false): JournalEvent {
    this.#events.push({ task: head.n, seq: ++head.seq, body: JSON.stringify(event) });
    if (wake && head.phase === "parked") this.enqueue(head);
    return { ...event, seq: head.seq, at: this.tx.now };
  }

  /** Resolves with what the holder had not seen, and then its own events. */
  async appendAsHolder(head: Head, events: readonly TaskEvent[]): Promise<JournalEvent[]> {
    const news = head.seen < head.seq ? await eventsAfter(this.tx, head.id, head.seen) : [];
    for (const event of events) news.push(this.post(head, event));
    head.seen = head.seq;
    return news;
  }

  async save(origin: string): Promise<Change[]> {
    const jobs: NewJob[] = [];
    for (const head of this.#queued) {
      if (!head.queue) Object.assign(head, await this.#queue.place(await specOf(this.tx, head.id)));
      const { jobId, queue, needs, rank } = head;
      if (jobId && queue && needs) jobs.push({ id: jobId, queue, needs, rank, taskId: head.id });
    }
    const changed = [...this.#heads.values()].flatMap(({ head, before }) =>
      JSON.stringify(head) === before ? [] : head,
    );
    if (changed.length > 0) {
      const events = (["task", "seq", "body"] as const).map((column) => this.#events.map((event) => event[column]));
      const numbers = changed.map(({ n }) => n);
      await this.tx.all(SAVE, this.tx.now, ...events, JSON.stringify(changed), numbers, origin);
    }
    await this.#queue.remove(this.tx, this.#ended);
    await this.#queue.add(this.tx, jobs);
    return changed.map(changeOf);
  }

  #track(head: Head): Head {
    const known = this.#heads.get(head.id);
    if (!known) this.#heads.set(head.id, { head, before: JSON.stringify(head) });
    return known?.head ?? head;
  }
}

const transpose = (rows: readonly unknown[][]): unknown[][] =>
  (rows[0] ?? []).map((_, column) => rows.map((row) => row[column]));
