import { messageOf } from "../core/errors.ts";
import type { TaskRow } from "../core/store.ts";
import { isAlive } from "../host/identity.ts";
import { isWithin } from "../host/policy.ts";
import { discardTrial } from "../host/trees/merge.ts";
import { allRecords, type TreeRecord } from "../host/trees/record.ts";
import { reasonToKeep, removeTree } from "../host/trees/remove.ts";
import type { Runtime } from "./runtime.ts";

interface Tree {
  readonly path: string;
  readonly branch: string;
}

export interface CleanResult {
  /** `saved_to` is the folder that a tree's ignored files were moved to, if it had any worth keeping. */
  readonly removed: readonly (Tree & { readonly saved_to: string | null })[];
  /** `parent`: a tree that is kept merges into this one. `error` says why one `failed`. */
  readonly kept: readonly (Tree & {
    readonly reason: "live" | "locked" | "dirty" | "unmerged" | "parent" | "failed";
    readonly error?: string;
  })[];
}

const everyTask = ({ store }: Runtime) => store.list({ children: true, limit: Number.MAX_SAFE_INTEGER });

export const unfinishedTasks = async (runtime: Runtime): Promise<TaskRow[]> =>
  (await everyTask(runtime)).filter(({ phase }) => phase !== "settled");

/** Removes the worktrees whose work is all in their checkouts, and what interrupted merges left. */
export async function clean(runtime: Runtime): Promise<CleanResult> {
  const records = allRecords(runtime.settings.home).filter(({ stage }) => stage !== "removed");
  for (const trial of records) if (trial.owner && isAlive(trial.owner) === false) await discardTrial(trial);
  const trees = records.filter(({ owner }) => !owner);
  const rows = trees.length > 0 ? await everyTask(runtime) : [];
  const removed: CleanResult["removed"][number][] = [];
  const kept: CleanResult["kept"][number][] = [];

  async function cleanOne(tree: TreeRecord): Promise<boolean> {
    const { path, branch } = tree;
    let isNeeded = false;
    for (const child of trees) if (child.checkout === path && !(await cleanOne(child))) isNeeded = true;
    try {
      const tasks = rows.filter(({ cwd }) => isWithin(path, cwd));
      const [latest] = tasks;
      if (!latest) throw new Error("The journal has no task for it.");
      const workspace = runtime.workspaceFor(latest.sessionId, (await runtime.store.spec(latest.id)).grants);
      const isLive = async () => (await unfinishedTasks(runtime)).some(({ cwd }) => isWithin(path, cwd));
      const own = tasks.some(({ phase }) => phase !== "settled") ? "live" : await reasonToKeep(tree, workspace);
      // Asked again at the last moment, since a task can be resumed while the trees are looked through.
      const reason = own ?? (isNeeded ? "parent" : (await isLive()) ? "live" : undefined);
      if (reason) {
        kept.push({ path, branch, reason });
        return false;
      }
      removed.push({ path, branch, saved_to: await removeTree(tree) });
      return true;
    } catch (error) {
      kept.push({ path, branch, reason: "failed", error: messageOf(error) });
      return false;
    }
  }

  const paths = new Set(trees.map(({ path }) => path));
  for (const tree of trees) if (!paths.has(tree.checkout)) await cleanOne(tree);
  return { removed, kept };
}
