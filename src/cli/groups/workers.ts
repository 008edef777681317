import { type Group, row } from "../row.ts";

export const workers: Group = {
  title: "Workers",
  rows: [
    row("workers", "List the outside agents that can do a task", () => import("../commands/workers.ts")),
    row("mcp", "Serve the bridge to one MCP client, on stdio", () => import("../commands/mcp.ts")),
  ],
};
