import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { quote } from "../core/shell.ts";
import type { Workspace } from "../core/workspace.ts";

/** By path relative to the workspace: a file's new content, or `null` to remove it. */
export type FileEdits = Map<string, Buffer | string | null>;

/** The first folder on the way to `path` that is now a link or a file. Writing through it could leave the copy. */
function obstacleTo(cwd: string, path: string): string | undefined {
  const folder = dirname(path);
  if (folder === ".") return undefined;
  const outer = obstacleTo(cwd, folder);
  if (outer) return outer;
  return lstatSync(join(cwd, folder), { throwIfNoEntry: false })?.isDirectory() === false ? folder : undefined;
}

/** A command that makes the edits from inside the copy, since an overlay exists only while its command runs. */
export function stageEdits({ cwd, scratch }: Workspace, edits: FileEdits): string {
  const stage = join(scratch, "edits");
  mkdirSync(stage, { recursive: true });
  const removals = new Set<string>();
  const writes: string[] = [];
  for (const [path, content] of edits) {
    const obstacle = obstacleTo(cwd, path);
    removals.add(`rm -rf -- ${quote(obstacle ?? path)}`);
    if (content === null) continue;
    const staged = join(stage, String(writes.length));
    const mode = obstacle ? 0 : (lstatSync(join(cwd, path), { throwIfNoEntry: false })?.mode ?? 0);
    const isProgram = mode & 0o100 || content.slice(0, 2).toString() === "#!";
    writeFileSync(staged, content, { mode: isProgram ? 0o755 : 0o644 });
    writes.push(`mkdir -p -- ${quote(dirname(path))}; cp -- ${quote(staged)} ${quote(path)}`);
  }
  const script = join(stage, "apply");
  writeFileSync(script, [...removals, ...writes].join("\n"));
  return `/bin/sh -e ${quote(script)}`;
}
