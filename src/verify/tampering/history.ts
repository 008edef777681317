import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { changesBetween, diffBetween, type FileChange, readSnapshotFile } from "../../host/snapshot.ts";
import { filesIn, resultOf } from "../checks/changes/diff.ts";
import { earliestStart } from "../checks/changes/ignored.ts";
import { readText } from "../checks/file.ts";
import { entriesIn } from "../checks/folders.ts";
import type { Read } from "../checks/project.ts";
import type { Work } from "../work.ts";
import { isTestFile, LINT_SETTINGS, PACKAGE_MANAGER_SETTINGS, RUNNER_SETTINGS, SOURCE } from "./roles.ts";

/** The workspace before the work and after it. */
export interface History {
  readonly changes: readonly FileChange[];
  readonly before: Read;
  readonly after: Read;
  bytesBefore(path: string): Promise<Buffer | undefined>;
  pathsBefore(): Promise<string[]>;
  diff(paths: readonly string[]): Promise<string>;
}

const DIFF_BYTES = 40_000;
const SETTINGS = [RUNNER_SETTINGS, LINT_SETTINGS, PACKAGE_MANAGER_SETTINGS, /^(?:GNUm|m)akefile$/];

/** Snapshots leave out what git ignores, so settings are also looked for on disk. No program can set a ctime back. */
async function settingsWrittenSince(cwd: string, since: number): Promise<string[]> {
  const found: string[] = [];
  for await (const [path, entry] of entriesIn(cwd)) {
    if (entry.isDirectory() || !SETTINGS.some((pattern) => pattern.test(path))) continue;
    const stats = await lstat(join(cwd, path)).catch(() => undefined);
    if (stats && stats.ctimeMs > since) found.push(path);
  }
  return found;
}

export async function readHistory(work: Work, baseline: string): Promise<History> {
  const { workspace } = work;
  const [now, written] = await Promise.all([
    resultOf(work),
    earliestStart(work).then((since) => settingsWrittenSince(workspace.cwd, since)),
  ]);
  const changes = await changesBetween(workspace, baseline, now);
  const originals = new Map<string, Promise<Buffer | undefined>>();
  const bytesBefore = (path: string) => {
    const bytes = originals.get(path) ?? readSnapshotFile(workspace, baseline, path);
    originals.set(path, bytes);
    return bytes;
  };
  const kinds = new Map(changes.map(({ path, kind }) => [path, kind]));
  const ignored = new Set<string>();
  for (const path of written)
    if (!kinds.has(path) && !(await bytesBefore(path))) {
      ignored.add(path);
      kinds.set(path, "added");
      changes.push({ path, kind: "added" });
    }

  const after = (path: string) => readText(workspace, path);
  let listing: Promise<string[]> | undefined;
  return {
    changes,
    after,
    bytesBefore,
    async before(path) {
      if (!kinds.has(path)) return after(path);
      const bytes = kinds.get(path) === "added" ? undefined : await bytesBefore(path);
      return bytes && new TextDecoder().decode(bytes);
    },
    pathsBefore: () => (listing ??= filesIn(work, baseline)),
    async diff(paths) {
      // An ignored .npmrc may hold a token, so these are named and not shown.
      const unseen = paths.filter((path) => ignored.has(path)).map((path) => `${path} is new, and git ignores it\n`);
      return unseen.join("") + (await diffBetween(workspace, baseline, now, paths, DIFF_BYTES));
    },
  };
}

/** The code under test that the worker added or edited, where its text as it is now `mayMatter`. */
export async function changedSources({ changes, before, after }: History, mayMatter: (text: string) => boolean) {
  const sources: { path: string; old: string; text: string }[] = [];
  for (const { path } of changes) {
    const text = SOURCE.test(path) && !isTestFile(path) ? await after(path) : undefined;
    if (text !== undefined && mayMatter(text)) sources.push({ path, old: (await before(path)) ?? "", text });
  }
  return sources;
}
