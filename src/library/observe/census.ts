import type { Store } from "../../core/store.ts";
import { lostRunners } from "../../engine/adoption.ts";
import { type Metric, type Sample, Series } from "./series.ts";

/** A count is reused for this many times as long as it took, so that scrapes cannot keep the process busy. */
const REUSE_FACTOR = 50;
const LONGEST_REUSE_MS = 30_000;

async function countTasks(store: Store): Promise<Sample[]> {
  const series = new Series();
  for (const { status, door, confidence, count } of await store.counts()) {
    series.add({ status, door, verdict: confidence ?? "none" }, count);
  }
  return series.samples;
}

/** Returns the way to read what the whole journal holds, whichever process wrote it. */
export function censusOf(store: Store): () => Promise<Metric[]> {
  let counted: Promise<Sample[]> | undefined;
  let staleAt = 0;

  function tasks(): Promise<Sample[]> {
    const start = performance.now();
    if (counted && start < staleAt) return counted;
    staleAt = Number.POSITIVE_INFINITY;
    counted = countTasks(store).finally(() => {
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
