import { setMaxListeners } from "node:events";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { Hono } from "hono";
import type { Authenticated, Door } from "../server/door.ts";
import { bridgeServer } from "./server.ts";

const JSON_TYPE = "application/json";
const STREAM_TYPE = "text/event-stream";

/** MCP over Streamable HTTP at `/mcp`. It keeps no sessions, so a restart costs a client nothing. */
export function bridgeRoutes(door: Door): Hono<Authenticated> {
  // Each waiting client listens to it.
  setMaxListeners(0, door.closing);
  const handler = createMcpHandler(({ authInfo }) =>
    bridgeServer({ ...door, name: "bridge", caller: authInfo?.clientId ?? "" }),
  );
  return new Hono<Authenticated>().all("/mcp", async (c) => {
    const request = c.req.raw;
    const wantsStream = request.headers.get("accept")?.includes(STREAM_TYPE);
    // The SDK refuses a client that does not accept both, as a script that uses curl seldom does.
    request.headers.set("accept", `${JSON_TYPE}, ${STREAM_TYPE}`);
    const response = await handler.fetch(request, { authInfo: { clientId: c.get("caller"), token: "", scopes: [] } });
    if (wantsStream || !response.headers.get("content-type")?.startsWith(STREAM_TYPE)) return response;
    const messages = (await response.text()).match(/(?<=^data: )[^\n]+/gm) ?? [];
    return c.body(messages.length > 1 ? `[${messages}]` : (messages[0] ?? ""), 200, { "content-type": JSON_TYPE });
  });
}
