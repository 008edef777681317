import { lstat, readlink, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { isWithin } from "../../host/policy.ts";
import { readText } from "../checks/file.ts";
import { TOOL_FOLDERS } from "../checks/project.ts";
import type { Work } from "../work.ts";
import type { Scope } from "./scope.ts";

/** Installed tools are in no snapshot, so they cannot be put back. Times and shapes tell an edit from an install. */

const INSTALL_MS = 60_000;
const INSTALLER_SHIM =
  /^basedir=.*dirname[\s\S]*\bexec .*node|^from [\w.]+ import (\w+)$[\s\S]*sys\.exit\(\1[\w.]*\(\)\)/m;

const statOf = (path: string) => stat(path).catch(() => undefined);

/** Whether `file` was written during the work, and not along with the `record` that an installer leaves. */
async function isEdited(file: string, record: string, since: number): Promise<boolean> {
  const [stats, installed] = await Promise.all([statOf(file), statOf(record)]);
  if (!stats || stats.mtimeMs <= since) return false;
  return !installed || installed.ctimeMs <= since || stats.mtimeMs > installed.ctimeMs + INSTALL_MS;
}

async function isReplaced(path: string, { workspace }: Work, since: number): Promise<boolean> {
  const file = join(workspace.cwd, path);
  const entry = await lstat(file).catch(() => undefined);
  if (!entry) return false;
  const target = await realpath(file).catch(() => file);
  const owner = /^.*\/node_modules\/(?:@[^/]+\/)?[^./][^/]*(?=\/)/.exec(target)?.[0];
  if (owner) return isEdited(target, join(owner, "package.json"), since);
  if (entry.ctimeMs <= since) return false;
  if (entry.isSymbolicLink()) {
    // An interpreter, or a package of the project's own workspace.
    const isOfPackage = /^\.\.\/[^.]/.test(await readlink(file)) && isWithin(workspace.cwd, target);
    return !isOfPackage && !/\/(?:python|pypy)[\d.]*$|\.[cm]?[jt]s$/.test(target);
  }
  const text = (await readText(workspace, path)) ?? "";
  return !text.includes("\0") && !INSTALLER_SHIM.test(text);
}

/** The path of a program that the command uses, and that was written by something other than an installer. */
export async function replacedTool(work: Work, { words }: Scope): Promise<string | undefined> {
  const { startedAt } = work;
  if (startedAt === undefined) return undefined;
  for (const word of words) {
    const paths = /^\w[\w.-]*$/.test(word) ? TOOL_FOLDERS.map((folder) => `${folder}/${word}`) : [];
    if (/^(?:node_modules\/|\.?v?env\/bin\/(?!activate))/.test(word)) paths.push(word);
    for (const path of paths) if (await isReplaced(path, work, startedAt)) return path;
  }
  return undefined;
}
