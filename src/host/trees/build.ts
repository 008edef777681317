import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError } from "../../core/errors.ts";
import type { Worktree } from "../../core/task.ts";
import type { Workspace } from "../../core/workspace.ts";
import { git } from "../git.ts";
import { resolveLinks } from "../paths.ts";
import { copyInto, includedFiles, runSetup } from "./furnish.ts";
import { commitAt, gitOnFiles, inRepository, inTree, repositoryOf } from "./git.ts";
import { gitDirOf, homeOf, isIntact, readRecord, refOf, type TreeRecord, writeRecord } from "./record.ts";
import { untrackedIn } from "./save.ts";

export interface EnsureRequest {
  readonly worktree: Worktree;
  readonly workspace: Workspace;
  readonly setup?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

const ATTEMPTS = 8;

/** Makes the tree if it is not there, whole: one that a crash left half made is started afresh. */
export async function ensureWorktree({ worktree, workspace, setup, signal }: EnsureRequest): Promise<void> {
  const known = readRecord(worktree);
  if (!known || !isIntact(known)) {
    if (known?.stage !== "building" && existsSync(worktree.path)) {
      await rename(worktree.path, await keepingPlace(worktree));
    }
    const tree = await beginTree(worktree, known);
    await retrying(async () => {
      if (await commitAt(refOf(tree), inRepository(tree))) return;
      await git(["update-ref", refOf(tree), tree.tip, ""], inRepository(tree));
    });
    await checkOut(tree, [tree.path, tree.branch], workspace);
    signal?.throwIfAborted();
    const included = await includedFiles(tree);
    await copyInto(tree, tree.checkout, included, workspace);
    if (setup) await runSetup(tree, setup, workspace, signal);
    const made = setup ? await untrackedIn(inTree(tree)) : [];
    const provided = [...included.filter((path) => !/(^|\/)(node_modules|site-packages)\//.test(path)), ...made];
    writeRecord({ ...tree, stage: "ready", provided });
  }
  await makeFolder(workspace.cwd);
}

/** The task's folder may be one that git does not track. A link in its place could lead out of the tree. */
export async function makeFolder(cwd: string): Promise<void> {
  if (resolveLinks(cwd) !== cwd) {
    throw new DeputeError("host_failed", `${cwd} is a link on this branch. Give the folder that it leads to instead.`);
  }
  if (!existsSync(cwd)) await mkdir(cwd, { recursive: true });
}

/** Records a tree before any of it exists, so that `clean` finds whatever a crash leaves. */
export async function beginTree(worktree: Worktree, known?: Partial<TreeRecord>): Promise<TreeRecord> {
  const repository = (await repositoryOf(worktree.checkout)) ?? known?.repository;
  if (!repository || !existsSync(repository)) {
    const message = `The repository at ${worktree.checkout} is gone, so its worktree cannot be made. Put it back there.`;
    throw new DeputeError("host_failed", message);
  }
  const tree: TreeRecord = { tip: worktree.base, ...known, ...worktree, repository, stage: "building", provided: [] };
  writeRecord(tree);
  await ignoredFolder(dirname(tree.path));
  return tree;
}

/** `target` is what `git worktree add` takes. The slow part, writing the files, needs no lock and is done apart. */
export async function checkOut(tree: TreeRecord, target: readonly string[], workspace: Workspace): Promise<void> {
  await retrying(async () => {
    await discard(tree);
    await git(["worktree", "add", "-q", "--no-checkout", ...target], inRepository(tree));
  });
  await gitOnFiles(["read-tree", "-u", "--reset", "HEAD"], inTree(tree), workspace);
}

/** Follows no link, and unlike `git worktree prune`, touches no other tree. */
export async function discard(tree: TreeRecord): Promise<void> {
  for (const folder of [tree.path, gitDirOf(tree)]) await rm(folder, { recursive: true, force: true });
}

/** A new, empty folder for files of the tree that no commit holds. */
export async function keepingPlace(tree: Worktree): Promise<string> {
  const kept = join(homeOf(tree), "kept");
  await ignoredFolder(kept);
  return mkdtemp(join(kept, `${basename(tree.path)}-`));
}

/** depute's home may lie inside a repository. */
async function ignoredFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (!existsSync(join(folder, ".gitignore"))) await writeFile(join(folder, ".gitignore"), "*\n");
}

/** Git fails on a lock that is held, and on a tree that another process has half registered. Both pass quickly. */
export async function retrying(act: () => Promise<unknown>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await act();
      return;
    } catch (error) {
      if (attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * 30 * attempt);
    }
  }
}
