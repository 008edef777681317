import { DeputeError, hasCode } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import type { Depute } from "../../library/api.ts";

/** The name of `API_SERVER_KEY`. It sees every task, and any other key only those that it started. */
export const OWNER = "default";

/** The caller on record for a client on stdio, which is the owner's own program. */
export const STDIO = "stdio";

/** The caller whose tasks a key is limited to, if it is limited. */
export const limitOfKey = (key: string): string | undefined => (key === OWNER ? undefined : key);

async function ownTask(depute: Depute, caller: string, id: string): Promise<Task | undefined> {
  try {
    const task = await (await depute.task(id)).status();
    const isOwn = task.parent_task_id ? await ownTask(depute, caller, task.parent_task_id) : task.caller === caller;
    return isOwn ? task : undefined;
  } catch (error) {
    if (hasCode(error, "unknown_task")) return undefined;
    throw error;
  }
}

/** Keeps the items whose task this key may see. */
export async function seenBy<Item>(
  depute: Depute,
  key: string,
  items: Item[],
  idOf: (item: Item) => string,
): Promise<Item[]> {
  if (key === OWNER) return items;
  const tasks = await Promise.all(items.map((item) => ownTask(depute, key, idOf(item))));
  return items.filter((_, index) => tasks[index]);
}

/** Refuses another's task just as one that does not exist. A `session` is its latest task's, so ask about that too. */
export async function requireOwn(depute: Depute, key: string, id: string, { session = false } = {}): Promise<void> {
  if (key === OWNER) return;
  const task = await ownTask(depute, key, id);
  if (task && (!session || (await ownTask(depute, key, task.session_id)))) return;
  const next = "Only the server's API_SERVER_KEY sees the tasks of others.";
  throw new DeputeError("unknown_task", `${JSON.stringify(id)} is not the id of a task of this key. ${next}`);
}
