import { accessSync, constants, existsSync, lstatSync, type Stats } from "node:fs";
import { copyFile, mkdir, mkdtemp, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { hasCode } from "../../core/errors.ts";
import type { Workspace } from "../../core/workspace.ts";
import { git } from "../git.ts";
import { pacer } from "../pace.ts";
import { isWithin } from "../policy.ts";
import { joinRaw, listFiles, type RawPath, splitRaw, toRaw } from "./listing.ts";

export const LARGEST_COPY = 8 * 1024 * 1024;
const ATTEMPTS = 4;
const DAY_MS = 86_400_000;

/** The mode of an entry that points at no object. It holds the fingerprint of a file whose content is not kept. */
export const FINGERPRINT_MODE = "160000";

const CONFIG = {
  "core.compression": "1",
  "core.fsync": "objects,index",
  "core.fsyncMethod": "batch",
  "core.protectNTFS": "false",
};

export const storeOf = (workspace: Workspace): string => join(workspace.snapshots, "git");

/** The paths inside the workspace that no snapshot may hold. */
export function hiddenInside({ cwd, policy, snapshots }: Workspace): string[] {
  return [...policy.hidden, snapshots].filter((path) => path !== cwd && isWithin(cwd, path));
}

/**
 * Each attempt works on its own copy of the last index and publishes it by renaming, so nothing is ever locked.
 * The index spares reading unchanged files, and remembers files that ignore rules have come to cover since.
 */
export async function writeSnapshot(workspace: Workspace): Promise<string> {
  const published = join(workspace.snapshots, "index");
  for (let attempt = 1; ; attempt++) {
    try {
      return await inAttempt(workspace, async (folder) => {
        if (!existsSync(storeOf(workspace))) await createStore(join(folder, "git"), storeOf(workspace));
        const index = join(folder, "index");
        const indexedAt = attempt < ATTEMPTS ? await copyIndex(published, index) : undefined;
        const id = await writeTree(workspace, index, indexedAt);
        await rename(index, published);
        return id;
      });
    } catch (error) {
      // Git gives up when a file vanishes under it. The last attempt also does without an index that may be damaged.
      if (attempt === ATTEMPTS) throw error;
    }
  }
}

/** A snapshot like `id` but for `entries`, which are lines for `update-index --index-info`. */
export function amendSnapshot(workspace: Workspace, id: string, entries: readonly RawPath[]): Promise<string> {
  return inAttempt(workspace, async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    const options = { cwd: folder, privateDir: storeOf(workspace), config: CONFIG, env };
    await git(["read-tree", id], options);
    await git(["update-index", "-z", "--index-info"], { ...options, input: joinRaw(entries) });
    return (await git(["write-tree"], options)).toString().trim();
  });
}

/** Lends `work` a folder of its own, and removes those that were abandoned. */
export async function inAttempt<T>({ snapshots }: Workspace, work: (folder: string) => Promise<T>): Promise<T> {
  const attempts = join(snapshots, "attempts");
  await mkdir(attempts, { recursive: true, mode: 0o700 });
  for (const name of await readdir(attempts)) {
    const stats = await stat(join(attempts, name)).catch(() => undefined);
    if (stats && stats.mtimeMs < Date.now() - DAY_MS) await rm(join(attempts, name), { recursive: true, force: true });
  }
  const folder = await mkdtemp(`${attempts}/`);
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function createStore(draft: string, store: string): Promise<void> {
  for (const name of ["objects", "refs", "info"]) await mkdir(join(draft, name), { recursive: true });
  await writeFile(join(draft, "HEAD"), "ref: refs/heads/main\n", { flush: true });
  // Outranks the workspace's .gitattributes, which could otherwise convert a file or keep it out of a diff.
  const attributes = "* -text -filter -ident !eol !diff !working-tree-encoding\n";
  await writeFile(join(draft, "info", "attributes"), attributes, { flush: true });
  await rename(draft, store).catch((error: unknown) => {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  });
}

/** Keeps the index's time, by which git tells the files that may have changed within the same clock tick. */
export async function copyIndex(from: string, to: string): Promise<number | undefined> {
  if (!existsSync(from)) return undefined;
  const { mtime } = await stat(from);
  await copyFile(from, to);
  await utimes(to, mtime, mtime);
  return mtime.getTime();
}

async function writeTree(workspace: Workspace, index: string, indexedAt: number | undefined): Promise<string> {
  const { cwd } = workspace;
  const { createHash } = await import("node:crypto");
  const privateDir = storeOf(workspace);
  // Without the padding, glibc hands zlib's buffers back to the kernel after each file, which doubles the time.
  const env = { GIT_WORK_TREE: cwd, GIT_INDEX_FILE: index, MALLOC_TOP_PAD_: "4000000" };
  const options = { cwd, privateDir, config: CONFIG, env };
  const hidden = hiddenInside(workspace).map((path) => toRaw(relative(cwd, path)));
  const isHidden = (path: RawPath) => hidden.some((folder) => isWithin(folder, path));
  const [known, listed] = await Promise.all([git(["ls-files", "-z"], options), listFiles(cwd, privateDir, isHidden)]);

  const inspect = inspector(cwd);
  const toCopy: RawPath[] = [];
  const entries: string[] = [];
  const breathe = pacer();
  for (const path of new Set([...splitRaw(known), ...listed])) {
    await breathe();
    const file = isHidden(path) ? undefined : inspect(path);
    if (typeof file === "string") {
      entries.push(`${FINGERPRINT_MODE} ${createHash("sha1").update(file).digest("hex")}\t${path}`);
      continue;
    }
    if (!file || couldFoolGit(file, indexedAt)) entries.push(`0 ${"0".repeat(40)}\t${path}`);
    if (file) toCopy.push(path);
  }

  if (entries.length > 0) await git(["update-index", "-z", "--index-info"], { ...options, input: joinRaw(entries) });
  // The first snapshot goes into one pack, which is far quicker than a file for each object.
  const config = indexedAt === undefined ? { ...CONFIG, "core.bigFileThreshold": "1" } : CONFIG;
  const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
  await git(update, { ...options, config, input: joinRaw(toCopy) });
  return (await git(["write-tree"], options)).toString().trim();
}

/** Git compares whole seconds, so it would miss a quick edit whose modification time was put back. */
const couldFoolGit = ({ ctimeMs, mtimeMs }: Stats, indexedAt = Number.POSITIVE_INFINITY): boolean =>
  ctimeMs > indexedAt - 2000 && ctimeMs !== mtimeMs;

/** For a path: its stats if it can be copied, a fingerprint if it is huge or unreadable, nothing if it is no file. */
function inspector(cwd: string): (path: RawPath) => Stats | string | undefined {
  const root = toRaw(cwd);
  const user = process.getuid?.();
  const absolute = (path: RawPath) => Buffer.from(`${root}/${path}`, "latin1");
  const look = (path: RawPath) => lstatSync(absolute(path), { throwIfNoEntry: false });
  const folders = new Map([[".", true]]);
  function isRealFolder(path: RawPath): boolean {
    if (!folders.has(path)) folders.set(path, isRealFolder(dirname(path)) && look(path)?.isDirectory() === true);
    return folders.get(path) === true;
  }
  return (path) => {
    // A repository's index is a worker's to write, and can name anything.
    if (/(^|\/)(\.{0,2}|\.git)(\/|$)/.test(path)) return undefined;
    let stats: Stats | undefined;
    try {
      stats = isRealFolder(dirname(path)) ? look(path) : undefined;
      if (stats?.isSymbolicLink()) return stats;
      if (!stats?.isFile()) return undefined;
      const isOwnToRead = stats.uid === user && stats.mode & constants.S_IRUSR;
      if (!isOwnToRead) accessSync(absolute(path), constants.R_OK);
      if (stats.size <= LARGEST_COPY) return stats;
    } catch (error) {
      if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    }
    return `${stats?.size} ${stats?.mtimeMs} ${stats?.ctimeMs}`;
  };
}
