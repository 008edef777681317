import { type Group, row } from "../row.ts";

export const workers: Group = {
  title: "Workers",
  rows: [row("mcp", "Serve the bridge to one MCP client, on stdio", () => import("../commands/mcp.ts"))],
};
