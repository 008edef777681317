// A small MCP server on the official SDK. Run as a program, it speaks stdio.
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const text = (words) => ({ content: [{ type: "text", text: words }] });
const TOOLS = {
  echo: ({ words }) => text(words),
  "who-am.i": () => text(JSON.stringify({ pid: process.pid, cwd: process.cwd(), env: process.env })),
  picture: () => ({ content: [{ type: "image", mimeType: "image/png", data: "AAAA" }] }),
  refuse: () => ({ ...text("no such row"), isError: true }),
  hang: () => new Promise(() => {}),
  die: () => process.stderr.write("out of cheese\n", () => process.exit(3)) && new Promise(() => {}),
};

export function toolsServer() {
  const server = new Server({ name: "tools", version: "1" }, { capabilities: { tools: {} } });
  const tools = Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } }));
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
    params?.cursor ? { tools: tools.slice(2) } : { tools: tools.slice(0, 2), nextCursor: "rest" },
  );
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => TOOLS[params.name](params.arguments));
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log("A banner, where only messages belong");
  // Like many real servers, it outlives its input.
  setInterval(() => {}, 1000);
  await toolsServer().connect(new StdioServerTransport());
}
