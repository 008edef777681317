import { createMcpHandler, isJsonContentType, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/server";
import { type Context, Hono } from "hono";
import * as z from "../../core/schema.ts";
import type { Authenticated, Door } from "../server/door.ts";
import { bridgeServer, callTool } from "./server.ts";
import type { Connection } from "./tool.ts";

const JSON_TYPE = "application/json";
const STREAM_TYPE = "text/event-stream";
const MAX_POLL_BYTES = 512;

/** Strict, so that a request with `_meta`, as in every protocol version since 2026, is left to the SDK. */
const pollSchema = () =>
  z.strictObject({
    jsonrpc: z.literal("2.0"),
    id: z.union([z.string(), z.int()]),
    method: z.literal("tools/call"),
    params: z.strictObject({ name: z.literal("hermes_status"), arguments: z.object({ task_id: z.string() }) }),
  });

const mayBePoll = ({ req }: Context): boolean =>
  req.method === "POST" &&
  Number(req.header("content-length")) <= MAX_POLL_BYTES &&
  isJsonContentType(req.header("content-type")) &&
  [undefined, ...SUPPORTED_PROTOCOL_VERSIONS].includes(req.header("mcp-protocol-version"));

/** MCP over Streamable HTTP, to be mounted at `/mcp`. It keeps no sessions, so a restart costs a client nothing. */
export function bridgeRoutes(door: Door): Hono<Authenticated> {
  const connectionOf = (caller = ""): Connection => ({ ...door, name: "bridge", caller });
  const handler = createMcpHandler(({ authInfo }) => bridgeServer(connectionOf(authInfo?.clientId)));
  const statusPoll = pollSchema();

  return new Hono<Authenticated>().all("/", async (c) => {
    const caller = c.get("caller");
    const wantsStream = c.req.header("accept")?.includes(STREAM_TYPE);
    // A body that is not JSON becomes null, which the SDK refuses in the protocol's own shape.
    const parsedBody: unknown = mayBePoll(c) ? await c.req.json().catch(() => null) : undefined;

    // Polls are most of the traffic, and the SDK's server and stream for each request cost far more than the answer.
    const poll = statusPoll.safeParse(parsedBody).data;
    if (poll) {
      const result = await callTool(connectionOf(caller), poll.params.name, poll.params.arguments, door.closing);
      const reply = { jsonrpc: "2.0", id: poll.id, result };
      if (!wantsStream) return c.json(reply);
      return c.body(`event: message\ndata: ${JSON.stringify(reply)}\n\n`, 200, { "content-type": STREAM_TYPE });
    }

    // The SDK refuses a client that does not accept both, and a script that uses curl seldom does.
    c.req.raw.headers.set("accept", `${JSON_TYPE}, ${STREAM_TYPE}`);
    const authInfo = { clientId: caller, token: "", scopes: [] };
    const response = await handler.fetch(c.req.raw, { parsedBody, authInfo });
    if (wantsStream || !response.headers.get("content-type")?.startsWith(STREAM_TYPE)) return response;
    const messages = (await response.text()).match(/(?<=^data: )[^\n]+/gm) ?? [];
    return c.body(messages.length > 1 ? `[${messages}]` : (messages[0] ?? ""), 200, { "content-type": JSON_TYPE });
  });
}
