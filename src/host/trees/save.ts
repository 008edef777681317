import { existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Worktree } from "../../core/task.ts";
import type { Workspace } from "../../core/workspace.ts";
import { askGit, type GitOptions, git } from "../git.ts";
import {
  fromRaw,
  isWithinReach,
  joinRaw,
  type RawPath,
  SKIP_GENERATED,
  splitRaw,
  withoutGenerated,
} from "../snapshots/listing.ts";
import { copyIndex } from "../snapshots/writer.ts";
import { commitAt, gitOnFiles, identityIn, inRepository, inTree, isAncestor, patchBetween, tipOf } from "./git.ts";
import { gitDirOf, isIntact, readRecord, refOf, type TreeRecord, writeRecord } from "./record.ts";

export interface SaveRequest {
  readonly worktree: Worktree;
  readonly workspace: Workspace;
  readonly message: string;
}

/** Commits what the tree holds to its branch. No hook runs and nothing is signed, so neither can lose the work. */
export async function saveWorktree({ worktree, workspace, message }: SaveRequest): Promise<void> {
  const tree = readRecord(worktree);
  if (tree?.stage !== "ready" || !existsSync(tree.path)) return;
  try {
    if (!existsSync(gitDirOf(tree))) throw new Error("git no longer knows this worktree.");
    writeRecord({ ...tree, tip: await commitAll(tree, workspace, message) });
    await keepDetachedCommits(tree);
    const [inner] = await unsavedRepositories(inTree(tree), tree.base);
    if (inner) throw new Error(`${inner} is a repository of its own, with work that is nowhere else.`);
  } catch (cause) {
    const problem = `Not all of the work could be committed to ${tree.branch}. It is still in ${tree.path}`;
    throw new DeputeError("host_failed", `${problem}: ${messageOf(cause)}`, { cause });
  }
}

/** New files, without packages and caches. A repository inside the tree is one entry, ending in a slash. */
export async function untrackedIn(options: GitOptions): Promise<RawPath[]> {
  const listing = await git(["ls-files", "-z", "--others", "--exclude-standard", ...SKIP_GENERATED], options);
  return withoutGenerated(splitRaw(listing));
}

/** Stages the files as they are now in a copy of the index, so it neither disturbs an agent nor meets its lock. */
export async function withStaged<T>(
  tree: TreeRecord,
  workspace: Workspace,
  use: (id: string, index: string) => Promise<T>,
) {
  const index = join(gitDirOf(tree), `index.${newId()}`);
  const options = inTree(tree, { GIT_INDEX_FILE: index });
  const changed = async (filter: string) =>
    splitRaw(await git(["diff-files", "-z", "--name-only", `--diff-filter=${filter}`], options));
  try {
    await copyIndex(join(gitDirOf(tree), "index"), index);
    const [deleted, modified, untracked] = await Promise.all([changed("D"), changed("d"), untrackedIn(options)]);
    const provided = new Set(tree.provided);
    const added = [...modified, ...untracked].filter((path) => !provided.has(path) && !path.endsWith("/"));
    const removed = [...deleted, ...provided].filter((path) => !path.endsWith("/"));
    if (removed.length > 0) {
      await git(["update-index", "--force-remove", "-z", "--stdin"], { ...options, input: joinRaw(removed) });
    }
    if (added.length > 0) {
      const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
      await gitOnFiles(update, { ...options, input: joinRaw(added) }, workspace);
    }
    return await use((await git(["write-tree"], options)).toString().trim(), index);
  } finally {
    await rm(index, { force: true });
  }
}

/** The id of what a commit made now would hold. */
export const contentOf = (tree: TreeRecord, workspace: Workspace): Promise<string> =>
  withStaged(tree, workspace, async (id) => id);

export const contentAt = (commit: string, options: GitOptions): Promise<string | undefined> =>
  askGit(["rev-parse", `${commit}^{tree}`], options);

function commitAll(tree: TreeRecord, workspace: Workspace, message: string): Promise<string> {
  const options = inTree(tree);
  return withStaged(tree, workspace, async (content, index) => {
    const [tip, head] = await Promise.all([commitAt(refOf(tree), options), commitAt("HEAD", options)]);
    // An agent may have left the branch. What it committed on either side stays in the branch's history.
    const parents = [head ?? tip ?? tree.tip];
    if (head && tip && !(await isAncestor(tip, head, options))) parents.push(tip);
    let [commit = ""] = parents;
    if (parents.length > 1 || content !== (await contentAt(commit, options))) {
      const args = ["commit-tree", content, ...parents.flatMap((parent) => ["-p", parent])];
      const asUser = { ...inTree(tree, await identityIn(tree, workspace)), input: `${message.replaceAll("\0", "")}\n` };
      commit = (await git(args, asUser)).toString().trim();
    }
    if (commit !== tip) await git(["update-ref", "-m", "depute: save", refOf(tree), commit, tip ?? ""], options);
    await git(["symbolic-ref", "HEAD", refOf(tree)], options);
    await rename(index, join(gitDirOf(tree), "index"));
    return commit;
  });
}

/** Gives a branch to each commit that was made on a detached HEAD and left behind, which only the tree's log recalls. */
export async function keepDetachedCommits(tree: TreeRecord): Promise<void> {
  const options = inRepository(tree);
  const ownLog = { ...options, env: { GIT_DIR: gitDirOf(tree) } };
  const log = (await askGit(["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"], ownLog)) ?? "";
  for (const [, commit = ""] of log.matchAll(/^checkout: moving from ([0-9a-f]{40,64}) to /gm)) {
    if (!(await askGit(["rev-list", "-1", commit, "--not", "--branches", "--tags", "--remotes"], options))) continue;
    await git(["update-ref", `${refOf(tree)}-detached-${commit.slice(0, 8)}`, commit], options);
  }
}

/** The submodules that are checked out, and the other repositories in a tree, by their paths in it. */
export async function innerRepositories(options: GitOptions): Promise<string[]> {
  const [staged, untracked] = await Promise.all([git(["ls-files", "-z", "--stage"], options), untrackedIn(options)]);
  const submodules = splitRaw(staged).flatMap((row) =>
    row.startsWith("160000") ? row.slice(row.indexOf("\t") + 1) : [],
  );
  return [...submodules, ...untracked.flatMap((each) => (each.endsWith("/") ? each.slice(0, -1) : []))]
    .map(fromRaw)
    .filter((path) => isWithinReach(options.cwd, join(options.cwd, path)))
    .filter((path) => existsSync(join(options.cwd, path, ".git")));
}

/** Those of them with edits, or with commits that are on no remote and that `base` does not name. */
export async function unsavedRepositories(options: GitOptions, base: string | undefined): Promise<string[]> {
  const unsaved: string[] = [];
  for (const path of await innerRepositories(options)) {
    const cwd = join(options.cwd, path);
    const inner = { cwd, env: { GIT_WORK_TREE: cwd } };
    // A shallow submodule has the commit that it was pinned to, but no branch that leads there.
    const pinned = base && (await askGit(["rev-parse", "-q", "--verify", `${base}:${path}`], options));
    const elsewhere = ["--remotes", "--tags", ...(pinned ? [pinned] : [])];
    const edits = await askGit(["status", "--porcelain"], inner);
    const commits = await askGit(["rev-list", "-1", "--ignore-missing", "--all", "--not", ...elsewhere], inner);
    unsaved.push(...(edits === "" && commits === "" ? await unsavedRepositories(inner, pinned) : [cwd]));
  }
  return unsaved;
}

/** The task's changes since its base: the files as they are now, or the branch once the tree is gone. */
export async function diffWorktree(worktree: Worktree, workspace: Workspace, maxBytes: number): Promise<Buffer> {
  const tree = readRecord(worktree);
  if (!tree) return Buffer.alloc(0);
  const now = isIntact(tree) ? await contentOf(tree, workspace) : await tipOf(tree);
  return patchBetween(worktree.base, now, inRepository(tree), maxBytes);
}
