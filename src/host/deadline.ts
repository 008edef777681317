import { DeputeError } from "../core/errors.ts";

/** Rejects as soon as `signal` aborts, even if the work cannot be interrupted, as a DNS lookup cannot. */
export function unlessAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = () => reject(new DeputeError("closed", "Stopped before it finished."));
    if (signal.aborted) return stop();
    const result = work();
    signal.addEventListener("abort", stop, { once: true });
    result.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

export async function withinTime<T>(
  subject: string,
  seconds: number,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeout = AbortSignal.timeout(seconds * 1000);
  const signal = AbortSignal.any([outer, timeout]);
  try {
    return await unlessAborted(signal, () => work(signal));
  } catch (error) {
    throw timeout.aborted ? new DeputeError("host_failed", `${subject} took longer than ${seconds} s.`) : error;
  }
}
