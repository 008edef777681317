import { DeputeError } from "../../core/errors.ts";
import type { Change, Store } from "../../core/store.ts";

/** Someone who is waiting on one tree. */
interface Watcher {
  onChange(change: Change): void;
  onFault(error: unknown): void;
}

/** Sleeps between changes. One that comes while nobody is asleep is not missed: the next sleep ends at once. */
export interface Watch {
  /** Rejects if the store fails or closes. */
  next(): Promise<void>;
  wake(): void;
  end(): void;
}

/** Routes the store's changes to those who wait on them, and holds the process open while anyone does. */
export class Watches {
  readonly #store: Store;
  readonly #closing = new AbortController();
  readonly #byRoot = new Map<string, Set<Watcher>>();
  #stop?: () => void;

  constructor(store: Store) {
    this.#store = store;
  }

  /** `matters` sees every change in the tree, and says whether it is worth waking for. */
  open(rootId: string, matters: (change: Change) => boolean): Watch {
    this.closed.throwIfAborted();
    let changed = false;
    let fault: unknown;
    let sleeper: (() => void) | undefined;
    const wake = () => {
      changed = true;
      sleeper?.();
    };
    const watcher: Watcher = {
      onChange: (change) => matters(change) && wake(),
      onFault(error) {
        fault = error;
        wake();
      },
    };
    this.#stop ??= this.#start();
    const watchers = this.#byRoot.get(rootId) ?? new Set();
    this.#byRoot.set(rootId, watchers.add(watcher));
    return {
      wake,
      async next() {
        if (!changed) await new Promise<void>((resolve) => (sleeper = resolve));
        changed = false;
        if (fault) throw fault;
      },
      end: () => {
        if (watchers.delete(watcher) && watchers.size === 0) this.#byRoot.delete(rootId);
        if (this.#byRoot.size === 0) this.#halt();
      },
    };
  }

  /** With no root, everyone is told. */
  fail(rootId: string | undefined, error: unknown): void {
    const trees = rootId === undefined ? [...this.#byRoot.values()] : [this.#byRoot.get(rootId) ?? []];
    for (const watchers of trees) for (const watcher of watchers) watcher.onFault(error);
  }

  /** Aborts when depute closes. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  close(): void {
    const error = new DeputeError("closed", "depute was closed. `resume` goes on with any task that had not ended.");
    this.#closing.abort(error);
    this.fail(undefined, error);
    this.#halt();
  }

  #start(): () => void {
    const unwatch = this.#store.watch((change) => {
      for (const watcher of this.#byRoot.get(change.rootId) ?? []) watcher.onChange(change);
    });
    const keepAlive = setInterval(() => {}, 2 ** 30);
    return () => {
      unwatch();
      clearInterval(keepAlive);
    };
  }

  #halt(): void {
    this.#stop?.();
    this.#stop = undefined;
  }
}
