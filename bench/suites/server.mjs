// The built server on loopback: how soon a result arrives, what the gateway adds, and how it holds under load.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../../scripts/scripted-model.mjs";
import { median } from "../lib/measure.mjs";
import { figuresSuite, millisecondsOf, urlOfServer, withStage } from "../lib/stage.mjs";

const STREAMS = 500;
const STATUS_CALLS = 10_000;
const CHAT = { model: "default", messages: [{ role: "user", content: "Go" }] };
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** `send(path, body)` resolves with the text of a good answer, and rejects on any other. */
const withServer = (options, scene, use) =>
  withStage(options, scene, async (stage) => {
    const key = randomUUID();
    stage.start(["serve"], { API_SERVER_PORT: "0", API_SERVER_KEY: key });
    const url = await urlOfServer(stage.home);
    const agent = new Agent({ keepAlive: true, timeout: 60_000 });
    const accept = "application/json, text/event-stream";
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", accept };
    async function send(path, body) {
      const response = await new Promise((resolve, reject) => {
        const call = request(new URL(path, url), { method: body ? "POST" : "GET", agent, headers }, resolve);
        call.on("timeout", () => call.destroy(new Error("no answer in 60 s")));
        call.on("error", reject).end(JSON.stringify(body));
      });
      const answer = await text(response);
      assert.ok(response.statusCode < 300, answer);
      return answer;
    }
    const tool = (name, args) =>
      send("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
    const startRun = async () => JSON.parse(await send("/v1/runs", { input: "Go" })).run_id;
    return use({ ...stage, send, tool, startRun }).finally(() => agent.destroy());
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
