import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import OpenAI from "openai";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { gatewayRoutes } from "../../src/doors/gateway/routes.ts";
import { call, createWorld, hang, say, until } from "../support/world.ts";

const PNG = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg==";
const ask = (content, rest = {}) => ({ model: "any", messages: [{ role: "user", content }], ...rest });
const write = call("write_file", { path: "out.txt", content: "hi" });
const failing = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );
const framesIn = (text) =>
  [...text.matchAll(/^id: (.*)\ndata: (.*)$/gm)].map(([, id, data]) => ({ id, ...JSON.parse(data) }));

/** The gateway alone on a loopback port. A bearer token is taken as the caller's name. */
async function listen(world, door = { sandbox: false }) {
  const depute = await world.open();
  const closing = new AbortController();
  const app = new Hono()
    .use((c, next) => {
      c.set("caller", c.req.header("authorization").slice("Bearer ".length));
      return next();
    })
    .route("/v1", gatewayRoutes({ depute, cwd: world.dir, ...door, closing: closing.signal, log() {} }));
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  const send = (path, body, headers = {}) =>
    fetch(baseURL + path, {
      method: body ? "POST" : "GET",
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: { authorization: "Bearer laptop", ...headers },
    });
  const json = async (...request) => (await send(...request)).json();
  const client = new OpenAI({ baseURL, apiKey: "laptop" });
  return { world, depute, closing, send, json, client, chat: client.chat.completions };
}

const start = async (replies, config = {}) =>
  listen(await createWorld({ agents: { "": replies }, config, git: false }));

/** A reply that waits until it is let go. */
function held(reply) {
  let release = () => {};
  const gate = new Promise((resolve) => (release = resolve));
  return { reply: () => gate.then(() => reply), release };
}

describe("chat", () => {
  test("streamed or not, the answer is the same, with no text from earlier steps", async () => {
    const { chat, client } = await start([{ ...write, text: "Let me see." }, say("Done.\n\ndata: ✓")]);
    const { data: whole, response } = await chat.create(ask("Go")).withResponse();
    const streamed = await chat.stream(ask("Go", { stream_options: { include_usage: true } })).finalChatCompletion();
    for (const { choices, usage, depute } of [whole, streamed]) {
      expect(choices).toMatchObject([{ message: { content: "Done.\n\ndata: ✓" }, finish_reason: "stop" }]);
      expect(usage.total_tokens).toBe(220);
      expect(depute.exit_reason).toBe("completed");
    }
    expect(response.headers.get("x-depute-task-id")).toBe(whole.depute.task_id);
    expect((await client.models.list()).data).toMatchObject([{ id: "depute" }]);
  });

  test("an answer that verification sent back is not streamed", async () => {
    const { chat } = await start([say("Too soon"), write, say("Written")]);
    const done = await chat.stream(ask("Go", { acceptance: ["`out.txt` exists"] })).finalChatCompletion();
    expect(done.choices[0].message.content).toBe("Written");
    expect(done.depute).toMatchObject({ loops: 1, report: { status: "verified" } });
  });

  test("instructions, history and images reach the model, and the user's own tools do not", async () => {
    const { chat, world } = await start([say("ok")]);
    const messages = [
      { role: "system", content: "Be terse." },
      { role: "user", content: [{ type: "image_url", image_url: { url: PNG } }] },
      { role: "assistant", content: "A pixel." },
      { role: "user", content: "Its colour?" },
    ];
    await chat.create({ model: "any", messages });
    const [{ body, tools }] = world.turns;
    expect(body.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
    for (const sent of ["Be terse.", "A pixel.", PNG]) expect(JSON.stringify(body)).toContain(sent);
    expect(tools).not.toContain("memory");
  });

  test("response_format gives bare JSON", async () => {
    const { chat } = await start([say('```json\n{"n": 1}\n```')]);
    const response_format = { type: "json_schema", json_schema: { name: "n", schema: { required: ["n"] } } };
    expect((await chat.parse(ask("Count", { response_format }))).choices[0].message.parsed).toEqual({ n: 1 });
  });

  test("delegation is finished within the request", async () => {
    const agents = { PARENT: [call("delegate_task", { goal: "CHILD" }), (turn) => say(JSON.stringify(turn.results))] };
    const { chat } = await listen(await createWorld({ agents: { ...agents, CHILD: [say("from below")] } }));
    expect((await chat.create(ask("PARENT"))).choices[0].message.content).toContain("from below");
  });

  test.each([
    ["a model failure", { status: 400, error: "No." }, {}, 424, "run_error"],
    ["a timeout", hang, { timeout_seconds: 0.05 }, 424, "run_timeout"],
    ["unmet bullets", say("Done!"), { acceptance: ["`out.txt` exists"] }, 422, "verification_failed"],
  ])("%s is an error, and is not retried", async (_name, reply, rest, status, code) => {
    const { chat, depute, json } = await start([reply], { verify: { max_loops: 0 } });
    const error = await failing(chat.create(ask("Go", rest)));
    expect(error).toMatchObject({ status, code });
    expect(await failing(chat.stream(ask("Go", rest)).finalContent())).toMatchObject({ code });
    expect(await depute.list()).toHaveLength(2);
    expect(await json(`/runs/${error.error.depute.task_id}`)).toMatchObject({ status: "failed", output: null });
  });

  test("bad requests get 400 and start nothing", async () => {
    const { send, depute, world } = await start([say("ok")]);
    const picture = (url) => ask([{ type: "image_url", image_url: { url } }]);
    const paths = ["a.png", `${world.dir}/a.png`, `file://${world.dir}/a.png`].map(picture);
    world.write(`${world.dir}/a.png`, Buffer.from(PNG.split(",")[1], "base64"));
    const shapes = ["{", "null", {}, { messages: [] }, { messages: [null] }, ask(" "), ask(7), ask("Go", { n: 2 })];
    for (const body of [...shapes, ...paths, ask([{ type: "input_audio" }])]) {
      const response = await send("/chat/completions", body);
      expect([response.status, (await response.json()).error.type]).toEqual([400, "invalid_request_error"]);
    }
    expect(await depute.list()).toEqual([]);
  });

  test("a quiet stream gets comments, and a disconnect leaves the work to be fetched", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const { reply, release } = held(say("late"));
    const { send, json, depute } = await start([reply]);
    const response = await send("/chat/completions", ask("Go", { stream: true }));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    await reader.read();
    vi.advanceTimersByTime(10_000);
    expect((await reader.read()).value).toBe(": keep-alive\n\n");
    await reader.cancel();
    release();
    const id = response.headers.get("x-depute-task-id");
    await (await depute.task(id)).result();
    expect(await json(`/runs/${id}`)).toMatchObject({ status: "completed", output: "late" });
  });

  test("a client that times out and retries by itself rejoins its task", async () => {
    const { chat, depute } = await start([{ text: "slow", delayMs: 700 }]);
    expect((await chat.create(ask("Go"), { timeout: 500 })).choices[0].message.content).toBe("slow");
    expect(await depute.list()).toHaveLength(1);
  });

  test("a closing server says where the work is kept", async () => {
    const { chat, closing, world } = await start([hang]);
    const waiting = failing(chat.create(ask("Go")));
    await until("the first request", () => world.turns.length > 0);
    closing.abort();
    const error = await waiting;
    expect(error.message).toContain(`/v1/runs/${error.headers.get("x-depute-task-id")}`);
  });
});

test("a session goes on under our id or the client's own, for its caller only", async () => {
  const { send, json } = await start([(turn) => say(`turn ${turn.step}`)]);
  const next = async (session, headers) =>
    (await json("/chat/completions", ask("Hi"), { "x-hermes-session-id": session, ...headers })).choices[0].message
      .content;
  const given = (await send("/chat/completions", ask("Hi"))).headers.get("x-hermes-session-id");
  expect([await next(given), await next("mine"), await next("mine")]).toEqual(["turn 1", "turn 0", "turn 1"]);
  for (const session of [given, "mine"]) expect(await next(session, { authorization: "Bearer ci" })).toBe("turn 0");
});

test("a key gives one run: at once, after a restart, and to its caller only", async () => {
  const first = await start([say("ok")]);
  const key = { "idempotency-key": "k" };
  const runs = await Promise.all([1, 2, 3].map(() => first.json("/runs", { input: "Go", model: "m" }, key)));
  const [{ run_id }] = runs;
  expect(runs.map((run) => run.run_id)).toEqual([run_id, run_id, run_id]);
  await first.depute.close();

  const { send, json } = await listen(first.world);
  const again = await send("/runs", { model: "m", input: "Go" }, key);
  expect([again.headers.get("idempotency-replayed"), (await again.json()).run_id]).toEqual(["true", run_id]);
  expect((await json("/runs", { input: "Other" }, key)).error.code).toBe("idempotency_key_conflict");
  const other = { authorization: "Bearer ci" };
  expect((await send("/runs", { input: "Other" }, { ...key, ...other })).status).toBe(202);
  expect((await send(`/runs/${run_id}`, undefined, other)).status).toBe(404);
  expect((await send(`/runs/${run_id}/stop`, {}, other)).status).toBe(404);
});

test("a full queue gives 429, but not to a retry", async () => {
  const { send, world } = await start([hang], { engine: { max_running: 1 }, server: { max_pending: 1 } });
  const submit = async (key) => (await send("/runs", { input: "Go" }, { "idempotency-key": key })).status;
  await submit("a");
  await until("the first request", () => world.turns.length > 0);
  expect([await submit("b"), await submit("c"), await submit("b")]).toEqual([202, 429, 202]);
});

test("a run can be steered and stopped, and holds its session meanwhile", async () => {
  const { send, json } = await start([hang]);
  const { run_id } = await json("/runs", { input: "Go", session_id: "s" });
  expect((await json("/runs", { input: "More", session_id: "s" })).error.code).toBe("session_busy");
  expect((await json(`/runs/${run_id}/steer`, { input: "Left" })).accepted).toBe(true);
  expect((await json(`/runs/${run_id}/stop`, {})).status).toBe("cancelled");
  expect((await send(`/runs/${run_id}/steer`, { input: "Right" })).status).toBe(409);
});

test("events resume from any id, after a restart too", async () => {
  const { reply, release } = held(write);
  const first = await start([reply, say("Written")]);
  const path = `/runs/${(await first.json("/runs", { input: "Go" })).run_id}/events`;
  const live = await first.send(path);
  release();
  const events = framesIn(await live.text());
  expect(events.map(({ event }) => event)).toEqual([
    "tool.started",
    "tool.completed",
    "message.delta",
    "run.completed",
  ]);
  await first.depute.close();

  const { send } = await listen(first.world);
  for (const [index, { id }] of events.entries()) {
    const rest = await send(path, undefined, { "last-event-id": id });
    expect(framesIn(await rest.text())).toEqual(events.slice(index + 1));
    expect(rest.status).toBe(index === events.length - 1 ? 204 : 200);
  }
});

test("a session begun with no sandbox does not keep that on a server that has one", async () => {
  const first = await start([hang], { toolsets: ["file"] });
  const { run_id } = await first.json("/runs", { input: "Go", session_id: "s" });
  const { depute, json } = await listen(first.world, {});
  expect((await json(`/runs/${run_id}/steer`, { input: "Left" })).error.message).toContain("outside the sandbox");
  await json(`/runs/${run_id}/stop`, {});
  const next = await json("/runs", { input: "More", session_id: "s" });
  const [submitted] = await depute.journal(next.run_id, { after: 0, limit: 1 });
  expect(submitted.spec).toMatchObject({ follows: run_id, grants: { sandbox: true } });
});
