import { readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "../../core/schema.ts";
import { writeWholeSync } from "../../host/files.ts";
import { isAlive, pidOf, processIdentity } from "../../host/identity.ts";

const shape = () =>
  z.object({
    identity: z.string(),
    home: z.string(),
    url: z.string(),
    host: z.string(),
    port: z.number(),
    cwd: z.string(),
    started_at: z.string(),
  });

/** What a running server leaves in its profile's home. */
export type ServerRecord = z.output<ReturnType<typeof shape>> & { readonly pid: number };

const pathOf = (home: string) => join(home, "server.json");

export const logPathOf = (home: string) => join(home, "logs", "gateway.log");

/** Returns the way to take the record back. */
export function recordServer(home: string, facts: Pick<ServerRecord, "url" | "host" | "port" | "cwd">): () => void {
  const record = {
    identity: processIdentity(),
    home: realpathSync(home),
    ...facts,
    started_at: new Date().toISOString(),
  };
  writeWholeSync(pathOf(home), JSON.stringify(record), { mode: 0o600, flush: false });
  return () => {
    if (findServer(home)?.identity === record.identity) rmSync(pathOf(home), { force: true });
  };
}

/** This profile's live server. A reused pid is not it, and neither is the server of a home that this one is a copy of. */
export function findServer(home: string): ServerRecord | undefined {
  try {
    const record = shape().parse(JSON.parse(readFileSync(pathOf(home), "utf8")));
    const isOurs = record.home === realpathSync(home) && isAlive(record.identity);
    return isOurs ? { ...record, pid: pidOf(record.identity) } : undefined;
  } catch {
    // A missing or damaged record names no process.
    return undefined;
  }
}
