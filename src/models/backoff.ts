import type { Failure } from "./failure.ts";

/** Pauses in a row, with no reply to anyone between them, before everyone gives up. */
const MOST_PAUSES = 10;
const LONGEST_WAIT_MS = 10 * 60_000;
/** Without replies to raise it, the limit still rises this often, so that one slow request cannot hold up the rest. */
const PROBE_MS = 3000;

/** Doubles with each try up to 30 s, less up to a quarter, so that processes drift apart. */
export const delayMs = (tries: number, firstMs: number) =>
  Math.round(Math.min(firstMs * 2 ** (tries - 1), 30_000) * (1 - Math.random() / 4));

interface Waiter {
  admit(): void;
  reject(reason: unknown): void;
}

/** Paces all requests to one endpoint. It does nothing until the endpoint says "too many". */
class Backoff {
  /** Counts pauses. Refusals of requests sent in the same round are one piece of news. */
  #round = 0;
  #pausesInARow = 0;
  #active = 0;
  #limit = Number.POSITIVE_INFINITY;
  /** The concurrency at the first refusal. Once the limit is back above it, it is lifted. */
  #recoveredAt = 0;
  #nextStart = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #waiting = new Set<Waiter>();

  /** Takes a place, to be given back by `leave`, and yields the round. Rejects if the endpoint is given up on. */
  enter(signal: AbortSignal): number | Promise<number> {
    // The clock is not read before the first pause: its first use loads nine modules.
    const isPaused = this.#round > 0 && performance.now() < this.#nextStart;
    if (this.#waiting.size === 0 && this.#active < this.#limit && !isPaused) {
      this.#active++;
      return this.#round;
    }
    return new Promise((resolve, reject) => {
      const onAbort = () => {
        waiter.reject(signal.reason);
        if (this.#waiting.size === 0) clearTimeout(this.#timer);
      };
      const forget = () => {
        this.#waiting.delete(waiter);
        signal.removeEventListener("abort", onAbort);
      };
      const waiter: Waiter = {
        admit: () => {
          forget();
          this.#active++;
          resolve(this.#round);
        },
        reject: (reason) => {
          forget();
          reject(reason);
        },
      };
      signal.addEventListener("abort", onAbort);
      this.#waiting.add(waiter);
      if (this.#waiting.size === 1) this.#admitNext();
    });
  }

  leave(): void {
    this.#active--;
    if (this.#waiting.size > 0) this.#admitNext();
  }

  succeeded(): void {
    this.#pausesInARow = 0;
    this.#raiseLimit(0.5);
  }

  /** Pauses everyone. Returns the wait, or nothing if waiting is of no use. Call it before `leave`. */
  throttled(round: number, failure: Failure): number | undefined {
    const { retryAfterMs } = failure;
    let pauseMs = retryAfterMs ?? 0;
    if (pauseMs > LONGEST_WAIT_MS) return undefined;
    if (round === this.#round) {
      this.#round++;
      if (++this.#pausesInARow > MOST_PAUSES) return this.#giveUp(failure);
      if (this.#limit === Number.POSITIVE_INFINITY) this.#recoveredAt = this.#active;
      this.#limit = Math.max(1, Math.min(this.#limit, this.#active) / 2);
      pauseMs = Math.max(pauseMs, delayMs(this.#pausesInARow, retryAfterMs === undefined ? 1000 : 250));
    }
    const now = performance.now();
    this.#nextStart = Math.max(this.#nextStart, now + pauseMs);
    return Math.round(this.#nextStart - now);
  }

  #giveUp(failure: Failure): undefined {
    this.#pausesInARow = 0;
    clearTimeout(this.#timer);
    for (const waiter of this.#waiting) waiter.reject(failure);
  }

  #raiseLimit(by: number): void {
    this.#limit = this.#limit + by > this.#recoveredAt ? Number.POSITIVE_INFINITY : this.#limit + by;
  }

  #admitNext(): void {
    clearTimeout(this.#timer);
    const [first] = this.#waiting;
    if (!first) return;
    const now = performance.now();
    if (now < this.#nextStart) {
      this.#timer = setTimeout(() => this.#admitNext(), Math.ceil(this.#nextStart - now));
    } else if (this.#active >= this.#limit) {
      this.#timer = setTimeout(() => {
        this.#raiseLimit(1);
        this.#admitNext();
      }, PROBE_MS);
    } else {
      // A few waiters start 50 ms apart; a thousand, closer together.
      this.#nextStart = now + Math.min(50, 1000 / this.#waiting.size);
      first.admit();
      this.#admitNext();
    }
  }
}

const backoffs = new Map<string, Backoff>();

export function backoffFor(endpoint: string): Backoff {
  const backoff = backoffs.get(endpoint) ?? new Backoff();
  backoffs.set(endpoint, backoff);
  return backoff;
}
