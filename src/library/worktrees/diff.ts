import { Clone } from "../../host/remote/clone.ts";
import { cloneFolder } from "../../host/remote/place.ts";
import { diffBetween, takeSnapshot } from "../../host/snapshot.ts";
import { diffWorktree } from "../../host/worktree.ts";
import { sessionUpTo, stateAfter } from "../history.ts";
import type { Runtime } from "../runtime.ts";

const MAX_BYTES = 32 * 1024 * 1024;

const shown = ({ mask }: Runtime, diff: Buffer): string =>
  mask(diff.toString()) + (diff.length < MAX_BYTES ? "" : `\n[diff cut at ${MAX_BYTES} bytes]\n`);

/** A unified diff: of a worktree against its base, or else of the task's files now against its first snapshot. */
export async function diffOf(runtime: Runtime, id: string): Promise<string> {
  const row = await runtime.find(id);
  const { spec, baseline, checkpoint, outcome } = await stateAfter(
    runtime.store,
    await sessionUpTo(runtime.store, row),
  );
  if (spec.remote) {
    if (!checkpoint) return "";
    const { home, env } = runtime.settings;
    const clone = new Clone(cloneFolder(home, spec.remote.url), spec.remote.url, env);
    return shown(runtime, await clone.diff(checkpoint, spec.remote.branch, MAX_BYTES));
  }
  const workspace = runtime.workspaceFor(row.sessionId, spec.grants);
  if (spec.worktree) {
    runtime.learnSecretsOf(spec.worktree.checkout);
    return shown(runtime, await diffWorktree(spec.worktree, workspace, MAX_BYTES));
  }
  if (!baseline) return "";
  const now = await takeSnapshot(workspace);
  // Once the task has ended, a file that it did not change is someone else's work.
  return runtime.mask(await diffBetween(workspace, baseline.snapshot, now, outcome?.files_changed, MAX_BYTES));
}
