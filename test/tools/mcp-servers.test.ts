import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { toolName, twinsAmong } from "../../src/tools/mcp/names.ts";
import { ProgramTransport } from "../../src/tools/mcp/stdio.ts";
import { toolsServer } from "../support/mcp-tools-server.mjs";
import { call, createWorld, say, until } from "../support/world.ts";

const kit = { command: process.execPath, args: [resolve("test/support/mcp-tools-server.mjs")] };
const broken = { command: "sh", args: ["-c", "echo no licence >&2; exit 7"] };
const worldOf = (mcp_servers, agents, config) =>
  createWorld({ git: false, agents, config: { mcp_servers, terminal: { sandbox: false }, ...config } });
const use = (tool, input = {}) => call(`mcp_kit_${tool}`, input);
const isGone = (pid) => /^(Z|$)/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString().trim());

async function eventsOf(task) {
  await task.result();
  const all = [];
  for await (const event of task.events()) all.push(event);
  return all;
}
const resultsOf = async (task) =>
  (await eventsOf(task)).filter(({ type }) => type === "tool.finished").map(({ output }) => JSON.parse(output));

test("a stdio server gives its tools, gets no keys, is restarted, and ends with close", async () => {
  const steps = ["who_am_i", "picture", "refuse", "hang", "die", "who_am_i"].map((tool) => use(tool));
  const world = await worldOf({ kit: { ...kit, env: { MINE: "yes" }, timeout: 1 } }, { "": [...steps, say("done")] });
  const plantable = { PYTHONPATH: `${world.dir}/src:.:/opt/lib`, NODE_PATH: "lib", VIRTUAL_ENV: `${world.dir}/.venv` };
  const depute = await world.open({ env: { ...world.env, ...plantable, OPENAI_API_KEY: "dummy-key-0123456789" } });
  const [first, picture, refused, hung, died, second] = await resultsOf(await depute.submit({ goal: "Go" }));
  const { env, cwd } = JSON.parse(first.result);
  expect([env.MINE, env.OPENAI_API_KEY, cwd]).toEqual(["yes", undefined, `${world.home}/mcp-servers`]);
  expect([env.PYTHONPATH, env.NODE_PATH, env.VIRTUAL_ENV]).toEqual(["/opt/lib", undefined, undefined]);
  expect(world.read(`${cwd}/.env`)).toBe("");
  expect(picture).toEqual({ result: "[image/png, 3 bytes, not shown]" });
  expect(refused).toEqual({ error: "no such row" });
  expect(hung.error).toContain("no answer in 1 s");
  expect(died.error).toMatch(/code 3.*out of cheese/s);
  await depute.close();
  expect(isGone(JSON.parse(second.result).pid)).toBe(true);
});

test("a server that will not start fails only a task that named it", async () => {
  const notices = [];
  const depute = await (await worldOf({ broken })).open({ onNotice: (text) => notices.push(text) });
  await expect(depute.submit({ goal: "Go", toolsets: ["mcp-broken"] })).rejects.toThrow(/code 7.*no licence/s);
  await (await depute.submit({ goal: "Go", toolsets: ["file"] })).result();
  expect(notices).toEqual([]);
  expect((await (await depute.submit({ goal: "Go" })).result()).status).toBe("completed");
  expect(notices).toEqual([expect.stringContaining("no licence")]);
});

test("a server named file_read is no part of the toolset that changes nothing", async () => {
  const world = await worldOf({ file_read: kit }, { "": [say("done")] });
  await (await (await world.open()).submit({ goal: "Go", toolsets: ["file_read"] })).result();
  expect(world.turns[0].tools).toEqual(["read_file", "search_files"]);
});

test("a killed runner takes its server along, and the call in flight is not repeated", async () => {
  const world = await worldOf({ kit }, { "": [use("who_am_i"), use("hang"), say("done")] });
  const run = world.start(["run", "Go"]);
  await until("a second request", () => world.turns.length === 2);
  const depute = await world.open();
  const task = await depute.task((await depute.list())[0].task_id);
  let pid = 0;
  for await (const event of task.events()) {
    if (event.type === "tool.finished") pid = JSON.parse(JSON.parse(event.output).result).pid;
    if (event.type === "tool.started" && pid) break;
  }
  await run.crash();
  await until("the server to end", () => isGone(pid));
  expect((await resultsOf(await depute.resume(task.id)))[1].error).toContain("outcome is unknown");
});

test("an HTTP server gets its headers and a new session, and only trusted callers and their children reach it", async () => {
  let transport = null;
  const http = createServer(async (request, response) => {
    if (request.headers["x-team"] !== "blue") return response.writeHead(401).end();
    if (!request.headers["mcp-session-id"]) {
      transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
      await toolsServer().connect(transport);
    }
    return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => http.close().closeAllConnections());
  await once(http, "listening");
  const web = { url: `http://127.0.0.1:${http.address().port}/mcp`, headers: { "x-team": "blue" } };
  const tasks = [{ goal: "ECHO" }, { goal: "ECHO too", toolsets: ["file"] }];
  const agents = {
    PARENT: [call("delegate_task", { tasks }), say("done")],
    ECHO: [use("echo", { words: "hi" }), say("done")],
    HANG: [use("hang")],
  };
  const world = await worldOf({ kit: web }, agents);
  const depute = await world.open();
  const echo = async (options, from = depute) => (await resultsOf(await from.submit({ goal: "ECHO", ...options })))[0];
  expect(await echo({ toolsets: ["kit"] })).toEqual({ result: "hi" });
  transport = null;
  expect(await echo()).toEqual({ result: "hi" });

  const parent = await depute.submit({ goal: "PARENT" });
  await parent.result();
  const children = (await depute.list({ all: true })).filter(({ task_id }) => task_id !== parent.id).slice(0, 2);
  const results = await Promise.all(
    children.map(async ({ task_id }) => (await resultsOf(await depute.task(task_id)))[0]),
  );
  expect(results.map((result) => Object.keys(result)[0]).sort()).toEqual(["error", "result"]);

  const hanging = await depute.submit({ goal: "HANG" });
  for await (const { type } of hanging.events()) if (type === "tool.started") break;
  await hanging.stop();
  expect((await hanging.result()).status).not.toBe("completed");

  expect((await echo({ untrusted: true })).error).toContain("no tool named");
  expect((await echo({ untrusted: true, toolsets: ["all"] })).error).toContain("no tool named");
  await expect(echo({ untrusted: true, toolsets: ["kit"] })).rejects.toThrow("may not use");
  expect(await echo({ untrusted: true }, await world.open({ config: { toolsets: ["kit"] } }))).toEqual({
    result: "hi",
  });
});

test("names are safe, short and distinct", () => {
  const servers = ["a", "a_b", "a-b", "x".repeat(70)];
  const tools = ["c", "b_c", "b-c", "b.c", "é", `${"y".repeat(70)}1`, `${"y".repeat(70)}2`];
  const hasTwin = twinsAmong(tools);
  const names = servers.flatMap((server) => tools.map((tool) => toolName(server, tool, servers, () => hasTwin(tool))));
  expect(names[0]).toBe("mcp_a_c");
  expect(new Set(names).size).toBe(names.length);
  for (const name of names) expect(name).toMatch(/^\w{1,64}$/);
});

test("a server that ends with its input gets to finish before any signal", async () => {
  const { dir, read } = await worldOf({});
  const args = ["-c", "cat; sleep 0.05; echo saved > state"];
  const wire = new ProgramTransport({ command: "sh", args, cwd: dir, env: { PATH: process.env.PATH } });
  await wire.start();
  await wire.close();
  expect(read("state")).toBe("saved\n");
});
