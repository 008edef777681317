import { DeputeError, hasCode } from "../core/errors.ts";
import type { JournalEvent, TaskEvent } from "../core/events.ts";
import { newId, newSessionId } from "../core/ids.ts";
import { apply, fold, type TaskState, tallyAfter } from "../core/state.ts";
import type { Claim, Lease, Store } from "../core/store.ts";
import type { Outcome, TaskSpec } from "../core/task.ts";
import type { TaskContext } from "../core/worker.ts";
import type { Workspace } from "../core/workspace.ts";
import { takeBaseline } from "./changed-files.ts";

/** A task while this runner holds its lease: every write goes through here, and keeps `state` in step. */
export class LeasedTask implements TaskContext {
  readonly id: string;
  readonly rootId: string;
  readonly lease: Lease;
  readonly state: TaskState;
  readonly workspace: Workspace;
  /** Why the task was let go of, if it was. */
  fault?: unknown;
  readonly #store: Store;
  readonly #stopped = new AbortController();
  readonly #released = new AbortController();
  readonly #either = new AbortController();
  #checking?: AbortController;
  #baseline?: Promise<void>;

  constructor(store: Store, claim: Claim, workspaceFor: (sessionId: string, spec: TaskSpec) => Workspace) {
    this.#store = store;
    this.id = claim.task.id;
    this.rootId = claim.task.rootId;
    this.lease = claim.lease;
    this.state = fold(claim.journal);
    this.workspace = workspaceFor(claim.task.sessionId, this.state.spec);
    this.#signalStop();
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

  async record(...events: TaskEvent[]): Promise<void> {
    await this.#write(() => this.#store.append(this.lease, events, tallyAfter(this.state, events)));
  }

  /** Reads what others have written. A failure lets go of the task, and its run reports that. */
  catchUp(): void {
    this.record().catch(() => {});
  }

  async beforeEffect(): Promise<void> {
    if (this.state.snapshot) return;
    this.#baseline ??= takeBaseline(this.workspace).then((snapshot) =>
      this.record({ type: "snapshot.taken", snapshot }),
    );
    await this.#baseline;
  }

  async spawn(callId: string, specs: readonly TaskSpec[]): Promise<void> {
    const children = specs.map((spec) => ({ id: newId(), sessionId: newSessionId(), spec }));
    await this.#write(() => this.#store.spawn(this.lease, callId, children));
  }

  outcomeOf(childId: string): Promise<Outcome | undefined> {
    return this.#store.outcome(childId);
  }

  progress(): void {}

  /** Both resolve with `false`, and bring `state` up to date, if the journal has grown since `seq`. */
  async park(seq: number, children: number): Promise<boolean> {
    return (await this.#store.park(this.lease, seq, children)) || this.#refused();
  }

  async settle(seq: number, outcome: Outcome): Promise<boolean> {
    return (await this.#store.settle(this.lease, seq, outcome)) || this.#refused();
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
  }

  #signalStop(): void {
    const { stop } = this.state;
    if (!stop) return;
    this.#stopped.abort();
    this.#either.abort();
    if (stop.reason === "interrupted") this.#checking?.abort();
  }
}
