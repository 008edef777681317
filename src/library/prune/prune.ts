import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../../config/index.ts";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { IMAGE, ownerOfImage } from "../../core/images.ts";
import { isWithin } from "../../host/policy.ts";
import { allRecords, recordFile, type TreeRecord } from "../../host/trees/record.ts";
import { ownFolders } from "../../host/workspace.ts";
import { connectToPostgres, connectToSqlite, type Sql } from "../../store/connection.ts";
import { journalOf, openStore } from "../../store/open.ts";
import { batchesOf, removeTasks, sweepEvents, sweepRecords, type TaskOfRecord } from "../../store/prune.ts";
import { type PastTask, planPrune, type ReasonToKeep } from "../../store/prune-plan.ts";
import { RUN, type RunEntry } from "../cron/types.ts";
import { DAY } from "../cron/zone.ts";
import { CRON_CALL, GATEWAY_KEY, GATEWAY_SESSION } from "../record-kinds.ts";
import { sweepSnapshots } from "./snapshots.ts";

export interface PruneOptions {
  readonly olderThanMs: number;
  readonly dryRun?: boolean;
}

export interface PruneResult {
  readonly dry_run: boolean;
  readonly before: string;
  readonly tasks: number;
  readonly sessions: number;
  readonly records: number;
  /** How many tasks are old enough, and yet stay. */
  readonly kept: Readonly<Record<ReasonToKeep, number>>;
  /** Files that could not be removed. */
  readonly errors: readonly string[];
}

const foldersOf = (home: string, sessionId: string) => [
  ...ownFolders({ scratch: join(home, "scratch", sessionId) }),
  ...["records", "transcripts"].map((name) => join(home, name, sessionId)),
];

const recordKinds = (before: number, removed: ReadonlySet<string>): Record<string, TaskOfRecord> => ({
  [GATEWAY_SESSION]: (_, json) => JSON.parse(json),
  [GATEWAY_KEY]: (_, json) => JSON.parse(json).taskId,
  [CRON_CALL]: (callKey) => callKey.split("-")[0],
  [IMAGE](key, json) {
    const owner = ownerOfImage(key);
    // An image is stored before its task, so a missing task may be one that is being submitted.
    return removed.has(owner) || JSON.parse(json).storedAt < Date.now() - DAY ? owner : undefined;
  },
  [RUN](_, json) {
    const { run }: RunEntry = JSON.parse(json);
    return Date.parse(run.ended_at ?? run.scheduled_until) < before ? run.task_id : undefined;
  },
});

const treePathOf = ({ worktree }: PastTask): string | undefined => (worktree ? JSON.parse(worktree).path : undefined);

/** Removes the trees and sessions that ended long enough ago, with their records and this machine's files of them. */
export async function prune(settings: Settings, { olderThanMs, dryRun = false }: PruneOptions): Promise<PruneResult> {
  if (!(olderThanMs >= 0)) throw new DeputeError("invalid_input", "The age to prune at must be 0 or more.");
  const before = Math.max(0, Math.floor(Date.now() - olderThanMs));
  const kept = { awaited: 0, unsent: 0, worktree: 0, newest: 0 };
  const nothing = { dry_run: dryRun, before: new Date(before).toISOString(), tasks: 0, sessions: 0, records: 0 };
  const { url } = settings.config.store;
  if (!url && !existsSync(journalOf(settings.home))) return { ...nothing, kept, errors: [] };
  if (url) await (await openStore(settings)).close();
  const sql = await (url ? connectToPostgres(url) : connectToSqlite(journalOf(settings.home)));
  try {
    return { ...nothing, ...(await pruneStore(sql, settings.home, before, dryRun)) };
  } finally {
    await sql.close();
  }
}

async function pruneStore(sql: Sql, home: string, before: number, dryRun: boolean) {
  const trees = new Map(allRecords(home).map((tree) => [tree.path, tree]));
  const plan = await planPrune(sql, { before, hasWorktree: worktreeTest(trees, sql.isShared) });
  const errors: string[] = [];
  const onError = (error: unknown) => void errors.push(messageOf(error));
  const remove = (path: string) => rm(path, { recursive: true, force: true }).catch(onError);

  const removed = dryRun ? plan.doomed.flat() : [];
  for (const batch of dryRun ? [] : batchesOf(plan.doomed)) {
    for (const task of await removeTasks(sql, batch, before, plan)) {
      removed.push(task);
      // An id that is not a plain name would reach other files.
      if (/^\w[\w-]*$/.test(task.sessionId)) await Promise.all(foldersOf(home, task.sessionId).map(remove));
      const tree = trees.get(treePathOf(task) ?? "");
      if (tree) await remove(recordFile(tree));
    }
  }

  let records = 0;
  const gone = new Set(removed.map(({ id }) => id));
  for (const [kind, taskOf] of Object.entries(recordKinds(before, gone))) {
    records += await sweepRecords(sql, kind, taskOf, dryRun ? gone : undefined);
  }
  if (!dryRun) {
    await sweepEvents(sql);
    const left = new Set(removed.map(({ cwd }) => cwd));
    await sweepSnapshots(sql, { home, before, left, trees: standingIn(trees).map(({ path }) => path), onError });
  }
  const sessions = new Set(removed.map(({ sessionId }) => sessionId)).size;
  return { tasks: removed.length, sessions, records, kept: plan.kept, errors };
}

const standingIn = (trees: ReadonlyMap<string, TreeRecord>) =>
  [...trees.values()].filter(({ stage }) => stage !== "removed");

/** Even a merged tree holds its task back: `clean` needs the task to remove the tree. */
function worktreeTest(trees: ReadonlyMap<string, TreeRecord>, isShared: boolean) {
  const standing = standingIn(trees);
  return (task: PastTask): boolean => {
    const path = treePathOf(task);
    const mayBeElsewhere = isShared && path !== undefined && !trees.has(path) && task.startedAt !== null;
    const isOwn = (tree: TreeRecord) => tree.path === path || tree.path.endsWith(task.sessionId);
    return mayBeElsewhere || standing.some((tree) => isOwn(tree) || isWithin(tree.path, task.cwd));
  };
}
