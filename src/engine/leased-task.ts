import type { Bid, Grant } from "../core/budget.ts";
import { DeputeError, hasCode } from "../core/errors.ts";
import type { JournalEvent, TaskEvent } from "../core/events.ts";
import { apply, fold, tallyAfter } from "../core/fold.ts";
import { newId, newSessionId } from "../core/ids.ts";
import { CALLBACK, type Callback, type Records } from "../core/records.ts";
import type { TaskState } from "../core/state.ts";
import type { Claim, Lease, Store, TaskRow } from "../core/store.ts";
import { liveTranscriptOf, type Outcome, type Remote, type TaskSpec } from "../core/task.ts";
import type { ChildView, TaskContext } from "../core/worker.ts";
import type { Workspace } from "../core/workspace.ts";
import { leavesFolderIdle, needsSnapshot, takeBaseline, withSnapshot } from "./changed-files.ts";

/** What a leased task needs of the process around it. */
export interface Surroundings {
  workspaceFor(sessionId: string, spec: TaskSpec, isTakeover: boolean): Workspace;
  /** Told a task's journal when it is claimed, and then each event as it is committed. */
  onEvents(task: TaskContext, events: readonly JournalEvent[]): void;
  onText(taskId: string, text: string): void;
  remoteWork(task: TaskContext, remote: Remote): Promise<RemoteWork>;
}

/** What a task with a remote needs around its calls. */
interface RemoteWork {
  /** Pushes the task's files if they have changed, and resolves with the events that say so. */
  checkpoint(): Promise<TaskEvent[]>;
  fetchChildren(): Promise<void>;
}

/** Whether files may have changed just before this event. An outside worker does not announce its calls. */
function followsEffect({ spec, openCalls, scriptCalls }: TaskState, event: TaskEvent): boolean {
  if (spec.worker) return event.type === "tool.finished" || event.type === "model.replied";
  if (event.type !== "tool.finished") return false;
  return (event.script ? scriptCalls : openCalls).get(event.callId)?.started === true;
}

/** A task while this runner holds its lease: every write goes through here, and keeps `state` in step. */
export class LeasedTask implements TaskContext {
  readonly id: string;
  readonly rootId: string;
  readonly sessionId: string;
  readonly lease: Lease;
  readonly state: TaskState;
  readonly workspace: Workspace;
  /** Why the task was let go of, if it was. */
  fault?: unknown;
  readonly #store: Store;
  readonly #around: Surroundings;
  readonly #stopped = new AbortController();
  readonly #released = new AbortController();
  readonly #either = new AbortController();
  #checking?: AbortController;
  #baseline?: Promise<void>;
  #checkpointing?: Promise<unknown>;
  #idle?: NodeJS.Timeout;

  constructor(store: Store, claim: Claim, around: Surroundings) {
    this.#around = around;
    this.sessionId = claim.task.sessionId;
    this.#store = store;
    this.id = claim.task.id;
    this.rootId = claim.task.rootId;
    this.lease = claim.lease;
    this.state = fold(claim.journal);
    this.workspace = around.workspaceFor(this.sessionId, this.state.spec, this.state.recoveries > 0);
    this.#signalStop();
    around.onEvents(this, claim.journal);
  }

  get records(): Records {
    return this.#store.records;
  }

  get stopped(): AbortSignal {
    return this.#stopped.signal;
  }

  get released(): AbortSignal {
    return this.#released.signal;
  }

  get signal(): AbortSignal {
    return this.#either.signal;
  }

  /** For verification, which a timeout or a spent budget does not cancel, though a person's stop does. */
  get checkingSignal(): AbortSignal {
    this.#checking ??= new AbortController();
    return this.#checking.signal;
  }

  record(...events: TaskEvent[]): Promise<void> {
    const { remote, depth } = this.state.spec;
    if (depth > 0 && events.some((event) => needsSnapshot(this.state, event))) return this.#appendWithSnapshots(events);
    if (!remote || !events.some((event) => followsEffect(this.state, event))) return this.#append(events);
    // One at a time, since each checkpoint builds on the last one journaled.
    const recorded = Promise.allSettled([this.#checkpointing]).then(async () => {
      if (this.fault) throw this.fault;
      const work = await this.#around.remoteWork(this, remote);
      await this.#append([...(await work.checkpoint()), ...events]);
    });
    this.#checkpointing = recorded;
    return recorded;
  }

  async #appendWithSnapshots(events: readonly TaskEvent[]): Promise<void> {
    const { state, workspace } = this;
    const marked = events.map((event) => (needsSnapshot(state, event) ? withSnapshot(state, event, workspace) : event));
    await this.#append(await Promise.all(marked));
  }

  async #append(events: readonly TaskEvent[]): Promise<void> {
    await this.#write(() => this.#store.append(this.lease, events, tallyAfter(this.state, events)));
    if (events.some(({ type }) => type !== "model.retried")) this.progress();
  }

  /** Reads what others have written. A failure lets go of the task, and its run reports that. */
  catchUp(): void {
    this.record().catch(() => {});
  }

  async beforeEffect(): Promise<void> {
    const { remote } = this.state.spec;
    if (remote) await (await this.#around.remoteWork(this, remote)).fetchChildren();
    if (this.state.baseline) return;
    this.#baseline ??= takeBaseline(this.state, this.workspace).then((taken) => this.record(taken));
    await this.#baseline;
  }

  async spawn(callId: string, specs: readonly TaskSpec[], background: boolean): Promise<void> {
    const ownsFolder = specs.length === 1 && !background && leavesFolderIdle(this.state);
    const children = specs.map((spec) => ({
      id: newId(),
      sessionId: newSessionId(),
      spec: ownsFolder ? { ...spec, ownsFolder } : spec,
    }));
    await this.#write(() => this.#store.spawn(this.lease, callId, children, background));
  }

  async child(id: string): Promise<ChildView> {
    const [spec, outcome] = await Promise.all([this.#store.spec(id), this.#store.outcome(id)]);
    const tree = spec.remote ? { path: spec.remote.url, branch: spec.remote.branch } : spec.worktree;
    const worktree = tree ? { path: tree.path, branch: tree.branch } : null;
    return { outcome, worktree, liveTranscript: liveTranscriptOf(id, spec) };
  }

  async descendants(): Promise<TaskRow[]> {
    const session = await this.#store.session(this.sessionId);
    return (await Promise.all(session.map(({ id }) => this.#store.descendants(id)))).flat();
  }

  steerChild(id: string, text: string, key: string): Promise<boolean> {
    return this.#store.steer(id, text, key);
  }

  reserve(bid: Bid): Promise<Grant> {
    return this.#store.reserve(this.lease, bid);
  }

  progress(text?: string): void {
    this.#idle?.refresh();
    if (text) this.#around.onText(this.id, text);
  }

  /** Times the task out if `work` goes silent for longer than its spec allows. */
  async watchingForSilence<Result>(work: () => Promise<Result>): Promise<Result> {
    const { idleTimeoutMs } = this.state.spec;
    if (!idleTimeoutMs) return work();
    const why = `It made no progress for ${idleTimeoutMs / 1000} s (delegation.child_timeout_seconds).`;
    const timeOut = () =>
      this.#store.stop([this.id], "timeout", why, this.state.seq).catch((error) => this.letGo(error));
    this.#idle = setTimeout(timeOut, idleTimeoutMs);
    try {
      return await work();
    } finally {
      clearTimeout(this.#idle);
      this.#idle = undefined;
    }
  }

  /** These three resolve with `false`, and bring `state` up to date, if the journal has grown since `seq`. */
  async park(seq: number, children: number): Promise<boolean> {
    return (await this.#store.park(this.lease, seq, children)) || this.#refused();
  }

  async parkBehind(seq: number, taskIds: readonly string[]): Promise<boolean> {
    return (await this.#store.parkBehind(this.lease, seq, taskIds)) || this.#refused();
  }

  async settle(seq: number, outcome: Outcome): Promise<boolean> {
    const { callbackUrl: url, caller } = this.state.spec;
    const value: Callback | undefined = url ? { taskId: this.id, url, caller, attempts: 0 } : undefined;
    const outbox = value && { kind: CALLBACK, key: `${this.id}-${seq}`, value, dueAt: Date.now(), version: 0 };
    if (!(await this.#store.settle(this.lease, seq, outcome, outbox))) return this.#refused();
    this.#around.onEvents(this, [{ type: "task.settled", outcome, seq: seq + 1, at: Date.now() }]);
    return true;
  }

  async #refused(): Promise<false> {
    await this.record();
    return false;
  }

  async stopChildren(ids: readonly string[], why: string): Promise<void> {
    await this.#store.stop(ids, "interrupted", why);
  }

  /** Ends all work on the task here, and leaves its journal as it is for the next runner. */
  letGo(cause: unknown = new DeputeError("closed", "The runner is closing.")): void {
    this.fault ??= cause;
    for (const controller of [this.#released, this.#either, this.#checking]) controller?.abort(cause);
  }

  async #write(transition: () => Promise<JournalEvent[]>): Promise<void> {
    if (this.fault) throw this.fault;
    let news: JournalEvent[];
    try {
      news = await transition();
    } catch (error) {
      if (!hasCode(error, "invalid_input")) this.letGo(error);
      throw error;
    }
    for (const event of news) apply(this.state, event);
    this.#signalStop();
    this.#around.onEvents(this, news);
  }

  #signalStop(): void {
    const { stop } = this.state;
    if (!stop) return;
    this.#stopped.abort();
    this.#either.abort();
    if (stop.reason === "interrupted") this.#checking?.abort();
  }
}
