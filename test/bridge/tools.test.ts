import { existsSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { CLI, createWorld, hang, say, shell, until } from "../support/world.ts";
import { bridgeWorld, CLIENT, connect } from "./support.ts";

test.each([
  ["version 1", () => new OldClient(CLIENT), OldTransport],
  ["version 2", () => new Client(CLIENT, { versionNegotiation: { mode: "auto" } }), StreamableHTTPClientTransport],
])("a %s client gets a verified result, its evidence and a follow-up", async (_, create, Transport) => {
  const { url } = await bridgeWorld({ agents: { "": [shell("echo hi > a.txt"), say("done")] } });
  const client = create();
  const tool = await connect(client, new Transport(url));
  expect((await client.listTools()).tools).toHaveLength(13);

  const prompt = "Write a.txt\n\n## Acceptance\n- `a.txt` exists";
  const { task_id } = await tool("submit", { prompt, caller: "someone else", profile: null });
  const result = await tool("wait", { task_id });
  const { session_id } = result;
  expect(result).toMatchObject({ status: "completed", result: "done", loops: 0, files_changed: ["a.txt"] });
  expect(await tool("result", { task_id })).toEqual(result);
  expect(await tool("status", { task_id })).toMatchObject({ status: "completed", session_id, prompt });
  expect((await tool("verify", { task_id })).report.confidence).toBe(result.report.confidence);
  expect((await tool("list")).tasks).toMatchObject([{ task_id, caller: "laptop", prompt }]);
  expect((await tool("sessions")).count).toBe(1);
  const { jsonl } = await tool("transcript", { session_id });
  for (const source of [{ session_id }, { transcript_jsonl: jsonl }]) {
    const { claims } = await tool("decompose", { ...source, original_prompt: prompt });
    expect(claims.map(({ kind }) => kind)).toContain("user_requirement");
  }

  const next = await tool("respond", { session_id, message: "Thanks" });
  expect(next.parent_task_id).toBe(task_id);
  await tool("wait", next);
  const { costs } = await tool("task_cost", { ...next, history: true });
  expect(costs.map(({ loopIndex }) => loopIndex)).toEqual([0, 1]);
  expect(costs[1].perModelBreakdown[0].requests).toBeGreaterThan(costs[0].perModelBreakdown[0].requests);
});

test.each([
  ["application/json, text/event-stream", /^data: .*"protocolVersion":"2024-11-05"/m],
  ["text/event-stream", /^data: .*"protocolVersion":"2024-11-05"/m],
  ["application/json", /^\{.*"protocolVersion":"2024-11-05"/],
])("a script with a stale session id that accepts %s is answered in kind", async (accept, expected) => {
  const { url } = await bridgeWorld();
  const params = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: CLIENT };
  const response = await fetch(url, {
    method: "POST",
    headers: { accept, "content-type": "application/json", "mcp-session-id": "before-the-restart" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
  });
  expect(await response.text()).toMatch(expected);
});

test("a task outlasts a wait, and can be steered and cancelled", async () => {
  const { tool, turns, closing } = await bridgeWorld({ agents: { "": [hang] } });
  const task = await tool("submit", { prompt: "Work" });
  await until("the first request", () => turns.length);
  expect((await tool("wait", { ...task, timeout_seconds: 0.01 })).status).toBe("running");
  const waiting = tool("wait", task);
  expect((await tool("steer", { ...task, message: "Hurry" })).status).toBe("running");
  closing.abort();
  expect((await waiting).status).toBe("running");
  expect((await tool("cancel", task)).status).toBe("cancelled");
  expect((await tool("list", { status: "cancelled" })).count).toBe(1);
});

test("a retry under the same key starts nothing", async () => {
  const { tool, finish } = await bridgeWorld();
  const { task_id } = await finish({ prompt: "Work", idempotency_key: "k" });
  expect((await tool("submit", { prompt: "Work", idempotency_key: "k" })).task_id).toBe(task_id);
  expect((await tool("submit", { prompt: "Other", idempotency_key: "k" })).error).toMatch(/new key/);
  const followUp = { task_id, prompt: "More", idempotency_key: "k" };
  expect((await tool("respond", followUp)).task_id).toBe((await tool("respond", followUp)).task_id);
});

test("bad input comes back as an error that names the fault", async () => {
  const { tool } = await bridgeWorld();
  expect((await tool("submit")).error).toMatch(/prompt/);
  expect((await tool("submit", { prompt: "Work", profile: "other" })).error).toMatch(/profile/);
  expect((await tool("status", { task_id: "missing" })).error).toMatch(/missing/);
  expect((await tool("respond", { message: "Hi" })).error).toMatch(/task_id/);
});

test("a prompt is never a path, and its agent cannot speak for the user", async () => {
  const { finish, turns, depute } = await bridgeWorld({ files: { "brief.md": "private words" } });
  const { task_id } = await finish({ prompt: "brief.md" });
  expect(turns[0].told).not.toContain("private words");
  const events = (await depute.task(task_id)).events({ follow: false });
  const { spec } = (await events[Symbol.asyncIterator]().next()).value;
  expect(spec.tools).not.toContain("memory");
});

test("without the terminal toolset, a caller gets no command run", async () => {
  const { tool, finish, depute, dir } = await bridgeWorld({ config: { toolsets: ["file"], verify: { max_loops: 0 } } });
  const prompt = "Work\n\n## Acceptance\n- `touch ran.txt` exits 0";
  const task = await finish({ prompt });
  expect((await tool("verify", task)).report).toBeDefined();
  expect((await tool("wait", await tool("respond", { ...task, prompt }))).report).toBeDefined();
  expect(existsSync(join(dir, "ran.txt"))).toBe(false);

  const owners = await (
    await depute.submit({ goal: prompt, caller: "laptop", toolsets: ["terminal"], sandbox: false })
  ).result();
  for (const name of ["verify", "respond", "steer"]) {
    expect((await tool(name, { task_id: owners.task_id, message: "More" })).error).toMatch(/terminal tool/);
  }
});

test("a task that has the network takes no orders once the server has none", async () => {
  const { tool, finish, depute } = await bridgeWorld({ config: { toolsets: ["terminal"] } });
  const { task_id } = await finish({ prompt: "Work" });
  depute.settings.config.terminal.network = false;
  for (const name of ["verify", "respond", "steer"]) {
    expect((await tool(name, { task_id, message: "More" })).error).toMatch(/network/);
  }
});

test("on stdio, a task outlives the client that submitted it", async () => {
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  const { env, dir, turns, cli } = await createWorld({ agents: { "": [() => released.then(() => say("late"))] } });
  const transport = () =>
    new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", "--yolo"], env, cwd: dir });
  const first = new Client(CLIENT);
  const task = await (await connect(first, transport()))("submit", { prompt: "Work" });
  await until("the first request", () => turns.length);
  await first.close();
  release();
  const tool = await connect(new OldClient(CLIENT), transport());
  expect((await tool("wait", task)).result).toBe("late");
  expect(turns).toHaveLength(1);
  expect((await cli(["logs", task.task_id, "--json"])).json[0].spec.grants.sandbox).toBe(false);
});

test.each(["{", "", "{}", `"${"x".repeat(600)}`])("malformed body %# gets a JSON-RPC error", async (body) => {
  const { url } = await bridgeWorld();
  const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body });
  expect(response.status).toBe(400);
  expect((await response.json()).error.code).toBeLessThan(0);
});
