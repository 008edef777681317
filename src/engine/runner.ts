import { hasCode } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import {
  type Change,
  CLUSTER_LEASE_MS,
  type Claim,
  type Interest,
  type Lease,
  type NewTask,
  type RunnerInfo,
  type Store,
  type TaskRef,
  type TaskRow,
} from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import { isAlive, isOfThisBoot, processIdentity } from "../host/identity.ts";
import { carry } from "./carry.ts";
import type { Crew } from "./crew.ts";
import { LeasedTask, type Surroundings } from "./leased-task.ts";

export interface RunnerOptions extends Surroundings {
  readonly store: Store;
  readonly crew: Crew;
  readonly maxRunning: number;
  readonly leaseMs: number;
  /** An error, if this process lacks a tool or a key that the task needs. */
  obstacleTo(spec: TaskSpec): unknown;
  /** This tree, or with no root every tree, cannot go on for now. It is safe, and is tried again at the next beat. */
  onFault(rootId: string | undefined, error: unknown): void;
}

export interface StayOptions {
  /** In a cluster, it also takes the tasks that ask for some of these. */
  readonly labels?: readonly string[];
  /** Default: `engine.max_running`. */
  readonly maxRunning?: number;
}

const BEAT_MS = 1000;
const IDLE_MS = 250;

const pause = (ms: number) => new Promise((resume) => setTimeout(resume, ms));

const isDead = (store: Store, process: string) =>
  isAlive(process) === false && (!store.shared || isOfThisBoot(process));

/** The runners that have died or frozen. */
export async function lostRunners(store: Store): Promise<string[]> {
  const runners = await store.runners();
  return runners.filter(({ expired, process }) => expired || isDead(store, process)).map(({ id }) => id);
}

/** Holds this process's leases: fills its slots from the queue, keeps its tasks, and takes over the orphans it tends. */
export class Runner {
  info: RunnerInfo;
  readonly #options: RunnerOptions;
  readonly #store: Store;
  readonly #running = new Map<LeasedTask, Promise<void>>();
  readonly #byId = new Map<string, LeasedTask>();
  /** The tasks that this runner sees to their end, each with its root. */
  readonly #tended = new Map<string, string>();
  /** Leases whose work broke off on a store failure. */
  readonly #dropped = new Set<Lease>();
  /** They run on while their tasks are parked. */
  readonly #clocks = new Map<string, NodeJS.Timeout>();
  #unwatch?: () => void;
  #beat?: NodeJS.Timeout;
  #renewedAt = 0;
  #claiming?: Promise<void>;
  /** The last claim filled every slot, so more may be waiting. */
  #maybeQueued = false;
  /** Something was queued since the last claim. Even with no slot free, it may be a task that only needs stopping. */
  #lookAgain = false;
  /** It takes over every orphan, not only those that it tends. */
  #staying = false;
  #labels: readonly string[] = [];
  #maxRunning: number;
  /** A claim failed over the network, so it may have leased tasks that this runner never heard of. */
  #mayHoldUnknown = false;
  #closed = false;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#store = options.store;
    this.#maxRunning = options.maxRunning;
    const leaseMs = options.store.shared ? Math.min(options.leaseMs, CLUSTER_LEASE_MS) : options.leaseMs;
    this.info = { id: newId(), process: processIdentity(), offer: null, leaseMs };
  }

  /** Resolves with the task's id, or with the id of the task that already has its key. */
  async submit(task: NewTask): Promise<string> {
    this.#tend({ id: task.id, rootId: task.id });
    let id: string | undefined;
    try {
      id = await this.#store.submit(task, this.info);
      return id;
    } finally {
      if (id !== task.id) this.#untend(task.id);
    }
  }

  /** `ids` are the task's and those of the descendants that go on with it. */
  async reopen(task: TaskRef, ids: readonly string[]): Promise<void> {
    this.#tend(task);
    await this.#store.reopen(ids, this.info);
  }

  /** Sees these tasks to their end: it takes them now if they are orphans, and later if they become so. */
  async takeOver(tasks: readonly TaskRef[]): Promise<void> {
    for (const task of tasks) this.#tend(task);
    for (const { id } of tasks) if ((await this.#store.task(id))?.phase === "settled") this.#untend(id);
    const [blocked] = await this.#adoptOrphans(new Set(tasks.map(({ rootId }) => rootId)));
    if (blocked) throw blocked.obstacle;
  }

  tends(taskId: string): boolean {
    return this.#tended.has(taskId);
  }

  /** Accepts detached tasks that match the offer, and resolves when it has none left. */
  async workUntilIdle(first: TaskRef, offer: string): Promise<void> {
    this.info = { ...this.info, offer };
    await this.takeOver([first]);
    do await pause(IDLE_MS);
    while (!this.#closed && (this.#running.size > 0 || !(await this.#store.retire(this.info.id, "idle"))));
  }

  /** From now on, accepts detached tasks that match the offer and takes over every orphan that it can run. */
  async stay(offer: string, { labels = [], maxRunning = this.#maxRunning }: StayOptions = {}): Promise<void> {
    this.#labels = labels;
    this.#maxRunning = maxRunning;
    this.info = { ...this.info, offer };
    this.#staying = true;
    this.#startBeating();
    await this.#store.renew(this.info);
    await this.#adoptOrphans("all");
  }

  /** Takes on nothing new, and resolves when what it has is done or the time is up. */
  async drain(ms: number): Promise<void> {
    this.info = { ...this.info, offer: null };
    this.#staying = false;
    if (!this.#beat) return;
    await this.#store.renew(this.info).catch(() => {});
    const deadline = performance.now() + ms;
    while ((this.#running.size > 0 || this.#claiming) && performance.now() < deadline) await pause(20);
  }

  /** Frees the tasks of lost runners, and resolves with every orphan. */
  async findOrphans(): Promise<TaskRow[]> {
    await this.#retireLost();
    return this.#store.orphans();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#beat);
    for (const clock of this.#clocks.values()) clearTimeout(clock);
    if (!this.#unwatch) return;
    this.#unwatch();
    await this.#claiming;
    for (const task of this.#running.keys()) task.letGo();
    await Promise.all(this.#running.values());
    // If this cannot be written, the process's end frees the tasks just the same.
    await this.#store.retire(this.info.id, "closed").catch(() => {});
  }

  /** Until the task ends, this holds the process open. */
  #tend({ id, rootId }: TaskRef): void {
    if (this.#closed) return;
    this.#startBeating();
    this.#tended.set(id, rootId);
  }

  #startBeating(): void {
    this.#unwatch ??= this.#store.watch((change) => this.#notice(change));
    this.#beat ??= setInterval(() => void this.#keepUp(), Math.min(BEAT_MS, this.info.leaseMs / 4));
    this.#beat.ref();
  }

  #untend(taskId: string): void {
    clearTimeout(this.#clocks.get(taskId));
    this.#clocks.delete(taskId);
    if (this.#tended.delete(taskId) && this.#tended.size === 0 && !this.#staying) this.#beat?.unref();
  }

  async #retireLost(): Promise<void> {
    const others = (await this.#store.runners()).filter(({ id }) => id !== this.info.id);
    const retirements = others.map(({ id, process, expired }) => {
      const hasDied = isDead(this.#store, process);
      return (hasDied || expired) && this.#store.retire(id, "crashed", !hasDied);
    });
    await Promise.all(retirements);
  }

  /** Resolves with the trees that it had to leave. */
  async #adoptOrphans(roots: ReadonlySet<string> | "all"): Promise<{ rootId: string; obstacle: unknown }[]> {
    if (this.#store.shared) {
      // A lost runner's tasks go back to the queue, where what this one cannot run waits for one that can.
      await this.#retireLost();
      if (!this.#closed) await this.#store.adopt([], this.info);
      this.#fillSlots(true);
      return [];
    }
    const wanted: string[] = [];
    const toStop: string[] = [];
    const blocked = [];
    for (const { id, rootId, stopping } of await this.findOrphans()) {
      if (roots !== "all" && !roots.has(rootId)) continue;
      // Stopping takes no model or tool, and is no reason to set the rest of a crashed tree going.
      if (roots !== "all" && (await this.#onlyStops(rootId))) {
        toStop.push(rootId);
        continue;
      }
      const obstacle = stopping ? undefined : this.#options.obstacleTo(await this.#store.spec(id));
      if (obstacle) blocked.push({ rootId, obstacle });
      else wanted.push(rootId);
    }
    if (wanted.length > 0 && !this.#closed) await this.#store.adopt(wanted, this.info);
    if (toStop.length > 0 && !this.#closed) await this.#store.adopt(toStop, this.info, true);
    for (const { rootId } of blocked) for (const id of this.#tendedIn(rootId)) this.#untend(id);
    return blocked;
  }

  #tendedIn(rootId: string): string[] {
    return this.#tended.has(rootId) ? [rootId] : [...this.#tended].flatMap(([id, root]) => (root === rootId ? id : []));
  }

  async #onlyStops(rootId: string): Promise<boolean> {
    if (this.#tended.has(rootId)) return false;
    const rows = await Promise.all(this.#tendedIn(rootId).map((id) => this.#store.task(id)));
    return rows.every((row) => row?.stopping || row?.phase === "settled");
  }

  #notice({ taskId, phase, unseen }: Change): void {
    // A runner that thaws learns here that its task was taken, and lets go before its next write.
    if (phase === "queued" && unseen && this.#store.shared) this.#byId.get(taskId)?.catchUp();
    if (phase === "queued") this.#fillSlots(true);
    else if (phase === "settled") this.#untend(taskId);
    // Deferred, since the news may share a commit with the claim that starts the task.
    else if (phase === "leased" && unseen) setImmediate(() => this.#byId.get(taskId)?.catchUp());
  }

  #fillSlots(newlyQueued = false): void {
    const hasRoom = this.#running.size < this.#maxRunning;
    this.#lookAgain ||= newlyQueued;
    if (this.#claiming || this.#closed || !(this.#lookAgain || (this.#maybeQueued && hasRoom))) return;
    this.#lookAgain = false;
    this.#claiming = this.#claim().then(() => {
      this.#claiming = undefined;
      this.#fillSlots();
    });
  }

  async #claim(): Promise<void> {
    const slots = Math.max(0, this.#maxRunning - this.#running.size);
    try {
      const claims = await this.#store.claim(this.info.id, slots, this.#store.shared ? this.#interest() : undefined);
      this.#maybeQueued = claims.length >= slots;
      for (const claim of claims) this.#start(claim);
    } catch (error) {
      this.#options.onFault(undefined, error);
      this.#mayHoldUnknown = this.#store.shared === true;
      this.#maybeQueued = true;
      await pause(IDLE_MS);
    }
  }

  #interest(): Interest {
    return {
      labels: this.#labels,
      tended: this.#staying ? undefined : [...this.#tended.keys()],
      canRun: (spec) => !this.#options.obstacleTo(spec),
    };
  }

  #start(claim: Claim): void {
    if (this.#closed) return;
    const { crew, onFault } = this.#options;
    const task = new LeasedTask(this.#store, claim, this.#options);
    this.#byId.get(task.id)?.letGo();
    this.#byId.set(task.id, task);
    const run = carry(task, crew, () => this.#startClock(task))
      .catch((error) => {
        if (hasCode(error, "lease_lost", "closed")) return;
        this.#dropped.add(task.lease);
        onFault(task.rootId, error);
      })
      .finally(() => {
        this.#running.delete(task);
        if (this.#byId.get(task.id) === task) this.#byId.delete(task.id);
        this.#fillSlots();
      });
    this.#running.set(task, run);
  }

  /** A task's time counts from when this runner first has it, so that a resumed task gets it afresh. */
  #startClock({ id, rootId, state }: LeasedTask): void {
    const { timeoutMs } = state.spec;
    if (!timeoutMs || this.#clocks.has(id)) return;
    const why = `The time limit of ${timeoutMs / 1000} s was reached.`;
    const timeOut = () => this.#store.stop([id], "timeout", why).catch((error) => this.#options.onFault(rootId, error));
    this.#clocks.set(id, setTimeout(timeOut, timeoutMs).unref());
  }

  async #keepUp(): Promise<void> {
    try {
      if (this.#mayHoldUnknown) {
        await this.#store.retire(this.info.id, "closed");
        this.#mayHoldUnknown = false;
        this.#renewedAt = 0;
      }
      if (Math.abs(Date.now() - this.#renewedAt) >= this.info.leaseMs / 4) {
        this.#renewedAt = Date.now();
        await this.#store.renew(this.info);
      }
      for (const lease of this.#dropped) {
        await this.#store.release(lease).catch(unlessLost);
        this.#dropped.delete(lease);
      }
      if (this.#tended.size === 0 && !this.#staying) return;
      const blocked = await this.#adoptOrphans(this.#staying ? "all" : new Set(this.#tended.values()));
      for (const { rootId, obstacle } of blocked) this.#options.onFault(rootId, obstacle);
    } catch (error) {
      if (!this.#closed) this.#options.onFault(undefined, error);
    }
  }
}

function unlessLost(error: unknown): void {
  if (!hasCode(error, "lease_lost")) throw error;
}
