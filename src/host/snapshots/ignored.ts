import { lstatSync, readdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../core/workspace.ts";
import { tryGit } from "../git.ts";
import { pacer } from "../pace.ts";
import { storeOf } from "./writer.ts";

/** The files on disk under `root` that `wanted` picks. It is asked of folders too, whose paths end in a slash. */
export async function filesUnder(cwd: string, root: string, wanted: (path: string) => boolean) {
  const files = new Map<string, Stats>();
  const folders = [root];
  const breathe = pacer();
  for (const folder of folders) {
    for (const entry of ifReadable(() => readdirSync(join(cwd, folder), { withFileTypes: true })) ?? []) {
      const path = folder + entry.name + (entry.isDirectory() ? "/" : "");
      if (!wanted(path)) continue;
      if (entry.isDirectory()) folders.push(path);
      const stats = entry.isDirectory() ? undefined : statsOf(`${cwd}/${path}`);
      if (stats?.isFile() || stats?.isSymbolicLink()) files.set(path, stats);
      await breathe();
    }
  }
  return files;
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const statsOf = (file: string): Stats | undefined => ifReadable(() => lstatSync(file));

export interface IgnoreRule {
  /** The absolute path of the file that holds it. */
  readonly file: string;
  readonly pattern: string;
}

/** The rule by which git ignores each of `paths`, if it does. */
export async function ignoreRulesFor(workspace: Workspace, paths: readonly string[]): Promise<Map<string, IgnoreRule>> {
  const rules = new Map<string, IgnoreRule>();
  if (paths.length === 0) return rules;
  const { cwd } = workspace;
  const top = await tryGit(["rev-parse", "--show-toplevel"], { cwd });
  const root = top.code === 0 ? top.stdout.toString().replace(/\n$/, "") : cwd;
  const repository = top.code === 0 ? {} : { privateDir: storeOf(workspace), env: { GIT_WORK_TREE: cwd } };
  const input = paths.map((path) => `./${path}\0`).join("");
  const { stdout } = await tryGit(["check-ignore", "-vz", "--no-index", "--stdin"], { cwd, input, ...repository });
  for (const [, file = "", pattern = "", path = ""] of `${stdout}`.matchAll(/([^\0]*)\0\d*\0([^\0]*)\0\.\/([^\0]*)\0/g))
    if (!pattern.startsWith("!")) rules.set(path, { file: file.startsWith("/") ? file : join(root, file), pattern });
  return rules;
}
