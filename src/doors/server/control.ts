import { spawn } from "node:child_process";
import { closeSync, createReadStream, fstatSync, mkdirSync, openSync, renameSync, statSync } from "node:fs";
import { get } from "node:http";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../../config/index.ts";
import { DeputeError, hasCode } from "../../core/errors.ts";
import { isAlive } from "../../host/identity.ts";
import { findServer, logPathOf, type ServerRecord } from "./record.ts";

const START_MS = 30_000;
/** Past its drain, a server needs only a moment. */
const STOP_MARGIN_MS = 10_000;
const LOG_BYTES = 10 * 2 ** 20;

/** Whether a server says that it is well. It goes through no proxy. */
export function answers(url: string): Promise<boolean> {
  return new Promise((resolve) => {
    get(`${url}/healthz`, { agent: false, signal: AbortSignal.timeout(3000) }, (response) =>
      resolve(response.resume().statusCode === 200),
    ).on("error", () => resolve(false));
  });
}

/** Ends this profile's server and no other process. Resolves with its record once it is gone, if there was one. */
export async function stopServer({ home, config }: Settings): Promise<ServerRecord | undefined> {
  const server = findServer(home);
  if (!server) return undefined;
  for (const [signal, patienceMs] of [
    ["SIGTERM", config.server.drain_seconds * 1000 + STOP_MARGIN_MS],
    ["SIGKILL", STOP_MARGIN_MS],
  ] as const) {
    try {
      process.kill(server.pid, signal);
    } catch (error) {
      if (hasCode(error, "EPERM")) break;
    }
    for (const deadline = performance.now() + patienceMs; performance.now() < deadline; await sleep(25)) {
      if (!isAlive(server.identity)) return server;
    }
  }
  throw new DeputeError(
    "host_failed",
    `The server (pid ${server.pid}) cannot be stopped. Try as the user who started it.`,
  );
}

function openLog(path: string): number {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES) renameSync(path, `${path}.1`);
  return openSync(path, "a", 0o600);
}

/** Runs Node with `args` in the background, and resolves once that process is this profile's server and answers. */
export async function startInBackground({ home }: Settings, args: readonly string[]): Promise<ServerRecord> {
  const path = logPathOf(home);
  const log = openLog(path);
  const start = fstatSync(log).size;
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  let gone = false;
  for (const event of ["exit", "error"]) child.on(event, () => (gone = true));
  child.unref();

  for (const deadline = performance.now() + START_MS; !gone && performance.now() < deadline; await sleep(20)) {
    const server = findServer(home);
    if (server && server.pid === child.pid && (await answers(server.url))) return server;
  }
  child.kill("SIGKILL");
  const said = (await text(createReadStream(path, { start })))
    .trim()
    .slice(-2000)
    .replace(/^depute: /, "");
  const message = `The server ${gone ? "did not start" : "did not answer in 30 s"}. ${said}\nIts log is ${path}`;
  throw new DeputeError(child.exitCode === 2 ? "invalid_config" : "host_failed", message);
}
