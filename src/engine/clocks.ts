import type { Store } from "../core/store.ts";
import type { LeasedTask } from "./leased-task.ts";

const RETRY_MS = 1000;

/** The time limits of a runner's tasks. They run on while their tasks are parked. */
export class Clocks {
  readonly #store: Store;
  readonly #onFault: (rootId: string, error: unknown) => void;
  readonly #byTask = new Map<string, { readonly timer: NodeJS.Timeout; readonly since: number }>();

  constructor(store: Store, onFault: (rootId: string, error: unknown) => void) {
    this.#store = store;
    this.#onFault = onFault;
  }

  /** A takeover or a resume grants the time afresh, and voids every clock from before it. */
  start({ id, rootId, state }: LeasedTask): void {
    const { timeoutMs } = state.spec;
    if (!timeoutMs || (this.#byTask.get(id)?.since ?? -1) >= state.restartSeq) return;
    this.clear(id);
    const since = state.seq;
    const why = `The time limit of ${timeoutMs / 1000} s was reached.`;
    const timeOut = () =>
      this.#store.stop([id], "timeout", why, since).catch((error) => {
        // The limit still holds once the store works again.
        if (this.#byTask.get(id)?.since === since) windUp(RETRY_MS);
        this.#onFault(rootId, error);
      });
    const windUp = (ms: number): void => void this.#byTask.set(id, { since, timer: setTimeout(timeOut, ms).unref() });
    windUp(timeoutMs);
  }

  clear(taskId: string): void {
    clearTimeout(this.#byTask.get(taskId)?.timer);
    this.#byTask.delete(taskId);
  }

  clearAll(): void {
    for (const id of this.#byTask.keys()) this.clear(id);
  }
}
