import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import manifest from "../../../package.json" with { type: "json" };
import { DeputeError } from "../../core/errors.ts";
import { readTools } from "./read-tools.ts";
import type { BridgeTool, Connection } from "./tool.ts";
import { workTools } from "./work-tools.ts";

const INSTRUCTIONS =
  "Hands work to agents on a depute host, which checks that it is done. Call hermes_submit with a brief that ends " +
  "in an `## Acceptance` list, then hermes_wait until the task ends, and read its report. Tasks outlive this connection.";

let tools: Map<string, BridgeTool> | undefined;

/** Built once, since a stateless server is made anew for each request. */
function toolsByName(): Map<string, BridgeTool> {
  tools ??= new Map([...workTools(), ...readTools()].map((tool) => [tool.listing.name, tool]));
  return tools;
}

function toolResult(value: object, isError = false): CallToolResult {
  const text = JSON.stringify(value);
  return { content: [{ type: "text", text }], structuredContent: { result: text }, isError };
}

export async function callTool(connection: Connection, name: string, input: unknown, signal: AbortSignal) {
  const tool = toolsByName().get(name);
  if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool named ${name}.`);
  try {
    return toolResult(await tool.call(input, connection, signal));
  } catch (error) {
    if (error instanceof DeputeError) return toolResult({ error: connection.depute.mask(error.message) }, true);
    connection.log("error", "A bridge tool failed", { tool: name, error: String(error) });
    return toolResult({ error: `${name} failed on the host. The server's log has the cause.` }, true);
  }
}

export function bridgeServer(connection: Connection): Server {
  const server = new Server(
    { name: "depute", version: manifest.version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler("tools/list", () => ({ tools: [...toolsByName().values()].map(({ listing }) => listing) }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) =>
    callTool(connection, params.name, params.arguments, mcpReq.signal),
  );
  return server;
}
