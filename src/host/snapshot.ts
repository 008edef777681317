import { DeputeError } from "../core/errors.ts";
import type { Workspace } from "../core/workspace.ts";
import { git, tryGit } from "./git.ts";
import { fromRaw, type RawPath, splitRaw } from "./snapshots/listing.ts";
import { amendSnapshot, hiddenInside, storeOf, writeSnapshot } from "./snapshots/writer.ts";

export interface FileChange {
  /** Relative to the workspace's `cwd`. A rename is a deletion and an addition. */
  readonly path: string;
  readonly kind: "added" | "modified" | "deleted";
}

export interface LineCount {
  readonly path: string;
  /** Both are 0 for a binary file. */
  readonly added: number;
  readonly deleted: number;
}

const DIFF_BYTES = 200_000;

/** By folder: the newest snapshot asked for, and whether it has begun. */
const queues = new Map<string, { readonly id: Promise<string>; begun: boolean }>();

/** Records the workspace's files as they are now. Equal contents give equal ids. */
export function takeSnapshot(workspace: Workspace): Promise<string> {
  const key = [workspace.snapshots, workspace.cwd, ...hiddenInside(workspace)].join("\0");
  const last = queues.get(key);
  // One that has begun may have passed a file that the caller has just changed, so only a waiting one is shared.
  if (last && !last.begun) return last.id;
  const id = Promise.allSettled([last?.id])
    .then(() => {
      next.begun = true;
      return writeSnapshot(workspace);
    })
    .finally(() => {
      if (queues.get(key) === next) queues.delete(key);
    });
  const next = { id, begun: false };
  queues.set(key, next);
  return id;
}

/** In path order. */
export async function changesBetween(workspace: Workspace, from: string, to: string): Promise<FileChange[]> {
  if (from === to) return [];
  const fields = splitRaw(await git(compare(from, to, "-z", "--name-status"), inStore(workspace)));
  const changes: FileChange[] = [];
  for (let i = 0; i < fields.length; i += 2) {
    const kind = fields[i] === "A" ? "added" : fields[i] === "D" ? "deleted" : "modified";
    changes.push({ path: fromRaw(fields[i + 1] ?? ""), kind });
  }
  return changes;
}

export async function lineCountsBetween(workspace: Workspace, from: string, to: string): Promise<LineCount[]> {
  return splitRaw(await git(compare(from, to, "-z", "--numstat"), inStore(workspace))).map((row) => {
    const [added, deleted, ...path] = row.split("\t");
    return { path: fromRaw(path.join("\t")), added: Number(added) || 0, deleted: Number(deleted) || 0 };
  });
}

/** A unified diff of the files at `paths`, or of everything. If it is cut, its last line says so. */
export async function diffBetween(
  workspace: Workspace,
  from: string,
  to: string,
  paths?: readonly string[],
  maxBytes = DIFF_BYTES,
): Promise<string> {
  if (from === to || paths?.length === 0) return "";
  const args = compare(from, paths ? await withOnly(workspace, from, to, new Set(paths)) : to, "-p");
  const output = await git(args, { ...inStore(workspace), maxBytes: maxBytes + 1 });
  const cut = output.length > maxBytes;
  const text = output
    .toString("utf8", 0, cut ? output.lastIndexOf("\n") + 1 : undefined)
    .replace(/^([+-])Subproject commit [0-9a-f]{40}$/gm, "$1[content not kept: too large or unreadable]");
  return cut ? `${text}[diff cut at ${maxBytes} bytes]\n` : text;
}

/** The snapshot `from` with only these files' changes. As arguments, paths could be too many, or not UTF-8. */
async function withOnly(workspace: Workspace, from: string, to: string, paths: ReadonlySet<string>): Promise<string> {
  const fields = splitRaw(await git(compare(from, to, "-z", "--raw"), inStore(workspace)));
  const entries: RawPath[] = [];
  for (let i = 0; i < fields.length; i += 2) {
    const [, mode, , object] = (fields[i] ?? "").split(" ");
    const path = fields[i + 1] ?? "";
    if (paths.has(fromRaw(path))) entries.push(`${mode} ${object}\t${path}`);
  }
  return entries.length * 2 === fields.length ? to : amendSnapshot(workspace, from, entries);
}

/** A file's bytes, or a link's target. Undefined if the snapshot has no such file, or did not keep its content. */
export async function readSnapshotFile(workspace: Workspace, id: string, path: string): Promise<Buffer | undefined> {
  const options = inStore(workspace);
  const { code, stdout } = await tryGit(["ls-tree", "-z", checked(id), "--", path], options);
  // Tells a path that cannot be in a snapshot from a snapshot that is lost.
  if (code !== 0) await git(["cat-file", "-t", id], options);
  const [, type, blob] = stdout.toString().split(/\s/, 3);
  if (type !== "blob" || !blob || path.endsWith("/")) return undefined;
  return git(["cat-file", "blob", blob], options);
}

const compare = (from: string, to: string, ...format: string[]) => [
  ...["diff-tree", "-r", "--no-renames", ...format],
  ...[checked(from), checked(to)],
];

const inStore = (workspace: Workspace) => ({
  cwd: workspace.snapshots,
  privateDir: storeOf(workspace),
  config: { "core.quotePath": "false", "core.bare": "true" },
  env: { GIT_LITERAL_PATHSPECS: "1" },
});

function checked(id: string): string {
  if (/^[0-9a-f]{40}$/.test(id)) return id;
  throw new DeputeError("invalid_input", `"${id}" is not a snapshot id. Pass one that takeSnapshot returned.`);
}
