import { CALLBACK, type Callback } from "../core/records.ts";
import type { TaskSpec } from "../core/task.ts";
import { AMONG, type Sql } from "./connection.ts";

export interface PastTask {
  readonly n: number;
  readonly id: string;
  readonly sessionId: string;
  readonly rootId: string;
  readonly cwd: string;
  /** As JSON. */
  readonly worktree: string | null;
  readonly startedAt: number | null;
  readonly endedAt: number | null;
}

/** Tasks that share a tree or a session, however indirectly. They stay or go together. */
export type Family = readonly PastTask[];

export type ReasonToKeep = "awaited" | "unsent" | "worktree" | "newest";

export interface PruneRules {
  /** In epoch milliseconds. */
  readonly before: number;
  hasWorktree(task: PastTask): boolean;
}

export interface Plan {
  readonly doomed: readonly Family[];
  /** How many tasks are old enough, and yet stay. */
  readonly kept: Record<ReasonToKeep, number>;
  /** The number of the newest task when the plan was made. */
  readonly last: number;
}

const COLUMNS = `n, id, session_id AS "sessionId", root_id AS "rootId", cwd, worktree,
  started_at AS "startedAt", ended_at AS "endedAt"`;

/** The old tasks, and the others that share a tree or a session with one. That is enough to tell which families stay. */
const OLD_AND_KIN = `SELECT ${COLUMNS} FROM tasks WHERE ended_at < $1
  OR root_id IN (SELECT root_id FROM tasks WHERE ended_at < $1)
  OR session_id IN (SELECT session_id FROM tasks WHERE ended_at < $1) ORDER BY n`;

const isOld = ({ endedAt }: Pick<PastTask, "endedAt">, before: number) => endedAt !== null && endedAt < before;

export async function planPrune(sql: Sql, { before, hasWorktree }: PruneRules): Promise<Plan> {
  const [{ last } = { last: 0 }] = await sql.all<{ last: number }>('SELECT coalesce(max(n), 0) AS "last" FROM tasks');
  const tasks = await sql.all<PastTask>(OLD_AND_KIN, before);
  const [awaited, unsent, newest] = [await awaitedIds(sql, before, 0), await unsentIds(sql), await newestIds(sql)];
  const holds: [ReasonToKeep, (task: PastTask) => boolean][] = [
    ["awaited", ({ id }) => awaited.has(id)],
    ["unsent", ({ id }) => unsent.has(id)],
    ["worktree", hasWorktree],
    ["newest", ({ id }) => newest.has(id)],
  ];
  const doomed: Family[] = [];
  const kept = { awaited: 0, unsent: 0, worktree: 0, newest: 0 };
  for (const family of familiesOf(tasks)) {
    if (!family.every((task) => isOld(task, before))) continue;
    const [reason] = holds.find(([, applies]) => family.some(applies)) ?? [];
    if (reason) kept[reason] += family.length;
    else doomed.push(family);
  }
  return { doomed, kept, last };
}

/** Leaves out the families that were resumed, followed up or waited for since the plan. Call it under the lock. */
export async function stillDoomed(sql: Sql, families: readonly Family[], before: number, last: number) {
  const tasks = families.flat();
  const planned = new Set(tasks.map(({ id }) => id));
  const now = await sql.all<PastTask>(
    `SELECT ${COLUMNS} FROM tasks WHERE session_id ${AMONG}`,
    tasks.map(({ sessionId }) => sessionId),
  );
  const stirred = new Set(now.filter((task) => !planned.has(task.id) || !isOld(task, before)).map((t) => t.sessionId));
  const awaited = await awaitedIds(sql, before, last);
  return families.filter((family) => !family.some(({ id, sessionId }) => stirred.has(sessionId) || awaited.has(id)));
}

function familiesOf(tasks: readonly PastTask[]): Family[] {
  const members = new Map<string, PastTask[]>();
  const groupsOf = ({ rootId, sessionId }: PastTask) => [`tree ${rootId}`, `session ${sessionId}`];
  for (const task of tasks) {
    for (const group of groupsOf(task)) members.get(group)?.push(task) ?? members.set(group, [task]);
  }
  return tasks.flatMap((first) => {
    if (!members.has(`tree ${first.rootId}`)) return [];
    // A set's iterator also visits what is added on the way.
    const family = new Set([first]);
    for (const task of family) {
      for (const group of groupsOf(task)) {
        for (const relative of members.get(group) ?? []) family.add(relative);
        members.delete(group);
      }
    }
    return [[...family]];
  });
}

/** What tasks newer than `since` start after, if they are live or may yet be resumed. */
async function awaitedIds(sql: Sql, before: number, since: number): Promise<Set<string>> {
  const rows = await sql.all<{ body: string }>(
    `SELECT body FROM tasks JOIN events ON task = tasks.n AND events.seq = 1
     WHERE tasks.n > $1 AND (ended_at IS NULL OR (ended_at >= $2 AND status != 'completed')) AND body LIKE '%"after":[%'`,
    since,
    before,
  );
  return new Set(rows.flatMap(({ body }) => (JSON.parse(body).spec as TaskSpec).after ?? []));
}

/** A callback, or a scheduled run, is due until it has told of its task. */
async function unsentIds(sql: Sql): Promise<Set<string | undefined>> {
  const due = "SELECT kind, value FROM records WHERE due_at IS NOT NULL";
  const rows = await sql.all<{ kind: string; value: string }>(due);
  return new Set(
    rows.map(({ kind, value }) =>
      kind === CALLBACK ? (JSON.parse(value) as Callback).taskId : JSON.parse(value)?.run?.task_id,
    ),
  );
}

/** SQLite numbers a row one above the highest, and running processes count on those numbers never falling. */
async function newestIds(sql: Sql): Promise<Set<string>> {
  if (sql.isShared) return new Set();
  const rows = await sql.all<{ id: string }>(
    "SELECT id FROM tasks WHERE n IN ((SELECT max(n) FROM tasks), (SELECT task FROM events ORDER BY n DESC LIMIT 1))",
  );
  return new Set(rows.map(({ id }) => id));
}
