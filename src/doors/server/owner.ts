import { DeputeError, hasCode } from "../../core/errors.ts";
import type { Task } from "../../core/task.ts";
import type { Depute } from "../../library/api.ts";

/** The name of `API_SERVER_KEY`. It sees every task, and any other key only those that it started. */
export const OWNER = "default";

/** The caller whose tasks a key is limited to, if it is limited. */
export const limitOfKey = (key: string): string | undefined => (key === OWNER ? undefined : key);

async function taskOf(depute: Depute, caller: string, id: string): Promise<Task | undefined> {
  try {
    const task = await (await depute.task(id)).status();
    const isOwn = task.parent_task_id ? await taskOf(depute, caller, task.parent_task_id) : task.caller === caller;
    return isOwn ? task : undefined;
  } catch (error) {
    if (hasCode(error, "unknown_task")) return undefined;
    throw error;
  }
}

export const maySee = async (depute: Depute, key: string, id: string): Promise<boolean> =>
  key === OWNER || (await taskOf(depute, key, id)) !== undefined;

/** Refuses another's task just as one that does not exist. A `session` is its latest task's, so ask about that too. */
export async function requireOwn(depute: Depute, key: string, id: string, { session = false } = {}): Promise<void> {
  if (key === OWNER) return;
  const task = await taskOf(depute, key, id);
  if (task && (!session || (await maySee(depute, key, task.session_id)))) return;
  const next = "Only the server's API_SERVER_KEY sees the tasks of others.";
  throw new DeputeError("unknown_task", `${JSON.stringify(id)} is not the id of a task of this key. ${next}`);
}
