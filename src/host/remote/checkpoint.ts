import { rm } from "node:fs/promises";
import { join } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Checkpoint, TreeState } from "../../core/task.ts";
import type { Workspace } from "../../core/workspace.ts";
import { askGit, git } from "../git.ts";
import { copyIndex } from "../snapshots/writer.ts";
import { commitAt, gitOnFiles, identityIn, inTree, tipOf } from "../trees/git.ts";
import { gitDirOf, type TreeRecord } from "../trees/record.ts";
import { withStaged } from "../trees/save.ts";
import { leftBehind } from "./left-behind.ts";
import { holdsAny, largeObjectsIn } from "./lfs.ts";

/** Reads the tree, and changes neither its branch nor its index. */
export async function stateOf(tree: TreeRecord, workspace: Workspace): Promise<TreeState & Pick<Checkpoint, "left">> {
  const [head, staged, { files, left }] = await Promise.all([
    commitAt("HEAD", inTree(tree)),
    stagedIn(tree),
    withStaged(tree, workspace, async (files, index) => ({ files, left: await leftBehind(tree, index) })),
  ]);
  return { head: head ?? (await tipOf(tree)), staged: staged ?? files, files, left };
}

/** `undefined` for an index with conflicts. */
async function stagedIn(tree: TreeRecord): Promise<string | undefined> {
  const index = join(gitDirOf(tree), `index.${newId()}`);
  try {
    await copyIndex(join(gitDirOf(tree), "index"), index);
    return await askGit(["write-tree"], inTree(tree, { GIT_INDEX_FILE: index }));
  } finally {
    await rm(index, { force: true });
  }
}

/** One commit from which all of the state, and every checkpoint before it, can be reached. */
export async function commitState(tree: TreeRecord, workspace: Workspace, state: TreeState, previous?: string) {
  const options = inTree(tree, await identityIn(tree, workspace));
  const commit = async (content: string, message: string, parents: readonly string[]) => {
    const args = ["commit-tree", "-m", message, ...parents.flatMap((parent) => ["-p", parent]), content];
    return (await git(args, options)).toString().trim();
  };
  const staged = await commit(state.staged, "Staged files", [state.head]);
  return commit(state.files, "Checkpoint", previous ? [staged, previous] : [staged]);
}

/**
 * Looks through what `commit` adds to `known`, and resolves with its Git LFS objects. Refuses if a file or a message
 * holds one of the runner's secrets.
 */
export async function screen(tree: TreeRecord, commit: string, known: string, secrets: readonly string[]) {
  const options = inTree(tree);
  const objects = await git(["rev-list", "--objects", commit, "--not", known, "--"], options);
  const content = await git(["cat-file", "--batch=%(objectname) %(rest)"], { ...options, input: objects });
  const large = largeObjectsIn(tree.repository, content);
  let at = secrets.map((secret) => content.indexOf(secret)).find((index) => index >= 0);
  for (const id of secrets.length > 0 ? large : []) {
    if (await holdsAny(tree.repository, id, secrets)) at ??= content.indexOf(id);
  }
  if (at === undefined) return large;
  const holder = objects
    .toString()
    .split("\n")
    .findLast((row) => row && content.subarray(0, at).includes(row));
  const where = holder?.replace(/^\w+ ?/, "") || "A commit's message";
  const next = `Take it out of the files and commits in ${tree.path}, then resume the task on this machine.`;
  throw new DeputeError("host_failed", `${where} holds one of this runner's secrets, so nothing was pushed. ${next}`);
}

/** Makes the files, and the index, those of a commit or a git tree. */
export const putFiles = (tree: TreeRecord, workspace: Workspace, content: string): Promise<void> =>
  gitOnFiles(["read-tree", "-u", "--reset", content], inTree(tree), workspace);

export async function putState(tree: TreeRecord, workspace: Workspace, { files, staged }: TreeState): Promise<void> {
  await putFiles(tree, workspace, files);
  await git(["read-tree", "--reset", staged], inTree(tree));
}
