import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { createServedWorld } from "../support/server.ts";
import { CLI, createWorld, say, shell } from "../support/world.ts";

const jsonBlocks = (text) => [...text.matchAll(/```json\n(.*?)```/gs)].map(([, json]) => JSON.parse(json));
const [overHttp, overStdio] = jsonBlocks(readFileSync("docs/clients.md", "utf8")).map((one) => one.mcpServers.depute);
const skill = readFileSync("skills/depute-dispatch/SKILL.md", "utf8");
const agents = { "": [shell("echo hi > a.md"), say("Wrote it")] };

/** Follows the skill's steps, and needs every tool that it names. */
async function dispatchOver(transport) {
  const client = new Client({ name: "cursor-like", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(skill.match(/hermes_\w+/g)));
  const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
  const { task_id } = await call("hermes_submit", { prompt: "Write a.md\n## Acceptance\n- `a.md` exists" });
  return await call("hermes_wait", { task_id, timeout_seconds: 50 });
}

const verified = { status: "completed", report: { status: "verified" } };

test("the documented Cursor entry works over HTTP", async () => {
  const { server } = await createServedWorld({ agents });
  const url = new URL(overHttp.url);
  url.port = String(server.port);
  const headers = { Authorization: overHttp.headers.Authorization.replace(/\$\{env:HERMES_MCP_TOKEN}/, server.key) };
  const transport = new StreamableHTTPClientTransport(url, { requestInit: { headers } });
  expect(await dispatchOver(transport)).toMatchObject(verified);
});

test("the documented Cursor entry works over stdio", async () => {
  const world = await createWorld({ agents });
  const args = [CLI, ...overStdio.args.map((arg) => arg.replace(/\$\{workspaceFolder}/, world.dir))];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: world.env, cwd: world.home });
  expect(await dispatchOver(transport)).toMatchObject(verified);
  expect(readFileSync(`${world.dir}/a.md`, "utf8")).toBe("hi\n");
});

test("code can check every bullet of the skill's example", async () => {
  const depute = await (await createWorld()).open();
  const { checks } = await depute.plan({ goal: /```markdown\n(.*?)```/s.exec(skill)[1] });
  expect(checks.map(({ by }) => by)).toEqual(["check", "check", "check"]);
});
