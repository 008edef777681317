import { isAbsolute } from "node:path";
import { totalCost } from "../core/cost.ts";
import type { Store, TaskRow } from "../core/store.ts";
import { statusOf, type Task, type TaskCost } from "../core/task.ts";

const iso = (time: number | null) => (time === null ? null : new Date(time).toISOString());

/** `lost` holds the runners that have died or frozen. */
export async function taskView(store: Store, row: TaskRow, lost: readonly string[]): Promise<Task> {
  const settled = row.phase === "settled";
  const [below, outcome] = await Promise.all([store.descendants(row.id), settled ? store.outcome(row.id) : undefined]);
  // Only a task with a remote has a URL for its folder, which spares the others a read.
  const remote = isAbsolute(row.cwd) ? undefined : (await store.spec(row.id)).remote;
  const unfinished = row.startedAt === null ? "pending" : "running";
  return {
    task_id: row.id,
    session_id: row.sessionId,
    parent_task_id: row.parentId,
    children: below.filter(({ parentId }) => parentId === row.id).map(({ id }) => id),
    follows_task_id: row.follows,
    title: row.title,
    cwd: row.cwd,
    door: row.door,
    caller: row.caller,
    status: outcome ? statusOf(outcome.exit_reason) : unfinished,
    orphaned: !settled && (row.runnerId === null || lost.includes(row.runnerId)),
    exit_reason: null,
    truncated: false,
    result: null,
    output: null,
    error: null,
    files_changed: [],
    report: null,
    ...outcome,
    worktree: remote ? { path: remote.url, branch: remote.branch } : row.worktree,
    loops: row.tally.loops,
    cost: costOf(row, below),
    created_at: new Date(row.createdAt).toISOString(),
    started_at: iso(row.startedAt),
    ended_at: iso(row.endedAt),
  };
}

function costOf(row: TaskRow, below: readonly TaskRow[]): TaskCost {
  const total = totalCost([row, ...below].flatMap(({ tally }) => tally.costs));
  const [main] = total.perModelBreakdown;
  return {
    ...total,
    taskId: row.id,
    hermesSessionId: row.sessionId,
    loopIndex: row.tally.loops,
    provider: main?.provider ?? null,
    model: main?.model ?? null,
    expensiveToolsUsed: below.length > 0 ? ["delegate_task"] : [],
    costSource: total.estimatedUsd === null ? "none" : "estimated",
    billingProvider: main?.provider ?? null,
    billingMode: null,
    pricingVersion: null,
    source: "journal",
    capturedAt: new Date(row.endedAt ?? Date.now()).toISOString(),
  };
}
