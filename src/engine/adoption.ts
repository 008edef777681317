import type { RunnerInfo, Store, TaskRow } from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import { isAlive, isOfThisBoot } from "../host/identity.ts";

/** A runner, as adoption sees it. */
export interface Adopter {
  info(): RunnerInfo;
  /** The tasks that it sees to their end, each with its root. */
  readonly tended: ReadonlyMap<string, string>;
  isClosed(): boolean;
  obstacleTo(spec: TaskSpec): unknown;
}

export interface BlockedTree {
  readonly rootId: string;
  readonly obstacle: unknown;
}

/** A long queue is taken over a beat at a time, so that a server answers meanwhile. */
const MOST_AT_ONCE = 2000;

const isDead = (store: Store, process: string) =>
  isAlive(process) === false && (!store.shared || isOfThisBoot(process));

/** The runners that have died or frozen. */
export async function lostRunners(store: Store): Promise<string[]> {
  const runners = await store.runners();
  return runners.filter(({ expired, process }) => expired || isDead(store, process)).map(({ id }) => id);
}

async function retireLost(store: Store, ownId: string): Promise<void> {
  const others = (await store.runners()).filter(({ id }) => id !== ownId);
  const retirements = others.map(({ id, process, expired }) => {
    const hasDied = isDead(store, process);
    return (hasDied || expired) && store.retire(id, "crashed", !hasDied);
  });
  await Promise.all(retirements);
}

/** Frees the tasks of lost runners, and resolves with every orphan. */
export async function findOrphans(
  store: Store,
  ownId: string,
  ...which: Parameters<Store["orphans"]>
): Promise<TaskRow[]> {
  await retireLost(store, ownId);
  return store.orphans(...which);
}

/** Queues the orphans of these trees where the adopter's next claim finds them. `blocked` are those that it left. */
export async function adoptOrphans(
  store: Store,
  adopter: Adopter,
  roots: ReadonlySet<string> | "all",
  blockedBefore: number,
): Promise<{ blocked: BlockedTree[]; mayClaim: boolean }> {
  const { info, tended, isClosed, obstacleTo } = adopter;
  if (store.shared) {
    // A lost runner's tasks go back to the queue, where what this one cannot run waits for one that can.
    await retireLost(store, info().id);
    if (!isClosed()) await store.adopt([], info());
    // A job that pg-boss offers again comes with no news.
    return { blocked: [], mayClaim: true };
  }
  const wanted: string[] = [];
  const toStop: string[] = [];
  const blocked: BlockedTree[] = [];
  const orphans = await (roots === "all"
    ? findOrphans(store, info().id, undefined, blockedBefore + MOST_AT_ONCE)
    : findOrphans(store, info().id, [...roots]));
  for (const { id, rootId, stopping } of orphans) {
    if (roots !== "all" && !roots.has(rootId)) continue;
    // Stopping takes no model or tool, and is no reason to set the rest of a crashed tree going.
    if (roots !== "all" && (await onlyStops(store, tended, rootId))) {
      toStop.push(rootId);
      continue;
    }
    const obstacle = stopping ? undefined : obstacleTo(await store.spec(id));
    if (obstacle) blocked.push({ rootId, obstacle });
    else wanted.push(rootId);
  }
  if (wanted.length > 0 && !isClosed()) await store.adopt(wanted, info());
  if (toStop.length > 0 && !isClosed()) await store.adopt(toStop, info(), true);
  return { blocked, mayClaim: false };
}

export const tendedIn = (tended: Adopter["tended"], rootId: string): string[] =>
  tended.has(rootId) ? [rootId] : [...tended].flatMap(([id, root]) => (root === rootId ? id : []));

async function onlyStops(store: Store, tended: Adopter["tended"], rootId: string): Promise<boolean> {
  if (tended.has(rootId)) return false;
  const rows = await Promise.all(tendedIn(tended, rootId).map((id) => store.task(id)));
  return rows.every((row) => row?.stopping || row?.phase === "settled");
}
