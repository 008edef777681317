import type { Store, TaskRef } from "../../core/store.ts";
import type { EventOptions, TreeEvent } from "../api.ts";
import type { Watches } from "./watches.ts";

/** A task's journal, or its whole tree's, in the order that things happened. */
export async function* streamEvents(
  store: Store,
  watches: Watches,
  { id, rootId }: TaskRef,
  { follow = true, children = false, signal }: EventOptions = {},
): AsyncGenerator<TreeEvent> {
  const cursors = new Map([[id, 0]]);
  const stale = new Set([id]);
  const watch = watches.open(rootId, ({ taskId }) => cursors.has(taskId) && Boolean(stale.add(taskId)));
  signal?.addEventListener("abort", watch.wake);
  try {
    for (let ended = false; !signal?.aborted; await watch.next()) {
      const batch: TreeEvent[] = [];
      // A Set's loop also visits what is added to it on the way: new children, and changes in the meantime.
      for (const taskId of stale) {
        stale.delete(taskId);
        for (const event of await store.events(taskId, cursors.get(taskId) ?? 0)) {
          cursors.set(taskId, event.seq);
          batch.push({ ...event, taskId });
          if (taskId === id) ended = event.type === "task.settled";
          if (!children) continue;
          if (event.type === "child.settled") stale.add(event.child);
          if (event.type !== "children.spawned") continue;
          for (const child of event.children) {
            cursors.set(child, 0);
            stale.add(child);
          }
        }
      }
      yield* children ? inOrder(batch, id) : batch;
      if (ended || !follow) return;
    }
  } finally {
    signal?.removeEventListener("abort", watch.wake);
    watch.end();
  }
}

/** By time, except that a clock set back never reorders one journal, and the end of the tree comes last. */
function inOrder(events: TreeEvent[], topId: string): TreeEvent[] {
  const clocks = new Map<string, number>();
  const timed = events.map((event) => {
    const time = Math.max(event.at, clocks.get(event.taskId) ?? 0);
    clocks.set(event.taskId, time);
    if (event.type === "children.spawned") for (const child of event.children) clocks.set(child, time);
    const isEnd = event.taskId === topId && event.type === "task.settled";
    if (isEnd) clocks.set(topId, time + 0.5);
    return { event, time: isEnd ? time + 0.5 : time };
  });
  return timed.sort((a, b) => a.time - b.time).map(({ event }) => event);
}
