import { setTimeout as sleep } from "node:timers/promises";
import { AMONG, type Sql } from "./connection.ts";
import { type Family, type Plan, stillDoomed } from "./prune-plan.ts";

const [TASKS_AT_ONCE, EVENTS_AT_ONCE, RECORDS_AT_ONCE] = [200, 2000, 500];

/** Rests as long as it held the lock, since SQLite's waiting writers form no queue. */
async function briefly<Result>(sql: Sql, work: () => Promise<Result>): Promise<Result> {
  const start = performance.now();
  const result = await sql.exclusively(work);
  await sleep(performance.now() - start);
  return result;
}

export function* batchesOf(families: readonly Family[]): Generator<Family[]> {
  let [batch, size]: [Family[], number] = [[], 0];
  for (const family of families) {
    batch.push(family);
    size += family.length;
    if (size < TASKS_AT_ONCE) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (size > 0) yield batch;
}

/** Removes each family whole, or not at all. Resolves with the tasks removed. Their events are left for `sweepEvents`. */
export function removeTasks(sql: Sql, batch: readonly Family[], before: number, { last }: Plan): Promise<Family> {
  return briefly(sql, async () => {
    const tasks = (await stillDoomed(sql, batch, before, last)).flat();
    const ids = tasks.map(({ id }) => id);
    const owners = ["budgets WHERE root_id", "holds WHERE task_id", "waits WHERE task_id", "tasks WHERE id"];
    for (const owned of owners) await sql.all(`DELETE FROM ${owned} ${AMONG}`, ids);
    return tasks;
  });
}

/** Removes the events that have no task, including any that an interrupted prune left. Nothing can read them. */
export async function sweepEvents(sql: Sql): Promise<void> {
  const strays = await sql.all<{ task: number }>(
    "SELECT task FROM (SELECT DISTINCT task FROM events) AS owners WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE n = task)",
  );
  for (let start = 0; start < strays.length; start += TASKS_AT_ONCE) {
    const numbers = strays.slice(start, start + TASKS_AT_ONCE).map(({ task }) => task);
    const some = `SELECT task, seq FROM events WHERE task ${AMONG} LIMIT ${EVENTS_AT_ONCE}`;
    const remove = () => sql.all(`DELETE FROM events WHERE (task, seq) IN (${some}) RETURNING seq`, numbers);
    // On PostgreSQL, deleting rows that nobody uses holds nobody up.
    while ((await (sql.isShared ? remove() : briefly(sql, remove))).length === EVENTS_AT_ONCE);
  }
}

/** Says which task a record is about: `null` if it is old and about none, and `undefined` if it must stay. */
export type TaskOfRecord = (key: string, json: string) => string | null | undefined;

/** Removes the records of one kind whose tasks are gone, and counts them. Given `pretendGone`, it only counts. */
export async function sweepRecords(sql: Sql, kind: string, taskOf: TaskOfRecord, pretendGone?: ReadonlySet<string>) {
  let count = 0;
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: { key: string; value: string }[] = await sql.all(
      `SELECT key, value FROM records WHERE kind = $1 AND key > $2 AND due_at IS NULL ORDER BY key LIMIT ${RECORDS_AT_ONCE}`,
      kind,
      after,
    );
    after = page.at(-1)?.key;
    const records = page.map(({ key, value }) => ({ key, taskId: taskOf(key, value) }));
    const ids = records.flatMap(({ taskId }) => taskId ?? []).filter((id) => !pretendGone?.has(id));
    const present = await presentIds(sql, ids);
    const keys = records.filter(({ taskId }) => taskId === null || (taskId && !present.has(taskId))).map((r) => r.key);
    count += keys.length;
    if (pretendGone || keys.length === 0) continue;
    await briefly(sql, () => sql.all(`DELETE FROM records WHERE key ${AMONG} AND kind = $2`, keys, kind));
  }
  return count;
}

export async function presentIds(sql: Sql, ids: readonly string[]): Promise<Set<string>> {
  return new Set((await sql.all<{ id: string }>(`SELECT id FROM tasks WHERE id ${AMONG}`, ids)).map(({ id }) => id));
}

/** The snapshots of a folder's tasks. `undefined` while one is unfinished, and may hold one that it has yet to record. */
export async function snapshotsIn(sql: Sql, cwd: string): Promise<string[] | undefined> {
  if ((await sql.all("SELECT 1 FROM tasks WHERE cwd = $1 AND ended_at IS NULL LIMIT 1", cwd)).length > 0) return;
  const rows = await sql.all<{ body: string }>(
    `SELECT body FROM tasks JOIN events ON task = tasks.n WHERE cwd = $1 AND body LIKE '%"snapshot":"%'`,
    cwd,
  );
  return [...new Set(rows.flatMap(({ body }): string[] => JSON.parse(body).snapshot ?? []))];
}

/** The folders that the remaining tasks work in. */
export async function foldersInUse(sql: Sql): Promise<Set<string>> {
  return new Set((await sql.all<{ cwd: string }>("SELECT DISTINCT cwd FROM tasks")).map(({ cwd }) => cwd));
}
