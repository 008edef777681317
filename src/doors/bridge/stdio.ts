import { setMaxListeners } from "node:events";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Door } from "../server/door.ts";
import { STDIO } from "../server/owner.ts";
import { bridgeServer } from "./server.ts";

const MAX_ORPHANS = 1000;

/** Serves one client on stdin and stdout. Returns the way to stop. */
export async function startStdioBridge(door: Door): Promise<() => Promise<void>> {
  // Each hermes_wait listens to it.
  setMaxListeners(0, door.closing);
  await resumeOwnOrphans(door);
  const server = serveStdio(() => bridgeServer({ ...door, name: "mcp", caller: STDIO }));
  return () => server.close();
}

async function resumeOwnOrphans({ depute, log }: Door): Promise<void> {
  for (const status of ["running", "pending"] as const) {
    for (const { task_id, orphaned } of await depute.list({ door: "mcp", status, limit: MAX_ORPHANS })) {
      if (!orphaned) continue;
      await depute.resume(task_id).catch((error) => log("warn", `Task ${task_id} was not resumed. ${error}`));
    }
  }
}
