import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { urlOfServer } from "./stage.mjs";

/**
 * Starts the stage's server. `send(path, body)` and `tool(name, args)` resolve with the text of a good answer, and
 * `open(path)` with a response as it begins.
 */
export async function serve(stage, env) {
  const key = randomUUID();
  const server = stage.start(["serve"], { API_SERVER_PORT: "0", API_SERVER_KEY: key, ...env });
  const url = await urlOfServer(stage.home);
  const agent = new Agent({ keepAlive: true, timeout: 60_000 });
  const accept = "application/json, text/event-stream";
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", accept };
  const open = (path, body) =>
    new Promise((resolve, reject) => {
      const call = request(new URL(path, url), { method: body ? "POST" : "GET", agent, headers }, resolve);
      call.on("timeout", () => call.destroy(new Error("no answer in 60 s")));
      call.on("error", reject).end(JSON.stringify(body));
    });
  async function send(path, body) {
    const response = await open(path, body);
    const answer = await text(response);
    assert.ok(response.statusCode < 300 && !answer.includes('"isError":true'), `${path}: ${answer}`);
    return answer;
  }
  const tool = (name, args) =>
    send("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  return { server, url, key, open, send, tool };
}
