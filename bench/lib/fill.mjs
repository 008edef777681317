import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

const SPAN_MS = 30 * 86_400_000;
const TIMES = ["created_at", "started_at", "ended_at"];

/** Copies the store's one task, with its events, until there are `count`, spread over the last 30 days. */
export function fillStore(home, count) {
  const database = new DatabaseSync(join(home, "journal.db"));
  const id = "printf('%08x-0000-4000-8000-000000000000', i)";
  const own = { n: "i", rank: "i", id, session_id: id, root_id: id, key: "NULL", title: "'Task ' || i" };
  const earlier = (time, n) => `${time} - (${count} - ${n}) * ${Math.floor(SPAN_MS / count)}`;
  for (const time of TIMES) own[time] = earlier(time, "i");
  const columns = database.prepare("SELECT name FROM pragma_table_info('tasks')").all();
  const values = columns.map(({ name }) => own[name] ?? name);
  const copies = `WITH RECURSIVE copies(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM copies WHERE i < ${count})`;
  database.exec(`
    PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF;
    CREATE TEMP TABLE seed AS SELECT seq, at, body FROM events;
    ${copies} INSERT INTO tasks SELECT ${values} FROM copies, tasks WHERE n = 1;
    ${copies} INSERT INTO events (task, seq, at, body) SELECT i, seq, at, body FROM copies CROSS JOIN seed;
    UPDATE tasks SET ${TIMES.map((time) => `${time} = ${earlier(time, 1)}`)} WHERE n = 1;
    PRAGMA journal_mode = WAL;`);
  assert.equal(database.prepare("SELECT count(*) AS count FROM tasks").get().count, count);
  database.close();
}
