import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { call, createWorld, hang, MODEL_KEY, say, until } from "../support/world.ts";

const toolsets = ["file", "delegation"];
const worldOf = (agents) => createWorld({ git: false, agents, config: { terminal: { sandbox: false } } });
const family = (child = say("private answer")) => ({
  PARENT: [call("delegate_task", { tasks: [{ goal: "CHILD" }] }), say("done")],
  CHILD: [call("read_file", { path: "private-name.txt" }), child],
});

async function startCollector(answer = (response) => response.end("{}")) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: String(await buffer(request)) });
    answer(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const spans = () => requests.flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);
  return { url, env, requests, spans, text: () => requests.map(({ body }) => body).join() };
}

/** Each span as the names from its root down. */
function paths(spans) {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  expect(byId.size).toBe(spans.length);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  const pathOf = ({ name, parentSpanId }) => (parentSpanId ? `${pathOf(byId.get(parentSpanId))} > ${name}` : name);
  return spans.map(pathOf).sort();
}

async function run(world, env, goal = "PARENT") {
  const notices = [];
  const depute = await world.open({ env: { ...world.env, ...env }, onNotice: (text) => notices.push(text) });
  const task = await (await depute.submit({ goal, toolsets })).result();
  await depute.close();
  return { ...task, notices };
}

const TOP = "invoke_agent depute";
const CHILD = `${TOP} > execute_tool delegate_task > ${TOP}`;
const TREE = [
  ...[TOP, CHILD].flatMap((agent) => [agent, `${agent} > chat scripted`, `${agent} > chat scripted`]),
  `${TOP} > execute_tool delegate_task`,
  `${CHILD} > execute_tool read_file`,
].sort();

test("a tree is one trace, with children under their call and no content", async () => {
  const collector = await startCollector();
  await run(await worldOf(family()), collector.env);
  expect(paths(collector.spans())).toEqual(TREE);
  expect(collector.spans().filter(({ status }) => status.code === 2)).toMatchObject([{ name: /read_file/ }]);
  expect(collector.text()).toContain("gen_ai.usage.input_tokens");
  expect(collector.text()).not.toMatch(/private|PARENT|CHILD/);
});

test("a trace survives a crash", async () => {
  let blocked = true;
  const collector = await startCollector();
  const world = await worldOf(family(() => (blocked ? hang() : say("done"))));
  const first = world.start(["run", "PARENT", "--toolsets", toolsets.join()], { env: collector.env });
  await until("the first spans", () => collector.spans().length === 3);
  await first.crash();
  blocked = false;
  const depute = await world.open({ env: { ...world.env, ...collector.env } });
  await (await depute.resume())[0].result();
  const recoveries = (await depute.metrics()).find(({ name }) => name === "depute_recoveries_total");
  await depute.close();
  expect(paths(collector.spans())).toEqual(TREE);
  expect(collector.text()).toContain("depute.task.recovered");
  expect(recoveries.samples).toEqual([{ labels: {}, value: 1 }]);
});

test("a task that is stopped and resumed repeats no span id", async () => {
  let blocked = true;
  const collector = await startCollector();
  const world = await worldOf(family(() => (blocked ? hang() : say("done"))));
  const depute = await world.open({ env: { ...world.env, ...collector.env } });
  const task = await depute.submit({ goal: "PARENT", toolsets });
  await until("the child", () => world.turns.length === 3);
  await task.stop();
  blocked = false;
  await (await depute.resume(task.id)).result();
  await depute.close();
  expect(paths(collector.spans())).toContain(`${TOP} > ${TOP} > chat scripted`);
});

test("content is sent on request, with keys masked", async () => {
  const collector = await startCollector();
  const env = { ...collector.env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" };
  await run(await worldOf(family()), env, `PARENT ${MODEL_KEY}`);
  for (const text of ["PARENT", "private answer", "private-name.txt"]) expect(collector.text()).toContain(text);
  expect(collector.text()).not.toContain(MODEL_KEY);
});

test("the CLI sends protobuf to the traces endpoint as given, with its headers, before it exits", async () => {
  const { url, requests } = await startCollector((response) => response.end());
  const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/here`, OTEL_EXPORTER_OTLP_HEADERS: "x-team=a%20b" };
  expect(await (await worldOf()).cli(["run", "Work"], { env })).toMatchObject({ code: 0 });
  const headers = { "content-type": "application/x-protobuf", "x-team": "a b" };
  expect(requests.at(-1)).toMatchObject({ url: "/here", headers, body: expect.stringContaining(TOP) });
});

test("OTEL_SDK_DISABLED sends nothing", async () => {
  const collector = await startCollector();
  await run(await worldOf(family()), { ...collector.env, OTEL_SDK_DISABLED: "TRUE" });
  expect(collector.requests).toEqual([]);
});

test.each([
  ["refuses", (response) => response.writeHead(400).end(), {}],
  ["never answers", () => {}, {}],
  ["wants grpc", undefined, { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }],
])("a collector that %s costs the task nothing, and is reported once", async (_, answer, env) => {
  const collector = await startCollector(answer);
  const { status, notices } = await run(await worldOf(family()), { ...collector.env, ...env });
  expect(status).toBe("completed");
  expect(notices).toEqual([expect.stringContaining("Traces were not sent")]);
});
