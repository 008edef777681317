import * as fs from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { hasCode } from "../core/errors.ts";
import { pacer } from "./pace.ts";
import { isWithin } from "./policy.ts";

export interface TreeCopy {
  /** The folder whose paths, wherever they are written down, must lead into the copy. */
  readonly root: string;
  /** Each path is copied to this prefix plus itself, so relative paths between the copied folders keep working. */
  readonly mirror: string;
  /** The copy will be mounted over the original, so nothing in it needs to be redirected. */
  readonly inPlace: boolean;
  /** Link to installed packages. Only safe where a sandbox keeps the original read-only. */
  readonly linkPackages: boolean;
  readonly leaveOut: (path: string) => boolean;
  readonly signal: AbortSignal;
}

const PACKAGE = /\/(?:node_modules\/(?:@[^/]+\/[^/]+|[^.@/][^/]*|\.pnpm)|site-packages\/(?!__pycache__)[^/]+)$/;
/** Files in which an installer or git wrote an absolute path. */
const HOLDS_PATHS =
  /\/site-packages\/(?:[^/]+\.(?:pth|egg-link)|_[^/]*editable[^/]*\.py)$|\/(?:\.?v?env[^/]*\/bin|node_modules\/\.bin)\/[^/]+$|\/\.git\/(?:config|worktrees\/[^/]+\/gitdir)$/;
const LARGEST_SCRIPT = 256 * 1024;
/** A folder such as /tmp holds no neighbours worth linking. */
const MOST_NEIGHBOURS = 200;

/** Replaces a folder's path in text, but not where it is part of another path. */
export function relocate(text: string, from: string, to: string): string {
  const literal = from.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return text.replace(new RegExp(`(?<![\\w.-])${literal}(?![\\w-]|\\.\\w)`, "g"), () => to);
}

function copyLink(path: string, { root, mirror, inPlace }: TreeCopy): void {
  const written = fs.readlinkSync(path);
  const target = resolve(dirname(path), written);
  const redirected = !isWithin(root, target) ? target : written.startsWith(sep) ? mirror + target : written;
  fs.symlinkSync(inPlace ? written : redirected, mirror + path);
}

const copyFile = (path: string, { root, mirror, inPlace }: TreeCopy): void =>
  copyFileTo(path, mirror + path, inPlace ? undefined : (text) => relocate(text, root, mirror + root));

/** `redirect` rewrites the files in which an installer wrote an absolute path. */
export function copyFileTo(path: string, target: string, redirect?: (text: string) => string): void {
  const { size, mode, atimeMs, mtimeMs } = fs.lstatSync(path);
  const bytes = redirect && size < LARGEST_SCRIPT && HOLDS_PATHS.test(path) ? fs.readFileSync(path) : undefined;
  if (redirect && bytes && !bytes.includes(0))
    fs.writeFileSync(target, redirect(bytes.toString()), { mode, flag: "wx" });
  else fs.copyFileSync(path, target, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
  // Build tools decide by modification time.
  fs.utimesSync(target, atimeMs / 1000, mtimeMs / 1000);
}

/** Git reads old objects from the original and writes new ones to the copy. */
function borrowObjects(objects: string, mirror: string): void {
  fs.mkdirSync(join(mirror + objects, "info"), { recursive: true });
  fs.writeFileSync(join(mirror + objects, "info/alternates"), `${objects}\n`);
}

/** Points a worktree's `.git` file into the copy, and returns the repository that must be copied along. */
function redirectGitFile(path: string, copy: TreeCopy): string[] {
  const pointer = /^gitdir: (.+)/.exec(fs.readFileSync(path, "utf8"))?.[1];
  if (!pointer) {
    copyFile(path, copy);
    return [];
  }
  const gitDir = fs.realpathSync(resolve(dirname(path), pointer));
  fs.writeFileSync(copy.mirror + path, `gitdir: ${copy.mirror}${gitDir}\n`);
  const repository = basename(dirname(gitDir)) === "worktrees" ? dirname(dirname(gitDir)) : gitDir;
  const isNew = !isWithin(copy.root, repository) && !fs.existsSync(copy.mirror + repository);
  return isNew && fs.existsSync(join(repository, "objects")) && !copy.leaveOut(repository) ? [repository] : [];
}

/** Copies one entry, and returns the folders that are still to be copied. Sockets and pipes are left out. */
function copyEntry(path: string, entry: fs.Dirent, copy: TreeCopy): string[] {
  if (entry.isSymbolicLink()) copyLink(path, copy);
  else if (entry.isFile() && entry.name === ".git" && !copy.inPlace) return redirectGitFile(path, copy);
  else if (entry.isFile()) copyFile(path, copy);
  else if (!entry.isDirectory()) return [];
  else if (copy.linkPackages && PACKAGE.test(path.slice(copy.root.length))) fs.symlinkSync(path, copy.mirror + path);
  else if (!copy.inPlace && path.endsWith(".git/objects")) borrowObjects(path, copy.mirror);
  else return [path];
  return [];
}

/** What vanished meanwhile, or what we may not read, a command could not have read either. */
function unlessUnreadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES")) return [];
    throw error;
  }
}

/** Hoisted packages, shared configuration and `../library` stay where a project expects them. */
function linkNeighbours({ root, mirror, leaveOut }: TreeCopy): void {
  for (let folder = dirname(root); folder !== dirname(folder); folder = dirname(folder)) {
    const names = unlessUnreadable(() => fs.readdirSync(folder));
    for (const name of names.filter((each) => names.length <= MOST_NEIGHBOURS || each === "node_modules")) {
      const path = join(folder, name);
      if (name !== ".git" && !leaveOut(path) && !fs.existsSync(mirror + path)) fs.symlinkSync(path, mirror + path);
    }
  }
}

/** Resolves with the number of entries. */
export async function copyTree(copy: TreeCopy): Promise<number> {
  let entries = 0;
  const folders = new Set([copy.root]);
  const breathe = pacer();
  for (const folder of folders) {
    fs.mkdirSync(copy.mirror + folder, { recursive: true });
    for (const entry of unlessUnreadable(() => fs.readdirSync(folder, { withFileTypes: true }))) {
      const path = folder + sep + entry.name;
      entries++;
      if (!copy.leaveOut(path))
        for (const next of unlessUnreadable(() => copyEntry(path, entry, copy))) folders.add(next);
      await breathe();
      copy.signal.throwIfAborted();
    }
  }
  if (!copy.inPlace) linkNeighbours(copy);
  return entries;
}
