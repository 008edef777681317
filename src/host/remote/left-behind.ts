import { existsSync } from "node:fs";
import { join } from "node:path";
import { git } from "../git.ts";
import { fromRaw, splitRaw } from "../snapshots/listing.ts";
import { inTree } from "../trees/git.ts";
import { gitDirOf, type TreeRecord } from "../trees/record.ts";
import { innerRepositories, unsavedRepositories } from "../trees/save.ts";

const MOST_NAMES = 50;
/** Made again by whatever needs them. */
const CACHES = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.DS_Store)\/?$|\.pyc$/;
const UNDER_WAY = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", "rebase-merge": "rebase" };

/** What a tree holds and a checkpoint of `index` does not: paths, and in brackets whatever no path can show. */
export async function leftBehind(tree: TreeRecord, index: string): Promise<string[] | undefined> {
  const options = inTree(tree, { GIT_INDEX_FILE: index });
  const others = splitRaw(await git(["ls-files", "-z", "--others", "--directory", "--no-empty-directory"], options));
  const inner = await innerRepositories(options);
  const edited = inner.length > 0 ? await unsavedRepositories(options, tree.base) : [];
  const names = [
    ...Object.entries(UNDER_WAY).flatMap(([file, what]) =>
      existsSync(join(gitDirOf(tree), file)) ? `(the ${what} in progress)` : [],
    ),
    ...edited.map((path) => `(the edits and commits inside ${path.slice(tree.path.length + 1)})`),
    ...inner.map((path) => `${path}/.git`),
    ...others.map(fromRaw).filter((path) => !CACHES.test(path)),
  ];
  if (names.length > MOST_NAMES) names.push(`(${names.splice(MOST_NAMES).length} more)`);
  return names.length > 0 ? names : undefined;
}

/** Those of `left` that a rebuilt tree lacks, as a reader would name them. */
export const stillMissing = (tree: TreeRecord, left: readonly string[] = []): string[] =>
  left
    .filter((name) => !existsSync(join(tree.path, name)))
    .map((name) => name.replace(/^\((.*)\)$/s, "$1").replace(/^(.*)\/\.git$/s, "the checkout of $1"));
