import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Door } from "../server/door.ts";
import type { Changed } from "./shapes.ts";

const COALESCE_MS = 30;
const COMMENT_MS = 10_000;

/** Each write is awaited, so what a slow reader has not taken waits as one set of ids. */
export function streamChanges({ depute, closing }: Door, c: Context): Response {
  setMaxListeners(0, closing);
  c.header("X-Accel-Buffering", "no");
  return streamSSE(c, async (stream) => {
    const ids = new Set<string>();
    let isCommentDue = true;
    let wake = () => {};
    const unwatch = depute.changes(({ taskId, rootId }) => {
      ids.add(taskId).add(rootId);
      wake();
    });
    const beat = setInterval(() => {
      isCommentDue = true;
      wake();
    }, COMMENT_MS).unref();
    const end = () => wake();
    stream.onAbort(end);
    closing.addEventListener("abort", end);
    try {
      while (!closing.aborted && !stream.aborted) {
        if (isCommentDue) {
          isCommentDue = false;
          await stream.write(": listening\n\n");
        } else if (ids.size > 0) {
          await sleep(COALESCE_MS);
          const changed: Changed = { ids: [...ids] };
          ids.clear();
          await stream.writeSSE({ data: JSON.stringify(changed) });
        } else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      unwatch();
      clearInterval(beat);
      closing.removeEventListener("abort", end);
    }
  });
}
