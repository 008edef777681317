// What starts a server, or talks to one.
import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect } from "vitest";
import { connect, listen } from "../../bridge/support.ts";
import { until } from "../../support/world.ts";
import { example, fill } from "../example.ts";
import { BRIEF, createHost, createReader, expectRepaired, REPAIRED } from "../reader.ts";

/** As Cursor writes one. */
const variable = (name) => `\${${name}}`;
const entryOf = (json) => JSON.parse(json).mcpServers.depute;
const clientOn = (transport) => connect(new Client({ name: "reader", version: "1" }), transport);
const overHttp = ({ url, headers }) => new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });

async function handOver(transport, more = {}) {
  const tool = await clientOn(transport);
  const { task_id } = await tool("submit", { prompt: BRIEF, ...more });
  return await tool("wait", { task_id });
}

/** Starts the server as a service manager would, with only the service's own PATH. */
async function expectService(reader, { folder, PATH, command }) {
  await reader.type(`cd ${folder}; env PATH=${PATH} ${command} &`);
  await reader.untilServing();
  expect(realpathSync((await reader.json("gateway", "status")).cwd)).toBe(reader.dir);
}

export const servers = [
  example("docs/server.md", "curl", async (lines) => {
    const { type, address, stopsServer } = await createReader();
    stopsServer();
    expect(await type(fill(lines, { "127.0.0.1:8642": address }))).toContain('"id":"depute"');
  }),

  example("docs/server.md", "profile create", async (lines) => {
    const { type, json, dir, stopsServer } = await createReader();
    stopsServer("-p", "coder");
    expect(await type(lines)).toMatch(/^coder +\d+ +http:/m);
    expect(realpathSync((await json("-p", "coder", "gateway", "status")).cwd)).toBe(dir);
  }),

  example("docs/server.md", "[Service]", async (unit) => {
    const reader = await createReader();
    const filled = fill(unit, { "%h": reader.user });
    const [[, PATH], [, command]] = [/^Environment=PATH=(.+)/m.exec(filled), /^ExecStart=(.+)/m.exec(filled)];
    await expectService(reader, { folder: "~", PATH, command });
    if (process.platform !== "linux") return;
    // It warns of a key or a value that it ignores, and still exits 0.
    const file = reader.write(join(reader.root, "depute.service"), unit);
    expect(await reader.type(`systemd-analyze verify ${file}`)).not.toContain("depute.service");
  }),

  example("docs/server.md", "<plist", async (plist) => {
    const reader = await createReader();
    const input = fill(plist, { "/Users/you": reader.user, "/opt/homebrew": join(reader.user, ".local") });
    const toJson = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
    const job = JSON.parse(execFileSync("python3", ["-c", toJson], { input }));
    const command = job.ProgramArguments.join(" ");
    await expectService(reader, { folder: job.WorkingDirectory, PATH: job.EnvironmentVariables.PATH, command });
  }),

  example("docs/dashboard.md", "depute ui", async (lines) => {
    const { type, address, stopsServer } = await createReader();
    stopsServer();
    expect(await type(lines)).toContain(`http://${address}/#ticket=`);
    expect(await (await fetch(`http://${address}`)).text()).toContain("assets/");
  }),

  example("docs/cron.md", "cron create", async (lines) => {
    const { type, cli } = await createReader();
    expect(await type(fill(lines, { "depute serve": "depute serve &" }))).toMatch(/stale-prs.*09:00 Europe\/Warsaw/s);
    await until("the scheduler", async () => (await cli(["cron", "status"])).code === 0);
  }),

  example("docs/dispatch.md", "depute dispatch", async (lines) => {
    const [host, { type }] = [await createHost(), await createReader()];
    expect(await type(fill(lines, { "host:8081": host.address, "...": host.key }))).toContain("STATUS: verified");
    expect(host.read("add.js")).toBe(REPAIRED);
  }),

  example("skills/depute-dispatch/SKILL.md", "depute dispatch", async (lines) => {
    const [host, { type }] = [await createHost(), await createReader()];
    const variables = { HERMES_MCP_URL: `http://${host.address}/mcp`, HERMES_MCP_TOKEN: host.key };
    expect(await type(lines, variables)).toContain("STATUS: verified");
    expect(host.read("add.js")).toBe(REPAIRED);
  }),

  example("docs/bridge.md", "mcpServers", async (json) => {
    const reader = await createReader();
    const transport = new StdioClientTransport({ ...entryOf(json), env: reader.env, cwd: reader.dir });
    expectRepaired(await handOver(transport), reader);
  }),

  example("docs/bridge.md", "callback_hosts", async (yaml) => {
    const received = [];
    const url = await listen(async (request) => Response.json(received.push(await request.json())));
    const reader = await createReader();
    reader.configure(fill(yaml, { "127.0.0.1:9000": new URL(url).host }));
    const server = await reader.serve();
    const transport = overHttp({ url: `${server.url}/mcp`, headers: { Authorization: `Bearer ${server.key}` } });
    const { task_id } = await handOver(transport, { callback_url: url });
    expect(await until("the callback", () => received[0])).toMatchObject({ taskId: task_id, status: "completed" });
  }),

  example("docs/clients.md", '"headers"', async (json) => {
    const host = await createHost();
    const entry = entryOf(fill(json, { "127.0.0.1:8642": host.address, [variable("env:HERMES_MCP_TOKEN")]: host.key }));
    expectRepaired(await handOver(overHttp(entry)), host);
  }),

  example("docs/clients.md", "workspaceFolder", async (json) => {
    const reader = await createReader();
    const entry = entryOf(fill(json, { [variable("workspaceFolder")]: reader.dir }));
    expectRepaired(await handOver(new StdioClientTransport({ ...entry, env: reader.env, cwd: reader.user })), reader);
  }),
];
