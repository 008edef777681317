import type { JournalEvent } from "../../core/events.ts";
import type { Claim, Interest } from "../../core/store.ts";
import { eventOf, type StoredEvent } from "../rows.ts";
import type { Database, Sql } from "./database.ts";
import type { FetchedJob, Queue } from "./queue.ts";
import { EXPIRED, rowsWhere } from "./reader.ts";
import type { Head, Transition } from "./transition.ts";

/** What a runner may get. Nothing is locked yet, so each task is looked at again when it is leased. */
export interface Candidates {
  readonly ids: readonly string[];
  readonly jobs: readonly FetchedJob[];
}

/** After this long, a stopped task is not waiting for a runner that it suits, and any may end it. */
const STOP_ANYWHERE_MS = 3000;
/** How long a runner passes over tasks like one that it could not run. */
const REFUSAL_MS = 60_000;

const LOOK = `WITH suited AS (
  SELECT queue FROM depute.placements WHERE (host IS NULL OR host = $1) AND labels <@ $2
), tended AS (
  SELECT root_id, stopping IS NULL AND ended_at IS NULL AS goes_on FROM depute.tasks WHERE id = ANY($3)
) SELECT ARRAY(SELECT queue FROM suited ORDER BY random()) AS queues, ARRAY(
  SELECT id FROM depute.tasks
  WHERE phase = 'queued' AND stopping IS NOT NULL AND ($3 IS NULL OR root_id IN (SELECT root_id FROM tended))
    AND (queue IN (SELECT queue FROM suited) OR started_at IS NULL OR stopping = 'interrupted'
      AND (SELECT at FROM depute.events WHERE task = tasks.n AND seq = tasks.seq) < depute.now_ms() - ${STOP_ANYWHERE_MS})
) || ARRAY(
  SELECT id FROM depute.tasks
  WHERE phase = 'queued' AND stopping IS NULL AND root_id IN (SELECT root_id FROM tended WHERE goes_on)
    AND queue IN (SELECT queue FROM suited) AND needs <> ALL($4)
  ORDER BY rank, n LIMIT $5
) AS ids`;

/** Finds and leases work. A worker fetches from pg-boss; a process that only tends some trees picks their tasks out. */
export class Claims {
  readonly #db: Database;
  readonly #queue: Queue;
  /** Until when, by the digest of what the task needed. */
  readonly #refused = new Map<string, number>();

  constructor(db: Database, queue: Queue) {
    this.#db = db;
    this.#queue = queue;
  }

  async find(slots: number, { labels, tended }: Interest): Promise<Candidates> {
    for (const [needs, until] of this.#refused) if (until < performance.now()) this.#refused.delete(needs);
    const refused = [...this.#refused.keys()];
    const [found] = await this.#db.all<{ queues: string[]; ids: string[] }>(
      LOOK,
      ...[this.#queue.host, labels, tended && [...tended], refused, slots],
    );
    const jobs: FetchedJob[] = [];
    for (const queue of tended ? [] : (found?.queues ?? [])) {
      const room = slots - jobs.length;
      if (room > 0) jobs.push(...(await this.#db.patiently(() => this.#queue.fetch(queue, room, refused))));
    }
    return { ids: found?.ids ?? [], jobs };
  }

  async lease(step: Transition, runnerId: string, { ids, jobs }: Candidates, { canRun }: Interest): Promise<Claim[]> {
    // Holds off `retire`, which would miss these tasks.
    const [enlisted] = await step.tx.all("SELECT FROM depute.runners WHERE id = $1 FOR KEY SHARE", runnerId);
    const heads = await step.lock("id = ANY($1)", [...ids, ...jobs.map(({ taskId }) => taskId)]);
    const [fetched, picked] = [new Set<string | null>(jobs.map(({ id }) => id)), new Set(ids)];
    const current = new Set(heads.map(({ jobId }) => jobId));
    for (const job of jobs) if (!current.has(job.id)) step.discard(job);

    const free: Head[] = [];
    for (const head of heads.sort((a, b) => a.rank - b.rank)) {
      if (head.phase === "queued" && (fetched.has(head.jobId) || picked.has(head.id))) free.push(head);
      else if (head.phase === "leased" && fetched.has(head.jobId) && (await hasLapsed(step.tx, head))) free.push(head);
    }
    if (free.length === 0) return [];
    const freeIds = free.map(({ id }) => id);
    const rows = new Map((await rowsWhere(step.tx, "id = ANY($1)", freeIds)).map((row) => [row.id, row]));
    const journals = await sessionJournals(step.tx, freeIds);

    return free.flatMap((head) => {
      const [task, journal] = [rows.get(head.id), journals.get(head.id)];
      const submitted = journal?.findLast((event) => event.type === "task.submitted");
      if (!task || !journal || !submitted) return [];
      if (head.phase === "leased") journal.push(step.post(head, { type: "task.recovered" }));
      const isAble = head.stopping !== null || canRun(submitted.spec);
      if (!isAble && head.needs) this.#refused.set(head.needs, performance.now() + REFUSAL_MS);
      if (!isAble || !enlisted) {
        if (fetched.has(head.jobId)) step.enqueue(head);
        return [];
      }
      if (!fetched.has(head.jobId)) step.dropJob(head);
      Object.assign(head, { phase: "leased", runnerId, epoch: head.epoch + 1, seen: head.seq });
      head.startedAt ??= step.tx.now;
      return { lease: { taskId: head.id, epoch: head.epoch }, task, journal };
    });
  }
}

/** Heartbeats also stop while the server is down. A holder that is still there keeps its task, and its job. */
async function hasLapsed(tx: Sql, { runnerId }: Head): Promise<boolean> {
  return (await tx.all(`SELECT FROM depute.runners WHERE id = $1 AND NOT ${EXPIRED}`, runnerId)).length === 0;
}

async function sessionJournals(tx: Sql, ids: readonly string[]): Promise<Map<string, JournalEvent[]>> {
  const rows = await tx.all<StoredEvent & { id: string }>(
    `SELECT claimed.id, events.seq, at, body FROM depute.tasks AS claimed
     JOIN depute.tasks AS turn ON turn.session_id = claimed.session_id AND (turn.n = claimed.n OR claimed.follows IS NOT NULL)
     CROSS JOIN LATERAL (SELECT * FROM depute.events WHERE task = turn.n ORDER BY seq) AS events
     WHERE claimed.id = ANY($1) ORDER BY turn.n, events.seq`,
    ids,
  );
  const journals = new Map(ids.map((id): [string, JournalEvent[]] => [id, []]));
  for (const row of rows) journals.get(row.id)?.push(eventOf(row));
  return journals;
}
