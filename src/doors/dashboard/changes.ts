import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { Authenticated, Door } from "../server/door.ts";
import { seenBy } from "../server/owner.ts";
import type { Changed } from "./shapes.ts";

const COALESCE_MS = 30;
const COMMENT_MS = 10_000;

/** Each write is awaited, so what a slow reader has not taken waits as sets of ids. */
export function streamChanges({ depute, closing }: Door, c: Context<Authenticated>): Response {
  c.header("X-Accel-Buffering", "no");
  return streamSSE(c, async (stream) => {
    const idsByRoot = new Map<string, Set<string>>();
    let isCommentDue = true;
    let wake = () => {};
    const unwatch = depute.changes(({ taskId, rootId }) => {
      idsByRoot.set(rootId, (idsByRoot.get(rootId) ?? new Set([rootId])).add(taskId));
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
        } else if (idsByRoot.size > 0) {
          await sleep(COALESCE_MS);
          const trees = [...idsByRoot];
          idsByRoot.clear();
          const seen = await seenBy(depute, c.get("caller"), trees, ([rootId]) => rootId);
          const changed: Changed = { ids: seen.flatMap(([, ids]) => [...ids]) };
          if (seen.length > 0) await stream.writeSSE({ data: JSON.stringify(changed) });
        } else await new Promise<void>((resolve) => (wake = resolve));
      }
    } finally {
      unwatch();
      clearInterval(beat);
      closing.removeEventListener("abort", end);
    }
  });
}
