import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { createMask } from "../../core/secrets.ts";
import type { Depute } from "../../library/api.ts";
import { startCallbacks } from "../bridge/callbacks.ts";
import { startScheduler } from "../cron/index.ts";
import { startVault } from "../vault/index.ts";
import { type Address, isLoopback, urlOf } from "./address.ts";
import { createApp } from "./app.ts";
import type { Door } from "./door.ts";
import { type Keys, requireStrongKeys } from "./keys.ts";
import { jsonLog } from "./log.ts";
import { listen } from "./ports.ts";

/** What works in the background. Each returns the way to stop it. */
const SERVICES = [startCallbacks, startScheduler, startVault];

/** These bound the arrival of a request and an idle connection, never a response. Proxies idle for 60 s. */
const TIMEOUTS = { headersTimeout: 60_000, requestTimeout: 300_000, keepAliveTimeout: 75_000 };

/** How long a stream has for its last frame. */
const FAREWELL_MS = 1000;

export interface ServerOptions extends Address {
  /** The server closes it. */
  readonly depute: Depute;
  readonly keys: Keys;
  /** Where tasks work. */
  readonly cwd: string;
  readonly sandbox?: false;
  /** Takes each line of the log. Default: stderr. */
  readonly writeLog?: (line: string) => void;
}

interface RunningServer {
  readonly url: string;
  readonly port: number;
  readonly log: Door["log"];
  /** Refuses new requests, gives running tasks `drainMs` to end, and leaves the rest for the next start. */
  close(options?: { readonly drainMs?: number }): Promise<void>;
}

/** Takes no task until it has its port. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { depute, host, keys, cwd, sandbox, writeLog = (line) => void process.stderr.write(line) } = options;
  if (!isLoopback(host)) requireStrongKeys(keys, host);
  const maskKeys = createMask(keys.values());
  const log = jsonLog((text) => maskKeys(depute.mask(text)), writeLog);
  const closing = new AbortController();
  // Each waiting client listens to it.
  setMaxListeners(0, closing.signal);
  const door: Door = { depute, cwd, sandbox, closing: closing.signal, log };

  let closed: Promise<void> | undefined;
  const app = createApp(door, { host, keys, isDraining: () => closed !== undefined });
  const answer = getRequestListener(app.fetch);
  let answering = 0;
  const http = createServer({ ...TIMEOUTS, keepAlive: true }, (request, response) => {
    answering++;
    response.once("close", () => answering--);
    void answer(request, response);
  });
  const port = await listen(http, options);
  http.on("error", (error) => log("error", "cannot accept a connection", { error }));
  const stops: (() => Promise<void>)[] = [];

  async function endAnswers(): Promise<void> {
    closing.abort();
    for (let waited = 0; answering > 0 && waited < FAREWELL_MS; waited += 10) await sleep(10);
  }

  async function shutDown(drainMs: number): Promise<void> {
    try {
      await Promise.all(stops.map((stop) => stop()));
      await depute.drain(drainMs);
    } finally {
      // Streams end while the journal is still open, so that each can say where its task stands.
      await endAnswers();
      await depute.close();
      await new Promise((resolve) => http.close(resolve).closeAllConnections());
    }
  }
  const close: RunningServer["close"] = ({ drainMs = 0 } = {}) => (closed ??= shutDown(drainMs));

  try {
    for (const start of SERVICES) stops.push(start(door, keys));
    await depute.work();
  } catch (error) {
    await close();
    throw error;
  }
  return { url: urlOf({ host, port }), port, log, close };
}
