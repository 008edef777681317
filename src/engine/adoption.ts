import type { Store, TaskRow } from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import { isAlive, isOfThisBoot } from "../host/identity.ts";

/** The tasks that a runner sees to their end, each with its root. */
type Tended = ReadonlyMap<string, string>;

interface Adopter {
  /** Absent for a runner that takes every orphan. */
  readonly tended?: Tended;
  obstacleTo(spec: TaskSpec): unknown;
}

export interface BlockedTree {
  readonly rootId: string;
  readonly obstacle: unknown;
}

const isDead = (store: Store, process: string) =>
  isAlive(process) === false && (!store.shared || isOfThisBoot(process));

/** The runners that have died or frozen. */
export async function lostRunners(store: Store): Promise<string[]> {
  const runners = await store.runners();
  return runners.filter(({ expired, process }) => expired || isDead(store, process)).map(({ id }) => id);
}

/** Frees their tasks. */
export async function retireLost(store: Store, ownId: string): Promise<void> {
  const others = (await store.runners()).filter(({ id }) => id !== ownId);
  const retirements = others.map(({ id, process, expired }) => {
    const hasDied = isDead(store, process);
    return (hasDied || expired) && store.retire(id, "crashed", !hasDied);
  });
  await Promise.all(retirements);
}

/** The roots of the trees to take over, of those to take only to stop them, and of those that must be left. */
export async function sortOrphans(store: Store, orphans: readonly TaskRow[], { tended, obstacleTo }: Adopter) {
  const wanted: string[] = [];
  const toStop: string[] = [];
  const blocked: BlockedTree[] = [];
  for (const { id, rootId, stopping } of orphans) {
    // Stopping takes no model or tool, and is no reason to set the rest of a crashed tree going.
    if (tended && (await onlyStops(store, tended, rootId))) {
      toStop.push(rootId);
      continue;
    }
    const obstacle = stopping ? undefined : obstacleTo(await store.spec(id));
    if (obstacle) blocked.push({ rootId, obstacle });
    else wanted.push(rootId);
  }
  return { wanted, toStop, blocked };
}

export const tendedIn = (tended: Tended, rootId: string): string[] =>
  tended.has(rootId) ? [rootId] : [...tended].flatMap(([id, root]) => (root === rootId ? id : []));

async function onlyStops(store: Store, tended: Tended, rootId: string): Promise<boolean> {
  if (tended.has(rootId)) return false;
  const rows = await Promise.all(tendedIn(tended, rootId).map((id) => store.task(id)));
  return rows.every((row) => row?.stopping || row?.phase === "settled");
}
