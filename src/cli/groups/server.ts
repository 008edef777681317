import { type Group, row } from "../row.ts";

export const server: Group = {
  title: "Server",
  rows: [
    row("serve", "Run tasks, and serve the dashboard, gateway and MCP bridge", () => import("../commands/serve.ts")),
    row("ui", "Open the dashboard, signed in", () => import("../commands/ui.ts")),
    row("gateway run", "The same as serve", () => import("../commands/serve.ts")),
    row("gateway start", "Start the server in the background", () => import("../commands/gateway-start.ts")),
    row("gateway stop", "Drain and stop this profile's server", () => import("../commands/gateway-stop.ts")),
    row("gateway restart", "Stop the server, then start it", () => import("../commands/gateway-restart.ts")),
    row("gateway status", "Say whether the server answers, and where", () => import("../commands/gateway-status.ts")),
  ],
};
