import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Workspace } from "../../core/workspace.ts";
import { git } from "../git.ts";
import { processIdentity } from "../identity.ts";
import { fromRaw, splitRaw } from "../snapshots/listing.ts";
import { discardSession } from "../workspace.ts";
import { beginTree, checkOut, discard } from "./build.ts";
import { copyInto, copyUnsaved, includedFiles, runSetup } from "./furnish.ts";
import { commitAt, gitOnFiles, identityIn, inTree } from "./git.ts";
import { isIntact, recordFile, type TreeRecord } from "./record.ts";

/** Gives the task's rights in another tree of its repository. */
export type WorkspaceIn = (root: string) => Workspace;

/** Lends a tree at the checkout's commit and on no branch, in which a merge can be tried without anyone seeing it. */
export async function withTrial<T>(
  { path, branch, checkout }: TreeRecord,
  base: string,
  workspaceIn: WorkspaceIn,
  use: (trial: TreeRecord, workspace: Workspace) => Promise<T>,
): Promise<T> {
  const place = { path: join(dirname(path), `merge-${newId()}`), branch, checkout, base };
  const trial = await beginTree(place, { owner: processIdentity() });
  const workspace = workspaceIn(trial.path);
  try {
    await checkOut(trial, ["--detach", trial.path, base], workspace);
    return await use(trial, workspace);
  } finally {
    await discardTrial(trial);
    await discardSession(workspace);
    await rm(workspace.snapshots, { recursive: true, force: true });
  }
}

export async function discardTrial(trial: TreeRecord): Promise<void> {
  await discard(trial);
  await rm(recordFile(trial), { force: true });
}

export async function mergeInto(
  trial: TreeRecord,
  tip: string,
  message: string,
  workspace: Workspace,
): Promise<{ commit: string } | { conflicts: string[] }> {
  const options = inTree(trial, await identityIn(trial, workspace));
  try {
    await gitOnFiles(
      ["merge", "-q", "--ff", "--no-edit", "--no-rerere-autoupdate", "-m", message, tip],
      options,
      workspace,
    );
  } catch (error) {
    const unmerged = splitRaw(await git(["diff-files", "-z", "--name-only", "--diff-filter=U"], options));
    if (unmerged.length === 0) throw error;
    return { conflicts: [...new Set(unmerged.map(fromRaw))] };
  }
  return { commit: (await git(["rev-parse", "HEAD"], options)).toString().trim() };
}

/** Gives the checks what they had in the task's tree, such as the packages that the agent installed. */
export async function furnishTrial(trial: TreeRecord, tree: TreeRecord, workspace: Workspace, setup?: string) {
  await copyInto(trial, trial.checkout, await includedFiles(trial), workspace);
  if (setup) await runSetup(trial, setup, workspace);
  if (isIntact(tree)) await copyUnsaved(trial, tree, workspace);
}

/** Moves the checkout on to the merged commit. Git does all of that or none; for none, this resolves with why. */
export async function fastForward(
  trial: TreeRecord,
  commit: string,
  workspace: Workspace,
): Promise<string | undefined> {
  const options = { cwd: trial.checkout };
  if ((await commitAt("HEAD", options)) !== trial.base) return "The checkout moved to another commit meanwhile.";
  try {
    // The branch's `mergeOptions` may ask for a squash, which would leave the checkout where it is.
    const plainly = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
    await gitOnFiles(["merge", "-q", ...plainly, commit], options, workspace);
    return undefined;
  } catch (error) {
    if (error instanceof DeputeError) return messageOf(error);
    throw error;
  }
}
