import { hasCode } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import type { Change, Claim, Lease, NewTask, RunnerInfo, Store, TaskRef, TaskRow } from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import { processIdentity } from "../host/identity.ts";
import { type BlockedTree, retireLost, sortOrphans, tendedIn } from "./adoption.ts";
import { carry } from "./carry.ts";
import { Clocks } from "./clocks.ts";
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
const LONGEST_REST_MS = 30_000;
/** A long queue is taken over a beat at a time, so that a server answers meanwhile. */
const ORPHANS_A_BEAT = 2000;

/** Like `performance.now()`, whose first use loads nine modules. */
const steadyMs = () => process.uptime() * 1000;

const pause = (ms: number) => new Promise((resume) => setTimeout(resume, ms));

/** Holds this process's leases: fills its slots from the queue, keeps its tasks, and takes over the orphans it tends. */
export class Runner {
  info: RunnerInfo;
  readonly #options: RunnerOptions;
  readonly #store: Store;
  readonly #running = new Map<LeasedTask, Promise<void>>();
  readonly #byId = new Map<string, LeasedTask>();
  /** The tasks that this runner sees to their end, each with its root. */
  readonly #tended = new Map<string, string>();
  /** By task: leases whose work broke off on a failure of the store or a full disk, and when to try again. */
  readonly #dropped = new Map<string, { readonly lease: Lease; dueAt: number }>();
  readonly #clocks: Clocks;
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
  /** How many orphans it last had to leave, and so must look past. */
  #blockedTrees = 0;
  #closed = false;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#store = options.store;
    this.#maxRunning = options.maxRunning;
    this.#clocks = new Clocks(options.store, options.onFault);
    const leaseMs = Math.min(options.leaseMs, options.store.maxLeaseMs ?? options.leaseMs);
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
    const deadline = steadyMs() + ms;
    while ((this.#running.size > 0 || this.#claiming) && steadyMs() < deadline) await pause(20);
  }

  /** Frees the tasks of lost runners, and resolves with every orphan. */
  async findOrphans(): Promise<TaskRow[]> {
    await retireLost(this.#store, this.info.id);
    return this.#store.orphans();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#beat);
    this.#clocks.clearAll();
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
    this.#clocks.clear(taskId);
    if (this.#tended.delete(taskId) && this.#tended.size === 0 && !this.#staying) this.#beat?.unref();
  }

  /** Queues the orphans of these trees where its next claim finds them. Resolves with the trees that it had to leave. */
  async #adoptOrphans(roots: ReadonlySet<string> | "all"): Promise<BlockedTree[]> {
    const store = this.#store;
    await retireLost(store, this.info.id);
    if (store.shared) {
      // A lost runner's tasks are back in the queue, and a job that pg-boss offers again comes with no news.
      if (!this.#closed) await store.adopt([], this.info);
      this.#fillSlots(true);
      return [];
    }
    const takesAll = roots === "all";
    const orphans = await (takesAll
      ? store.orphans(undefined, this.#blockedTrees + ORPHANS_A_BEAT)
      : store.orphans([...roots]));
    const adopter = { tended: takesAll ? undefined : this.#tended, obstacleTo: this.#options.obstacleTo };
    const { wanted, toStop, blocked } = await sortOrphans(store, orphans, adopter);
    if (wanted.length > 0 && !this.#closed) await store.adopt(wanted, this.info);
    if (toStop.length > 0 && !this.#closed) await store.adopt(toStop, this.info, true);
    if (takesAll) this.#blockedTrees = blocked.length;
    for (const { rootId } of blocked) for (const id of tendedIn(this.#tended, rootId)) this.#untend(id);
    return blocked;
  }

  #notice({ taskId, phase, unseen }: Change): void {
    if (phase === "settled") this.#untend(taskId);
    else if (phase === "queued") {
      // A runner that thaws learns here that its task was taken, and lets go before its next write.
      if (unseen) this.#byId.get(taskId)?.catchUp();
      this.#fillSlots(true);
    } else if (phase === "leased" && unseen) {
      // Deferred, since the news may share a commit with the claim that starts the task.
      setImmediate(() => this.#byId.get(taskId)?.catchUp());
      // It may be a stop, which needs no room.
      const dropped = this.#dropped.get(taskId);
      if (dropped) dropped.dueAt = 0;
    }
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
      const claims = await this.#store.claim(this.info.id, slots, {
        labels: this.#labels,
        tended: this.#staying ? undefined : this.#tended.keys(),
        canRun: (spec) => !this.#options.obstacleTo(spec),
      });
      this.#maybeQueued = claims.length >= slots;
      for (const claim of claims) this.#start(claim);
    } catch (error) {
      this.#options.onFault(undefined, error);
      this.#maybeQueued = true;
      await pause(IDLE_MS);
    }
  }

  #start(claim: Claim): void {
    if (this.#closed) return;
    const { crew, onFault } = this.#options;
    const task = new LeasedTask(this.#store, claim, this.#options);
    this.#byId.get(task.id)?.letGo();
    this.#byId.set(task.id, task);
    const startedAt = steadyMs();
    const run = carry(task, crew, () => this.#clocks.start(task))
      .catch((error) => {
        if (hasCode(error, "lease_lost", "closed")) return;
        task.letGo(error);
        // What fills a disk may be the attempt itself, so it rests as long as it ran.
        const now = steadyMs();
        const rest = hasCode(error, "disk_full") ? Math.min(now - startedAt, LONGEST_REST_MS) : 0;
        this.#dropped.set(task.id, { lease: task.lease, dueAt: now + rest });
        onFault(task.rootId, error);
      })
      .finally(() => {
        this.#running.delete(task);
        if (this.#byId.get(task.id) === task) this.#byId.delete(task.id);
        this.#fillSlots();
      });
    this.#running.set(task, run);
  }

  async #keepUp(): Promise<void> {
    try {
      if (Math.abs(Date.now() - this.#renewedAt) >= this.info.leaseMs / 4) {
        this.#renewedAt = Date.now();
        await this.#store.renew(this.info);
      }
      for (const [id, { lease, dueAt }] of this.#dropped) {
        if (dueAt > steadyMs()) continue;
        await this.#store.release(lease).catch(unlessLost);
        if (this.#dropped.get(id)?.lease === lease) this.#dropped.delete(id);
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
