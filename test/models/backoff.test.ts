import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Failure } from "../../src/models/failure.ts";
import { modelOver } from "../../src/models/model.ts";
import { request } from "./server.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** An endpoint that answers in half a second, or refuses while `isBusy`. */
function endpoint({ task }, isBusy) {
  const state = { starts: [], open: 0, peak: 0 };
  async function wire() {
    state.starts.push(performance.now());
    await Promise.resolve();
    if (isBusy()) throw new Failure("throttled", "Slow down", 429, 1000);
    state.peak = Math.max(state.peak, ++state.open);
    await new Promise((resolve) => setTimeout(resolve, 500));
    state.open--;
    return { message: { role: "assistant", text: "ok", calls: [] }, cutOff: false, usage: null };
  }
  const model = modelOver(wire, { name: "m", provider: "custom", baseUrl: task.id }, String);
  async function ask(count, more) {
    const replies = Promise.allSettled(Array.from({ length: count }, () => model.reply(request(more))));
    await vi.runAllTimersAsync();
    return await replies;
  }
  return { state, ask };
}

test("eight 429s make one pause, staggered retries and a lower concurrency, which recovers", async (t) => {
  const { state, ask } = endpoint(t, () => performance.now() < 1000);
  expect((await ask(8)).every(({ status }) => status === "fulfilled")).toBe(true);
  const retries = state.starts.slice(8);
  expect(retries[0]).toBe(1000);
  expect(new Set(retries).size).toBe(8);
  expect(state.peak).toBeLessThan(8);
  await ask(20);
  await ask(20);
  expect(state.peak).toBe(20);
});

test("a minute of 429s fails none of 1,000 agents, and sends few requests", async (t) => {
  const { state, ask } = endpoint(t, () => performance.now() < 60_000);
  expect((await ask(1000)).filter(({ status }) => status === "rejected")).toEqual([]);
  expect(state.starts.length).toBeLessThan(2100);
});

test("endless 429s fail everyone together", async (t) => {
  const replies = await endpoint(t, () => true).ask(100);
  expect(replies.every(({ reason }) => /HTTP 429: Slow down/.test(reason.message))).toBe(true);
  expect(performance.now()).toBeLessThan(300_000);
});

test("a stop ends the wait", async (t) => {
  const stop = new AbortController();
  setTimeout(() => stop.abort("stopped"), 10);
  expect(await endpoint(t, () => true).ask(1, { signal: stop.signal })).toMatchObject([{ reason: "stopped" }]);
  expect(performance.now()).toBe(10);
});
