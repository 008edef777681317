import type { Mark, Store, TreeRow } from "../core/store.ts";
import { lostRunners } from "../engine/adoption.ts";
import { pidOf } from "../host/identity.ts";
import type { DaySpend, RunnerStatus, TreeNode } from "./api.ts";
import { DAY } from "./cron/zone.ts";

export async function runnersOf(store: Store): Promise<RunnerStatus[]> {
  const [runners, lost, load] = await Promise.all([store.runners(), lostRunners(store), store.load()]);
  return runners.map(({ id, process }) => ({
    id,
    host: process.split("|")[0] ?? "",
    pid: pidOf(process) || 0,
    alive: !lost.includes(id),
    running: load.find(({ runnerId }) => runnerId === id)?.running ?? 0,
  }));
}

export async function treeOf(store: Store, id: string): Promise<TreeNode[]> {
  const [rows, marks] = await Promise.all([store.tree(id), store.marks(id)]);
  const branches = new Map(rows.map((row) => [row.id, { children: [] as TreeRow[], marks: [] as Mark[] }]));
  for (const row of rows) branches.get(row.parentId ?? "")?.children.push(row);
  for (const { taskId, kind, at } of marks) branches.get(taskId)?.marks.push({ kind, at });

  function nodesFrom(row: TreeRow, depth: number): TreeNode[] {
    const { id: task_id, title, status, confidence, createdAt: created, startedAt: started, endedAt: ended } = row;
    const { children = [], marks = [] } = branches.get(task_id) ?? {};
    const node = { task_id, depth, title, status, confidence, created, started, ended, marks };
    return [node, ...children.flatMap((child) => nodesFrom(child, depth + 1))];
  }
  return rows[0] ? nodesFrom(rows[0], 0) : [];
}

export async function spendOf(store: Store, days: number): Promise<DaySpend[]> {
  const today = Math.floor(Date.now() / DAY);
  const rows: DaySpend[] = [];
  for (let n = today - days + 1; n <= today; n++) {
    const day = new Date(n * DAY).toISOString().slice(0, 10);
    for (const spend of await store.spend(n * DAY, (n + 1) * DAY)) rows.push({ day, ...spend });
  }
  return rows;
}
