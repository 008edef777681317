import { existsSync, lstatSync, readFileSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import type { Workspace } from "../../core/workspace.ts";
import { askGit, git } from "../git.ts";
import { resolveLinks } from "../paths.ts";
import { fromRaw, SKIP_GENERATED, splitRaw, withoutGenerated } from "../snapshots/listing.ts";
import { discard, keepingPlace, retrying } from "./build.ts";
import { commitAt, inRepository, inTree, isAncestor, tipOf } from "./git.ts";
import { BRANCH_PREFIX, gitDirOf, isIntact, refOf, type TreeRecord, writeRecord } from "./record.ts";
import { contentAt, contentOf, keepDetachedCommits, unsavedRepositories } from "./save.ts";

/** Why a tree must stay, whatever it holds. Git cannot say what is unsaved in one that it no longer knows. */
export function reasonToLeaveAlone(tree: TreeRecord): "locked" | "dirty" | undefined {
  if (tree.stage !== "ready") return undefined;
  if (existsSync(join(gitDirOf(tree), "locked"))) return "locked";
  return !isIntact(tree) && existsSync(tree.path) ? "dirty" : undefined;
}

/** Why a tree in which no task is at work must stay, if it must. Its commits are safe once `goal` has them. */
export async function reasonToKeep(tree: TreeRecord, workspace: Workspace, goal = "HEAD") {
  const reason = reasonToLeaveAlone(tree);
  if (reason) return reason;
  const commits = [await tipOf(tree)];
  if (isIntact(tree)) {
    const options = inTree(tree);
    if ((await contentOf(tree, workspace)) !== (await contentAt("HEAD", options))) return "dirty";
    if ((await unsavedRepositories(options, tree.base)).length > 0) return "dirty";
    commits.push((await commitAt("HEAD", options)) ?? tree.base);
  }

  const isCheckedOut = tree.checkout !== tree.repository && existsSync(tree.checkout);
  const target = isCheckedOut ? { cwd: tree.checkout } : inRepository(tree);
  for (const commit of new Set(commits)) {
    if (commit !== tree.base && !(await isAncestor(commit, goal, target))) return "unmerged";
  }
  return undefined;
}

/** Removes a tree, and its branch if depute named it. Resolves with the folder that its ignored files went to, if any. */
export async function removeTree(tree: TreeRecord): Promise<string | null> {
  const options = inRepository(tree);
  const tip = await tipOf(tree);
  await keepDetachedCommits(tree);
  const kept = isIntact(tree) ? await keepOutput(tree) : null;
  // From here on, a crash leaves a tree that holds nothing of worth, and says so.
  writeRecord({ ...tree, tip, stage: "building" });
  await discard(tree);
  const holder = await askGit(["for-each-ref", "--format=in:%(worktreepath)", refOf(tree)], options);
  if (tree.branch.startsWith(BRANCH_PREFIX) && holder === "in:") {
    await retrying(() => git(["update-ref", "-d", refOf(tree), tip], options));
  }
  writeRecord({ ...tree, tip, stage: "removed", provided: [] });
  return kept;
}

/** Moves out what git ignores, overlooks or has not staged, but for packages, caches, links and copies of the checkout's own files. */
async function keepOutput(tree: TreeRecord): Promise<string | null> {
  const list = ["ls-files", "-z", "-v", "--cached", "--modified", "--others", ...SKIP_GENERATED];
  // `H` tags a file that git watches. One that is marked skip-worktree or assume-unchanged may hold anything.
  const unsaved = splitRaw(await git(list, inTree(tree))).flatMap((row) => (row.startsWith("H") ? [] : row.slice(2)));
  const inner = (await unsavedRepositories(inTree(tree), tree.base)).map((path) => relative(tree.path, path));
  let place: string | null = null;
  for (const path of [...inner, ...withoutGenerated(unsaved).map(fromRaw)]) {
    const source = join(tree.path, path);
    // A tracked file may be gone, or lie behind a link that has taken its folder's place.
    if (!existsSync(source) || resolveLinks(source) !== resolve(source)) continue;
    if (isSameFile(source, join(tree.checkout, path))) continue;
    place ??= await keepingPlace(tree);
    await mkdir(dirname(join(place, path)), { recursive: true });
    await rename(source, join(place, path));
  }
  return place;
}

const LARGEST_COMPARED = 8 * 1024 * 1024;

function isSameFile(a: string, b: string): boolean {
  if (!existsSync(b)) return false;
  const [first, second] = [lstatSync(a), lstatSync(b)];
  const isComparable = first.isFile() && second.isFile() && first.size === second.size && first.size < LARGEST_COMPARED;
  return isComparable && readFileSync(a).equals(readFileSync(b));
}
