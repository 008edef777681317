import { existsSync, lstatSync, readdirSync, readlinkSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../../host/git.ts";
import { copyIndex } from "../../host/snapshots/writer.ts";
import { snapshotsFolder } from "../../host/workspace.ts";
import type { Sql } from "../../store/connection.ts";
import { foldersInUse, presentIds, snapshotsIn } from "../../store/prune.ts";
import type { LastWrite } from "../../tools/files/versions.ts";
import { DAY } from "../cron/zone.ts";

const LEDGER = "writes";
const NOTES_AT_ONCE = 500;

interface Sweep {
  readonly home: string;
  readonly before: number;
  /** Where the removed tasks worked. */
  readonly left: ReadonlySet<string>;
  /** The worktrees that are still there. The journal does not name a remote task's. */
  readonly trees: readonly string[];
  onError(error: unknown): void;
}

const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
const timeOf = (path: string) => lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;

/** Removes what the home's `snapshots` holds for no remaining task. */
export async function sweepSnapshots(sql: Sql, { home, before, left, trees, onError }: Sweep): Promise<void> {
  const root = join(home, "snapshots");
  const storesOf = (folders: Iterable<string>) => new Set([...folders].map((cwd) => join(snapshotsFolder(home, cwd))));
  const inUse = await foldersInUse(sql);
  const [kept, vacated] = [storesOf([...inUse, ...trees]), storesOf(left)];
  // `verify` and `merge` take snapshots that no journal names, and are long done after a day.
  const unusedBy = Math.min(before, Date.now() - DAY);

  for (const name of namesIn(root)) {
    const store = join(root, name);
    if (name === LEDGER || kept.has(store) || timeOf(store) >= (vacated.has(store) ? before : unusedBy)) continue;
    await rm(store, { recursive: true, force: true }).catch(onError);
  }
  for (const cwd of left) if (inUse.has(cwd)) await thin(sql, cwd, snapshotsFolder(home, cwd), unusedBy).catch(onError);
  await sweepLedger(sql, join(root, LEDGER), before).catch(onError);
}

/** Drops the old versions of files that neither a remaining task's snapshot nor the latest one holds. */
async function thin(sql: Sql, cwd: string, store: string, before: number): Promise<void> {
  if (!existsSync(join(store, "git"))) return;
  const roots = await mkdtemp(join(store, "attempts", "prune-"));
  try {
    // First, so that a task which starts after the query below builds only on this index and on fresh objects.
    await copyIndex(join(store, "index"), join(roots, "index"));
    const snapshots = await snapshotsIn(sql, cwd);
    if (!snapshots) return;
    await mkdir(join(roots, "refs"));
    await writeFile(join(roots, "HEAD"), "ref: refs/heads/main\n");
    const options = { cwd: store, privateDir: roots, env: { GIT_OBJECT_DIRECTORY: join(store, "git", "objects") } };
    // In a cluster, some were taken on other machines.
    const known = await git(["cat-file", "--batch-check"], { ...options, input: snapshots.join("\n") });
    const refs = (known.toString().match(/^\w+(?= tree )/gm) ?? []).map((id) => `${id} refs/kept/${id}\n`);
    await writeFile(join(roots, "packed-refs"), refs.join(""));
    await git(["prune", `--expire=${new Date(before).toISOString()}`], options);
  } finally {
    await rm(roots, { recursive: true, force: true });
  }
}

/** Removes the old notes of who last wrote each file, where that task is gone. */
async function sweepLedger(sql: Sql, ledger: string, before: number): Promise<void> {
  const notes = namesIn(ledger).flatMap((name) => (/^[0-9a-f]{40}$/.test(name) ? join(ledger, name) : []));
  for (let start = 0; start < notes.length; start += NOTES_AT_ONCE) {
    const old = notes
      .slice(start, start + NOTES_AT_ONCE)
      .filter((path) => timeOf(path) < before)
      .map((path) => ({ path, taskId: (JSON.parse(readlinkSync(path)) as LastWrite).taskId }));
    const writers = old.map(({ taskId }) => taskId);
    const present = await presentIds(sql, writers);
    // A task may have written the file again meanwhile.
    for (const { path, taskId } of old)
      if (!present.has(taskId) && timeOf(path) < before) rmSync(path, { force: true });
  }
}
