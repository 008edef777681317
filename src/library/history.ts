import type { JournalEvent } from "../core/events.ts";
import { fold } from "../core/fold.ts";
import type { TaskState } from "../core/state.ts";
import type { Store, TaskRow } from "../core/store.ts";

/** The tasks of a session, oldest first, ending with this one. */
export async function sessionUpTo(store: Store, { id, sessionId }: TaskRow): Promise<TaskRow[]> {
  const session = await store.session(sessionId);
  return session.slice(0, session.findIndex((task) => task.id === id) + 1);
}

export const journalOf = async (store: Store, tasks: readonly TaskRow[]): Promise<JournalEvent[]> =>
  (await Promise.all(tasks.map(({ id }) => store.events(id, 0)))).flat();

/** A follow-up takes its conversation, checkpoint and baseline from the tasks before it. */
export const stateAfter = async (store: Store, tasks: readonly TaskRow[]): Promise<TaskState> =>
  fold(await journalOf(store, tasks));
