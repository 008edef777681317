import { setImmediate as breathe } from "node:timers/promises";
import type { Settings } from "../config/index.ts";
import type { Store } from "../core/store.ts";
import { lostRunners } from "../engine/runner.ts";
import { connectToPostgres, connectToSqlite, journalOf } from "../store/connection.ts";
import { type Metric, type Sample, Series } from "./observe-series.ts";

const ROWS_AT_ONCE = 4000;
/** A count is reused for this many times as long as it took, so that scrapes cannot keep the process busy. */
const REUSE_FACTOR = 50;
const LONGEST_REUSE_MS = 30_000;

const COUNTS = `SELECT coalesce(status, CASE WHEN started_at IS NULL THEN 'pending' ELSE 'running' END) AS status,
  door, coalesce(confidence, 'none') AS verdict, count(*) AS count FROM tasks WHERE n > $1 AND n <= $2 GROUP BY 1, 2, 3`;

async function countTasks({ home, config }: Settings): Promise<Sample[]> {
  const { url } = config.store;
  const sql = await (url ? connectToPostgres(url) : connectToSqlite(journalOf(home)));
  try {
    const series = new Series();
    const [range] = await sql.all<{ first: number | null; last: number | null }>(
      'SELECT (SELECT min(n) FROM tasks) AS "first", (SELECT max(n) FROM tasks) AS "last"',
    );
    for (let after = (range?.first ?? 1) - 1; after < (range?.last ?? 0); after += ROWS_AT_ONCE) {
      type Row = { status: string; door: string; verdict: string; count: number };
      const rows = await sql.all<Row>(COUNTS, after, after + ROWS_AT_ONCE);
      for (const { count, ...labels } of rows) series.add(labels, count);
      await breathe();
    }
    return series.samples;
  } finally {
    await sql.close();
  }
}

/** Returns the way to read what the whole journal holds, whichever process wrote it. */
export function censusOf(settings: Settings, store: Store): () => Promise<Metric[]> {
  let counted: Promise<Sample[]> | undefined;
  let staleAt = 0;

  function tasks(): Promise<Sample[]> {
    const start = performance.now();
    if (counted && start < staleAt) return counted;
    staleAt = Number.POSITIVE_INFINITY;
    counted = countTasks(settings).finally(() => {
      staleAt = start + Math.min(LONGEST_REUSE_MS, (performance.now() - start) * REUSE_FACTOR);
    });
    return counted;
  }

  return async () => {
    const [samples, queued, all, lost] = await Promise.all([
      tasks(),
      store.backlog(),
      store.runners(),
      lostRunners(store),
    ]);
    const live = all.filter(({ id }) => !lost.includes(id)).length;
    const runners = [
      { labels: { state: "live" }, value: live },
      { labels: { state: "lost" }, value: all.length - live },
    ];
    return [
      gauge("depute_tasks", "Tasks in the journal, children included.", samples),
      gauge("depute_queue_depth", "Tasks waiting for a slot.", [{ labels: {}, value: queued }]),
      gauge("depute_runners", "Processes that run tasks. A lost one has died or frozen.", runners),
    ];
  };
}

const gauge = (name: string, help: string, samples: Sample[]): Metric => ({ name, type: "gauge", help, samples });
