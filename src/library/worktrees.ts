import { fold } from "../core/fold.ts";
import { diffBetween, takeSnapshot } from "../host/snapshot.ts";
import { diffWorktree } from "../host/worktree.ts";
import type { Runtime } from "./runtime.ts";

export { type CleanResult, clean } from "./clean.ts";
export { type MergeResult, mergeTask } from "./merge.ts";

const MAX_BYTES = 32 * 1024 * 1024;

/** A unified diff: of a worktree against its base, or else of the task's folder now against its first snapshot. */
export async function diffOf(runtime: Runtime, id: string): Promise<string> {
  const row = await runtime.find(id);
  const { spec, baseline } = fold(await runtime.store.events(row.id, 0));
  const workspace = runtime.workspaceFor(row.sessionId, spec.grants);
  if (spec.worktree) {
    runtime.learnSecretsOf(spec.worktree.checkout);
    const diff = await diffWorktree(spec.worktree, workspace, MAX_BYTES);
    return runtime.mask(diff.toString()) + (diff.length < MAX_BYTES ? "" : `\n[diff cut at ${MAX_BYTES} bytes]\n`);
  }
  if (!baseline) return "";
  return runtime.mask(
    await diffBetween(workspace, baseline.snapshot, await takeSnapshot(workspace), undefined, MAX_BYTES),
  );
}
