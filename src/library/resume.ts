import { DeputeError } from "../core/errors.ts";
import { fold } from "../core/fold.ts";
import type { TaskRow } from "../core/store.ts";
import { obstacleTo, type Runtime } from "./runtime.ts";

export async function resumeTask(runtime: Runtime, row: TaskRow): Promise<void> {
  const { store, runner } = runtime;
  const outcome = await store.outcome(row.id);
  if (!outcome) return runner.takeOver([row]);
  if (outcome.exit_reason === "completed") return;

  const last = await runtime.find(row.sessionId);
  if (last.id !== row.id) {
    throw new DeputeError("conflict", `Its session has gone on in task ${last.id}. Resume or respond to that one.`);
  }
  const obstacle = obstacleTo(runtime, await store.spec(row.id));
  if (obstacle) throw obstacle;
  const ids = [row.id];
  for (const id of ids) {
    const { delegations } = fold(await store.events(id, 0));
    for (const { cutShort } of delegations.values()) {
      for (const child of cutShort) if (await hasWorkLeft(runtime, child)) ids.push(child);
    }
  }
  await runner.reopen(row, ids);
}

/** Since it was cut short, a child may have been resumed, or answered, on its own. */
async function hasWorkLeft({ store, find }: Runtime, id: string): Promise<boolean> {
  const last = await find((await find(id)).sessionId);
  return last.id === id && (await store.outcome(id))?.exit_reason !== "completed";
}

export async function resumeOrphans(runtime: Runtime): Promise<TaskRow[]> {
  const able: TaskRow[] = [];
  for (const row of await runtime.runner.findOrphans()) {
    const obstacle = row.stopping ? undefined : obstacleTo(runtime, await runtime.store.spec(row.id));
    if (obstacle instanceof Error) runtime.notify(`Task ${row.id} was left as it is. ${obstacle.message}`);
    else able.push(row);
  }
  await runtime.runner.takeOver(able);
  return able;
}
