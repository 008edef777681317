import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { journalOf } from "../../src/store/open.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { scratch } from "../support/scratch.ts";
import { newTask, runner } from "./suite.ts";

test.runIf(process.platform === "linux")("a write wakes a store that has gone quiet, each time", async () => {
  const path = journalOf(scratch().home);
  const [store, other] = [await openSqliteStore(path), await openSqliteStore(path)];
  onTestFinished(() => Promise.all([vi.useRealTimers(), store.close(), other.close()]));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const changed = [];
  store.watch(({ taskId }) => changed.push(taskId));

  for (const _ of [1, 2]) {
    for (let polls = 0; polls < 100; polls++) vi.advanceTimersToNextTimer();
    const id = await other.submit(newTask(), runner("a"));
    await sleep(20);
    vi.advanceTimersByTime(10);
    expect(changed.splice(0)).toEqual([id]);
  }
});
