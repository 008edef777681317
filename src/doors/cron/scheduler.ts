import { setImmediate as breathe, setTimeout as sleep } from "node:timers/promises";
import { claimSlot } from "../../library/cron/slots.ts";
import { LATE_MS } from "../../library/cron/status.ts";
import { JOB, type Job, RUN, type Run, type RunEntry } from "../../library/cron/types.ts";
import { type CronContext, claim, finishRun } from "./runs.ts";

/** After an outage, this many jobs catch up at once. A slow one gives up its place after a while. */
const CATCH_UP_LANES = 4;
const LANE_MS = 15_000;
const FAULT_PAUSE_MS = 30_000;

export interface Observer {
  onRun(run: Run): void;
  onFault(error: unknown): void;
}

/** Turns what is due into work. All that matters is in the records: it only remembers what it is busy with. */
export class Scheduler {
  readonly #context: CronContext;
  readonly #observer: Observer;
  /** By the id of a job that waits to be claimed, or of a run. */
  readonly #busy = new Map<string, Promise<void>>();
  readonly #pausedUntil = new Map<string, number>();
  readonly #lanes: Promise<unknown>[] = [];
  #catchUps = 0;

  constructor(context: CronContext, observer: Observer) {
    this.#context = context;
    this.#observer = observer;
  }

  /** Picks up unfinished runs and deliveries. `leaveLive` passes over a run that a live process is working on. */
  async recover({ leaveLive }: { readonly leaveLive: boolean }): Promise<void> {
    const { depute, now } = this.#context;
    for (const { key, value } of await depute.records.list<RunEntry>(RUN, { dueBy: now() })) {
      if (this.#isTaken(key)) continue;
      const { task_id, status } = value.run;
      const task = task_id && status === "running" ? await (await depute.task(task_id)).status() : undefined;
      if (task && !task.ended_at && !task.orphaned && leaveLive) continue;
      const finished = this.#finish(key);
      // Or its job's next slot would be skipped for a run that is over.
      if (task?.ended_at) await finished;
    }
  }

  async fireDue(): Promise<void> {
    const { depute, now } = this.#context;
    for (const { key, dueAt } of await depute.records.list<Job>(JOB, { dueBy: now() })) {
      if (this.#isTaken(key)) continue;
      void this.#track(key, () => (now() - (dueAt ?? 0) > LATE_MS ? this.#catchUp(key) : this.#fire(key)));
    }
  }

  async idle(): Promise<void> {
    while (this.#busy.size > 0) await Promise.all(this.#busy.values());
  }

  /** Resolves once the slot is claimed, with the end of its run. */
  async #fire(id: string): Promise<Promise<void>[]> {
    const { now, signal } = this.#context;
    if (signal?.aborted) return [];
    const runs = await claim(this.#context, id, (job) => claimSlot(job, now()));
    for (const run of runs) if (run.status === "skipped") this.#observer.onRun(run);
    return runs.filter(({ status }) => status === "running").map(({ run_id }) => this.#finish(run_id));
  }

  #catchUp(id: string): Promise<unknown> {
    const lane = this.#catchUps++ % CATCH_UP_LANES;
    const fired = Promise.resolve(this.#lanes[lane]).then(() => breathe().then(() => this.#fire(id)));
    this.#lanes[lane] = fired.then(
      (runs) => Promise.race([Promise.all(runs), sleep(LANE_MS, undefined, { ref: false })]),
      () => {},
    );
    return fired;
  }

  #finish(id: string): Promise<void> {
    return this.#track(id, async () => this.#observer.onRun(await finishRun(this.#context, id)));
  }

  #isTaken(id: string): boolean {
    if ((this.#pausedUntil.get(id) ?? 0) <= this.#context.now()) this.#pausedUntil.delete(id);
    return this.#busy.has(id) || this.#pausedUntil.has(id);
  }

  #track(id: string, work: () => Promise<unknown>): Promise<void> {
    const { now, signal } = this.#context;
    const onError = (error: unknown) => {
      this.#pausedUntil.set(id, now() + FAULT_PAUSE_MS);
      if (!signal?.aborted) this.#observer.onFault(error);
    };
    const done =
      this.#busy.get(id) ??
      work()
        .then(() => {}, onError)
        .finally(() => this.#busy.delete(id));
    this.#busy.set(id, done);
    return done;
  }
}
