import { createHash } from "node:crypto";
import type { Pool } from "pg";
import type { Clock, PgBoss } from "pg-boss";
import { CLUSTER_LEASE_MS } from "../../core/store.ts";
import type { TaskSpec } from "../../core/task.ts";
import { explainMissingPackage } from "../missing-package.ts";
import type { Database, Transaction } from "./database.ts";

/** Where a task waits, and what sets it apart there. */
export interface Placement {
  readonly queue: string;
  readonly needs: string;
}

export interface Job {
  readonly id: string;
  readonly queue: string;
}

export interface FetchedJob extends Job {
  readonly taskId: string;
}

export interface NewJob extends FetchedJob, Placement {
  readonly rank: number;
}

/** A job ends when its task parks or settles, and in no other way. */
const QUEUE_OPTIONS = {
  heartbeatSeconds: CLUSTER_LEASE_MS / 1000,
  // The most that it allows. Past it the job is offered again, and a task whose holder still renews stays where it is.
  expireInSeconds: 14 * 86_400,
  retentionSeconds: 10 * 365 * 86_400,
  retryLimit: 1_000_000,
};

/** pg-boss's own timers must not hold the process open. */
const clock: Clock = {
  now: Date.now,
  setTimeout: (act, ms) => setTimeout(act, ms).unref(),
  setInterval: (act, ms) => setInterval(act, ms).unref(),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
  clearInterval: (timer) => clearInterval(timer as NodeJS.Timeout),
};

const digest = (facts: unknown) => createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 24);

function byQueue<Each extends Job>(jobs: readonly Each[]): Map<string, Each[]> {
  const groups = new Map<string, Each[]>();
  for (const job of jobs) groups.get(job.queue)?.push(job) ?? groups.set(job.queue, [job]);
  return groups;
}

const idsOf = (jobs: readonly Job[]) => jobs.map(({ id }) => id);

/** pg-boss, with a queue for each placement. It is loaded on first use, since most commands only read. */
export class Queue {
  readonly host: string;
  /** Its own, since it is called on from inside transactions that may hold all of the store's. */
  readonly #pool: Pool;
  readonly #created = new Set<string>();
  #boss?: Promise<PgBoss>;
  #supervising?: Promise<void>;

  constructor(db: Database, host: string) {
    this.host = host;
    this.#pool = db.newPool(2);
  }

  /** Creates the task's queue if it is new. */
  async place(spec: TaskSpec): Promise<Placement> {
    const host = spec.host ?? (spec.remote ? null : this.host);
    const labels = spec.labels ?? [];
    const queue = digest([host, labels]);
    if (!this.#created.has(queue)) {
      await (await this.started()).createQueue(queue, QUEUE_OPTIONS);
      const sql = "INSERT INTO depute.placements VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
      await this.#pool.query(sql, [queue, host, labels]);
      this.#created.add(queue);
    }
    return { queue, needs: digest([spec.tools, spec.model, spec.worker]) };
  }

  /** Older trees go first. */
  async add(db: Transaction, jobs: readonly NewJob[]): Promise<void> {
    for (const [queue, group] of byQueue(jobs)) {
      const rows = group.map(({ id, taskId, rank, needs }) => ({
        id,
        data: { taskId },
        priority: -(rank % 2 ** 31),
        group: { id: needs },
      }));
      await (await this.started()).insert(queue, rows, { db });
    }
  }

  async remove(db: Transaction, jobs: readonly Job[]): Promise<void> {
    for (const [queue, group] of byQueue(jobs)) await (await this.started()).deleteJob(queue, idsOf(group), { db });
  }

  /** A job that is fetched and then gets no heartbeat is offered again. */
  async fetch(queue: string, batchSize: number, exceptNeeds: string[]): Promise<FetchedJob[]> {
    const boss = await this.started();
    const jobs = await boss.fetch<{ taskId: string }>(queue, { batchSize, ignoreGroups: exceptNeeds });
    return jobs.map(({ id, data }) => ({ id, queue, taskId: data.taskId }));
  }

  async heartbeat(jobs: readonly Job[]): Promise<void> {
    for (const [queue, group] of byQueue(jobs)) await (await this.started()).touch(queue, idsOf(group));
  }

  /** Offers again the jobs whose heartbeats have stopped. A failure loses nothing: the next pass does the same. */
  supervise(): void {
    this.#supervising ??= this.started()
      .then((boss) => boss.supervise())
      .catch(() => {})
      .finally(() => (this.#supervising = undefined));
  }

  async close(): Promise<void> {
    await this.#supervising;
    await this.#boss?.then((boss) => boss.stop({ graceful: false })).catch(() => {});
    if (!this.#pool.ending) await this.#pool.end();
  }

  started(): Promise<PgBoss> {
    this.#boss ??= this.#start().catch((error) => {
      this.#boss = undefined;
      throw error;
    });
    return this.#boss;
  }

  async #start(): Promise<PgBoss> {
    const { PgBoss } = await import("pg-boss").catch(explainMissingPackage);
    const boss = new PgBoss({
      db: { executeSql: (sql, values) => this.#pool.query(sql, values) },
      schema: "depute_queue",
      clock,
      schedule: false,
      supervise: false,
      registerInstance: false,
      monitorIntervalSeconds: 1,
      openTelemetry: { enabled: false },
    });
    // These come from its background upkeep, which tries again. Our own calls reject.
    return boss.on("error", () => {}).start();
  }
}
