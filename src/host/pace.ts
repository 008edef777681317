import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 8;

/** Synchronous calls are several times faster for small files. A loop of them awaits this, to let other work run. */
export function pacer(): () => Promise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  return async () => {
    if (performance.now() < sliceEnd) return;
    await nextTurn();
    sliceEnd = performance.now() + SLICE_MS;
  };
}
