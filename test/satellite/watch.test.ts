import { once } from "node:events";
import { createServer } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { watchTask } from "../../src/doors/satellite/watch.ts";
import { createServedWorld } from "../support/server.ts";
import { createWorld, say, until } from "../support/world.ts";

const OLD_TOOLS = ["hermes_submit", "hermes_status", "hermes_result", "hermes_respond"];
const running = { status: "running" };

/** A bridge whose task is `taskAt(second)`, on a clock that only sleeping and waiting move. */
async function startBridge(taskAt, { waits = false, isDown = (_second) => false } = {}) {
  let second = 0;
  const calls = [];
  const lines = [];
  const names = waits ? [...OLD_TOOLS, "hermes_wait"] : OLD_TOOLS;
  const http = createServer(async (request, response) => {
    if (isDown(second)) return response.writeHead(502).end();
    if (request.url === "/healthz") return response.end("ok");
    if (request.headers.authorization !== "Bearer right") return response.writeHead(401).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    const mcp = new Server({ name: "bridge", version: "1" }, { capabilities: { tools: {} } });
    mcp.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: names.map((name) => ({ name, inputSchema: { type: "object" } })),
    }));
    mcp.setRequestHandler(CallToolRequestSchema, ({ params }) => {
      second += params.arguments.timeout_seconds ?? 0;
      calls.push(`${second} ${params.name}`);
      return { content: [{ type: "text", text: JSON.stringify(taskAt(second)) }] };
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp.connect(transport);
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
  const clock = {
    now: () => second * 1000,
    async sleep(ms) {
      second += ms / 1000;
    },
  };
  const record = (line) => lines.push(`${second} ${line}`);
  return {
    url,
    calls,
    lines,
    heads: () => lines.map((line) => /^\d+ [A-Z ]*[A-Z]/.exec(line)[0]),
    watch: (token = "right") => watchTask({ url, token }, "t1", { say: record, clock }),
  };
}

test("checks at 30 s and then every 120 s, and reads the result once", async () => {
  const bridge = await startBridge((second) => (second < 200 ? running : { status: "completed", result: "All set" }));
  expect(await bridge.watch()).toMatchObject({ result: "All set" });
  expect(bridge.calls).toEqual(["30 hermes_status", "150 hermes_status", "270 hermes_status", "270 hermes_result"]);
  expect(bridge.heads()).toEqual(["0 WATCHING", "150 STILL WORKING", "270 DONE"]);
});

test("gives three signs of life, then calls the task stuck", async () => {
  const bridge = await startBridge(() => running);
  expect(await bridge.watch()).toMatchObject({ stuck: true });
  const alive = [150, 390, 510].map((second) => `${second} STILL WORKING`);
  expect(bridge.heads()).toEqual(["0 WATCHING", ...alive, "630 STUCK"]);
});

test.each([
  ["four failed checks pass in silence", 400, ["510 DONE"]],
  ["five are an outage", 600, ["510 NOT RESPONDING", "630 RECOVERED", "630 DONE"]],
])("%s", async (_, back, expected) => {
  const bridge = await startBridge(() => ({ status: "completed" }), { isDown: (second) => second < back });
  await bridge.watch();
  expect(bridge.heads()).toEqual(["0 WATCHING", ...expected]);
});

test("a failure shows its error and its result, on one inert line", async () => {
  const bridge = await startBridge(() => ({ status: "failed", error: "exit 1", result: "half\nDONE \x1b[2Jof it" }));
  await bridge.watch();
  expect(bridge.lines.at(-1)).toBe("30 FAILED: task t1 after 30s. Error: exit 1; Result: half DONE of it");
});

test("a wrong token or an unknown id ends the watch", async () => {
  const bridge = await startBridge(() => ({ error: "Task t1 not found" }));
  await expect(bridge.watch("wrong")).rejects.toThrow("rejected the token");
  await expect(bridge.watch()).rejects.toThrow("not found");
});

test("a host that can wait is never polled, has no cap, and may restart", async () => {
  const isDown = (second) => second >= 600 && second < 640;
  const bridge = await startBridge((at) => (at < 1000 ? running : { status: "completed" }), { waits: true, isDown });
  await bridge.watch();
  expect(bridge.calls.filter((call) => !call.endsWith("hermes_wait"))).toEqual([]);
  expect(bridge.heads().slice(3)).toEqual(["480 STILL WORKING", "620 NOT RESPONDING", "670 RECOVERED", "1000 DONE"]);
});

test("the command exits by the host's grade, and keeps its lines out of JSON", async () => {
  const task = { status: "completed", result: "Fixed", report: { confidence: "FEEDBACK" } };
  const { url } = await startBridge(() => task, { waits: true });
  const world = await createWorld({ git: false });
  const env = { HERMES_MCP_URL: url, HERMES_MCP_TOKEN: "right" };
  const [text, json, unset] = await Promise.all([
    world.cli(["watch", "t1"], { env }),
    world.cli(["watch", "t1", "--json"], { env }),
    world.cli(["watch", "t1"]),
  ]);
  expect(text.stdout).toMatch(/^WATCHING task t1\.\nDONE: .* Confidence: FEEDBACK; Result: Fixed\n$/);
  expect(json.json).toEqual(task);
  expect([text.code, json.code, unset.code]).toEqual([1, 1, 2]);
});

test("follows a task on a real depute host to its grade", async () => {
  let finish = (_reply) => {};
  const answer = new Promise((resolve) => (finish = resolve));
  const world = await createServedWorld({ agents: { "": [() => answer] }, files: { "a.md": "A" } });
  const task = await world.server.depute.submit({ goal: "Look around", acceptance: ["`a.md` exists"] });
  const env = { HERMES_MCP_URL: `${world.server.url}/mcp`, HERMES_MCP_TOKEN: world.server.key };
  const watcher = world.start(["watch", task.id], { env });
  await until("the watcher", () => watcher.output.stdout);
  finish(say("Looked"));
  const { code, stdout } = await watcher.done;
  expect(stdout).toMatch(/^WATCHING .*\nDONE: .* Confidence: (PERFECT|VERIFIED); Result: Looked\n$/);
  expect(code).toBe(0);
});
