import { messageOf } from "../../core/errors.ts";
import type { TaskRow } from "../../core/store.ts";
import { isAlive } from "../../host/identity.ts";
import { isWithin } from "../../host/policy.ts";
import { Clone } from "../../host/remote/clone.ts";
import { sessionOf } from "../../host/remote/place.ts";
import { discardTrial } from "../../host/trees/merge.ts";
import { allRecords, type TreeRecord } from "../../host/trees/record.ts";
import { reasonToKeep, reasonToLeaveAlone, removeTree } from "../../host/trees/remove.ts";
import { stateAfter } from "../history.ts";
import { grantsHere } from "../remote/grants.ts";
import type { Runtime } from "../runtime.ts";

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

export async function unfinishedTasks({ store }: Runtime): Promise<TaskRow[]> {
  const every = { children: true, limit: Number.MAX_SAFE_INTEGER };
  // In this order, a task that starts meanwhile is not missed.
  const pending = await store.list({ ...every, status: "pending" });
  return [...pending, ...(await store.list({ ...every, status: "running" }))];
}

/** A remote task's row has no folder of this machine's: its tree is named after its session. */
const worksIn = ({ path }: Tree, { cwd, sessionId }: TaskRow) => isWithin(path, cwd) || sessionId === sessionOf(path);

interface Finding {
  /** As the user knows it. */
  readonly branch: string;
  /** Why the tree's own contents keep it, if they do. */
  readonly reason?: CleanResult["kept"][number]["reason"];
  /** Deletes what the tree's session left on its remote. */
  tidyRemote?(): Promise<void>;
}

async function inspect(runtime: Runtime, tree: TreeRecord, isLive: () => Promise<boolean>): Promise<Finding> {
  const { store, settings } = runtime;
  const [local] = await store.list({ children: true, worktree: tree.path, limit: 1 });
  const tasks = local ? [local] : await store.session(sessionOf(tree.path));
  const latest = tasks.at(-1);
  if (!latest) throw new Error("The journal has no task for it.");
  const { sessionId } = latest;
  const spec = await store.spec(latest.id);
  const { branch } = spec.remote ?? tree;
  if (await isLive()) return { branch, reason: "live" };
  if (!spec.remote) return { branch, reason: await reasonToKeep(tree, runtime.workspaceFor(sessionId, spec.grants)) };

  const { checkpoint } = await stateAfter(store, tasks);
  // The work went on in another tree. Whatever this one holds beyond its commits is moved to kept/.
  if (tree.copy !== checkpoint?.copy) return { branch, reason: reasonToLeaveAlone(tree) };
  const grants = { ...grantsHere(runtime, sessionId, spec, spec.remote), cwd: tree.path };
  const clone = new Clone(tree.repository, spec.remote.url, settings.env);
  return {
    branch,
    reason: await reasonToKeep(tree, runtime.workspaceFor(sessionId, grants), checkpoint?.published ?? tree.base),
    async tidyRemote() {
      const refs = await clone.refsOf(sessionId);
      if (!(await isLive())) await clone.deleteRefs(refs);
    },
  };
}

/** Removes the worktrees whose work is all in their checkouts, and what interrupted merges left. */
export async function clean(runtime: Runtime): Promise<CleanResult> {
  const records = allRecords(runtime.settings.home).filter(({ stage }) => stage !== "removed");
  for (const trial of records) if (trial.owner && isAlive(trial.owner) === false) await discardTrial(trial);
  const trees = records.filter(({ owner }) => !owner);
  const removed: CleanResult["removed"][number][] = [];
  const kept: CleanResult["kept"][number][] = [];

  async function cleanOne(tree: TreeRecord): Promise<boolean> {
    const { path } = tree;
    let { branch } = tree;
    let isNeeded = false;
    for (const child of trees) if (child.checkout === path && !(await cleanOne(child))) isNeeded = true;
    try {
      const isLive = async () => (await unfinishedTasks(runtime)).some((row) => worksIn(tree, row));
      const found = await inspect(runtime, tree, isLive);
      branch = found.branch;
      if (!found.reason && !isNeeded) await found.tidyRemote?.();
      // Asked again at the last moment, since a task can be resumed while the trees are looked through.
      const reason = found.reason ?? (isNeeded ? "parent" : (await isLive()) ? "live" : undefined);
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
