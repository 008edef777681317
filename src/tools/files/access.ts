import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { hasCode, invalidInput } from "../../core/errors.ts";
import type { Workspace } from "../../core/workspace.ts";
import { accessTo, denial, isWithin } from "../../host/policy.ts";

const MOST_LINKS = 40;

/** A path as results show it. */
export const shown = ({ cwd }: Workspace, path: string): string =>
  isWithin(cwd, path) ? relative(cwd, path) || "." : path;

/** Not normalised, since `link/..` is the parent of the link's target. */
export function absolute(workspace: Workspace, path: string): string {
  if (path === "" || path.includes("\0")) throw invalidInput("The path is empty or holds a NUL. Give a file's path.");
  const home = (path === "~" || path.startsWith("~/")) && workspace.env.HOME;
  if (home) return home + path.slice(1);
  return isAbsolute(path) ? path : `${workspace.cwd}/${path}`;
}

/** Where a path leads once every link is followed, whether or not anything is there yet. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR", "EACCES") || links > MOST_LINKS) throw error;
  }
  const parent = realPath(dirname(path), links);
  const joined = join(parent, basename(path));
  let target: string;
  try {
    target = readlinkSync(joined);
  } catch {
    return joined;
  }
  return realPath(isAbsolute(target) ? target : `${parent}/${target}`, links + 1);
}

/** These tools run inside the runner, whose own /proc entries hold its keys. */
export const isHidden = ({ policy }: Workspace, real: string): boolean =>
  (policy.sandbox && isWithin("/proc", real)) || accessTo(policy, real) === "none";

export function readablePath(workspace: Workspace, path: string): string {
  const real = realPath(absolute(workspace, path));
  if (isHidden(workspace, real))
    throw invalidInput(`The sandbox hides ${path}, which may hold secrets. Do without it.`);
  return real;
}

export function assertWritable(workspace: Workspace, real: string): void {
  if (accessTo(workspace.policy, real) !== "write") throw invalidInput(denial(workspace.policy, real));
}

export function statIfPresent(real: string): Stats | undefined {
  try {
    return lstatSync(real, { throwIfNoEntry: false });
  } catch (error) {
    if (!hasCode(error, "ENOTDIR")) throw error;
    throw invalidInput(`A part of ${real} is a file, not a folder. Check the path.`);
  }
}

export function assertRegular(stats: Stats, path: string): void {
  if (stats.isDirectory()) throw invalidInput(`${path} is a folder. List it with search_files, target "files".`);
  if (!stats.isFile()) throw invalidInput(`${path} is not a regular file, so the file tools cannot use it.`);
}

/** Opens a regular file by its real path, without waiting on a FIFO. The caller closes it. */
export function openRegular(real: string, flags = constants.O_RDONLY): { fd: number; stats: Stats } {
  let fd: number;
  try {
    fd = openSync(real, flags | constants.O_NONBLOCK | constants.O_NOFOLLOW | constants.O_NOCTTY);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
    throw invalidInput(`There is no file ${real}. Look for it with search_files, target "files".`);
  }
  try {
    const stats = fstatSync(fd);
    assertRegular(stats, real);
    // A running command could have swapped a folder for a link after the policy was asked.
    const opened = process.platform === "linux" ? readlinkSync(`/proc/self/fd/${fd}`) : real;
    if (opened !== real && opened !== `${real} (deleted)`) throw invalidInput(`${real} has just moved. Try again.`);
    return { fd, stats };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}
