// The built server on loopback: how soon a result arrives, what the gateway adds, and how it holds under load.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../../scripts/scripted-model.mjs";
import { median } from "../lib/measure.mjs";
import { serve } from "../lib/served.mjs";
import { figuresSuite, millisecondsOf, withStage } from "../lib/stage.mjs";

const STREAMS = 500;
const STATUS_CALLS = 10_000;
const CHAT = { model: "default", messages: [{ role: "user", content: "Go" }] };
const range = (count) => Array.from({ length: count }, (_, index) => index);

const withServer = (options, scene, use) =>
  withStage(options, scene, async (stage) => {
    const { send, tool } = await serve(stage);
    const startRun = async () => JSON.parse(await send("/v1/runs", { input: "Go" })).run_id;
    return use({ ...stage, send, tool, startRun });
  });

/** The median of `count` samples, after as many to warm up. */
async function typical(count, sample) {
  const samples = [];
  for (const _ of range(2 * count)) samples.push(await sample());
  return median(samples.slice(count));
}

function delivery(options) {
  let answeredAt;
  async function respond() {
    await sleep(80);
    answeredAt = performance.now();
    return say("finished");
  }
  return withServer(options, { respond }, async ({ tool, startRun }) => ({
    "the model's last reply to hermes_wait's answer, ms": await typical(10, async () => {
      assert.match(await tool("hermes_wait", { task_id: await startRun() }), /finished/);
      return performance.now() - answeredAt;
    }),
  }));
}

const overhead = (options) =>
  withServer(options, { respond: () => say("finished") }, async ({ send, open, model }) => {
    const time = (work) => typical(50, () => millisecondsOf(async () => assert.match(await work(), /finished/)));
    const direct = await time(() => send(`${model.url}/chat/completions`, CHAT));
    const served = await time(() => send("/v1/chat/completions", CHAT));
    const depute = await open();
    const library = await time(async () => (await (await depute.submit({ goal: "Go" })).result()).result);
    return { "a turn, over the model alone, ms": served - direct, "the same by the library, ms": library - direct };
  });

function streams(options) {
  let arrived = 0;
  let release;
  const together = new Promise((resolve) => (release = resolve));
  function respond() {
    if (++arrived === STREAMS) release(say("finished"));
    return together;
  }
  return withServer(options, { respond, config: { engine: { max_running: STREAMS } } }, async ({ send }) => {
    const stream = async () =>
      assert.match(await send("/v1/chat/completions", { ...CHAT, stream: true }), /"stop".*\[DONE\]/s);
    return {
      "500 open at once, to the last end, s":
        (await millisecondsOf(() => Promise.all(range(STREAMS).map(stream)))) / 1000,
    };
  });
}

const status = (options) =>
  withServer(options, { respond: () => say("finished") }, async ({ send, tool, startRun }) => {
    const id = await startRun();
    await tool("hermes_wait", { task_id: id });
    async function rate(call) {
      let sent = 0;
      async function client() {
        while (sent++ < STATUS_CALLS) assert.match(await call(), /completed/);
      }
      return (1000 * STATUS_CALLS) / (await millisecondsOf(() => Promise.all(range(32).map(client))));
    }
    return {
      "GET /v1/runs/ID, a second": await rate(() => send(`/v1/runs/${id}`)),
      "hermes_status, a second": await rate(() => tool("hermes_status", { task_id: id })),
    };
  });

export default figuresSuite({ delivery, overhead, streams, status });
