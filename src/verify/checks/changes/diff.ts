import { git } from "../../../host/git.ts";
import { changesBetween, type FileChange, takeSnapshot } from "../../../host/snapshot.ts";
import { storeOf } from "../../../host/snapshots/writer.ts";
import { oncePer } from "../../once-per.ts";
import type { Work } from "../../work.ts";

/** The work, as two snapshots and what lies between them. */
export interface Diff {
  readonly before: string;
  readonly after: string;
  readonly changes: readonly FileChange[];
}

/** Git knows this tree without being given it. */
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** The snapshot of what the worker left. */
export const resultOf = oncePer(({ workspace }: Work) => takeSnapshot(workspace));

export async function diffOf(work: Work): Promise<Diff> {
  const { workspace, baseline, isOwnChange } = work;
  const after = await resultOf(work);
  const before = baseline ?? after;
  const changes = await changesBetween(workspace, before, after);
  return { before, after, changes: changes.filter(({ path }) => isOwnChange?.(path) ?? true) };
}

export const filesIn = async ({ workspace }: Pick<Work, "workspace">, snapshot: string): Promise<string[]> =>
  (await changesBetween(workspace, EMPTY_TREE, snapshot)).map(({ path }) => path);

/** Counted as a pull request shows it: a moved file is one file, and only its edited lines count. */
export async function sizeOf({ workspace, isOwnChange }: Work, { before, after, changes }: Diff) {
  if (changes.length === 0) return { files: 0, added: 0, deleted: 0 };
  const paths = isOwnChange ? changes.map(({ path }) => path) : [];
  const options = {
    cwd: workspace.snapshots,
    privateDir: storeOf(workspace),
    config: { "core.bare": "true" },
    env: { GIT_LITERAL_PATHSPECS: "1" },
  };
  const summary = `${await git(["diff-tree", "-r", "-M", "--shortstat", before, after, "--", ...paths], options)}`;
  const count = (noun: string) => Number(new RegExp(`(\\d+) ${noun}`).exec(summary)?.[1] ?? 0);
  return { files: count("file"), added: count("insertion"), deleted: count("deletion") };
}

export const someOf = (names: readonly string[], most = 5): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
