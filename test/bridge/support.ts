import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { bridgeRoutes } from "../../src/doors/bridge/routes.ts";
import { createWorld } from "../support/world.ts";

export const CLIENT = { name: "test", version: "1" };

export async function listen(fetch) {
  const server = serve({ fetch, port: 0, hostname: "127.0.0.1" });
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Connects the client, and gives a function that calls a tool and parses its result. */
export async function connect(client, transport) {
  await client.connect(transport);
  onTestFinished(() => client.close());
  return async (name, input = {}) =>
    JSON.parse((await client.callTool({ name: `hermes_${name}`, arguments: input })).content[0].text);
}

/** The bridge on loopback, with every request coming from the key named `laptop`. */
export async function bridgeWorld(options) {
  const world = await createWorld(options);
  const depute = await world.open();
  const closing = new AbortController();
  const door = { depute, cwd: world.dir, sandbox: false, closing: closing.signal, log() {} };
  const app = new Hono().use((c, next) => c.set("caller", "laptop") ?? next()).route("/mcp", bridgeRoutes(door));
  const url = new URL("/mcp", await listen(app.fetch));
  const tool = await connect(new Client(CLIENT), new StreamableHTTPClientTransport(url));
  const finish = async (input) => tool("wait", await tool("submit", input));
  return { ...world, depute, door, closing, url, tool, finish };
}
