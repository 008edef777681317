import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Worktree } from "../../core/task.ts";
import { writeWholeSync } from "../files.ts";
import type { RawPath } from "../snapshots/listing.ts";

/** What depute knows of a tree, kept where no agent can reach it. It outlives the tree. */
export interface TreeRecord extends Worktree {
  /** The git folder that all of the repository's trees share. */
  readonly repository: string;
  /** No agent has worked in a tree that is `building`, so it can be thrown away. */
  readonly stage: "building" | "ready" | "removed";
  /** Files that were copied in or made by set-up. They may be secret, and are never committed. */
  readonly provided: readonly RawPath[];
  /** The last commit saved, for when the branch is gone. */
  readonly tip: string;
  /** For a task with a remote: tells this tree from the others that were built for it, here or elsewhere. */
  readonly copy?: string;
  /** For a tree in which a merge is tried: the process that tries it. */
  readonly owner?: string;
}

export const BRANCH_PREFIX = "depute/";

export const homeOf = ({ path }: Pick<Worktree, "path">): string => dirname(dirname(path));
export const refOf = ({ branch }: Worktree): string => `refs/heads/${branch}`;
export const gitDirOf = ({ repository, path }: TreeRecord): string => join(repository, "worktrees", basename(path));

/** Both the files and git's own notes on them are there. */
export const isIntact = (tree: TreeRecord): boolean =>
  tree.stage === "ready" && existsSync(join(tree.path, ".git")) && existsSync(gitDirOf(tree));

const folderIn = (home: string) => join(home, "records", "worktrees");
export const recordFile = (tree: Pick<Worktree, "path">): string =>
  join(folderIn(homeOf(tree)), `${basename(tree.path)}.json`);
const parse = (file: string): TreeRecord => JSON.parse(readFileSync(file, "utf8"));

export const readRecord = (tree: Pick<Worktree, "path">): TreeRecord | undefined =>
  existsSync(recordFile(tree)) ? parse(recordFile(tree)) : undefined;

export function writeRecord(tree: TreeRecord): void {
  const file = recordFile(tree);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeWholeSync(file, JSON.stringify(tree));
}

export function allRecords(home: string): TreeRecord[] {
  const folder = folderIn(home);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(".json")).map((name) => parse(join(folder, name)));
}
