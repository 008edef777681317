import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/client";
import { DeputeError, messageOf } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { BridgeAddress } from "./address.ts";

export { type BridgeAddress, bridgeAddress } from "./address.ts";

const PREFLIGHT_MS = 10_000;
const GOODBYE_MS = 1000;
const CALL_MS = 60_000;
const NEEDED_TOOLS = ["hermes_submit", "hermes_status", "hermes_result", "hermes_respond"];

/** `refused` is a tool's own failure: the host heard the call. After `unreachable`, that is not known. */
export type BridgeFault = "unreachable" | "unhealthy" | "bad_token" | "missing_tools" | "refused";

export class BridgeError extends DeputeError {
  readonly fault: BridgeFault;

  constructor(fault: BridgeFault, message: string, options?: ErrorOptions) {
    super("host_failed", message, options);
    this.fault = fault;
  }
}

export const isFault = (error: unknown, ...faults: BridgeFault[]): error is BridgeError =>
  error instanceof BridgeError && faults.includes(error.fault);

export type Reply = Readonly<Record<string, unknown>>;

export interface Bridge {
  /** The host's tools. A depute host has `hermes_wait`. */
  readonly tools: ReadonlySet<string>;
  /** Whether a tool takes an argument. */
  accepts(tool: string, argument: string): boolean;
  /** Resolves with the tool's JSON, a failed task's too. Rejects with a BridgeError, or with the signal's reason. */
  call(tool: string, input: Reply, options?: { signal?: AbortSignal }): Promise<Reply>;
  close(): Promise<void>;
}

/** Without its query, which may hold a key. */
const shown = (url: URL) => url.origin + url.pathname;
const causeOf = (error: unknown) => messageOf((error instanceof Error && error.cause) || error) || messageOf(error);

async function requireHealth(url: URL, signal: AbortSignal | undefined): Promise<void> {
  const health = new URL(url.pathname.replace(/(\/[^/]+)?\/?$/, "/healthz"), url);
  const deadline = AbortSignal.any([AbortSignal.timeout(PREFLIGHT_MS), ...(signal ? [signal] : [])]);
  const response = await fetch(health, { signal: deadline, redirect: "manual" }).catch((cause) => {
    signal?.throwIfAborted();
    const next = "Check the URL, that the host is running, and that your VPN is up.";
    throw new BridgeError("unreachable", `The bridge at ${shown(url)} is unreachable (${causeOf(cause)}). ${next}`);
  });
  await response.body?.cancel();
  // A proxy may guard or omit this path. The handshake then tells what is wrong, if anything is.
  if (response.status < 500) return;
  throw new BridgeError("unhealthy", `The bridge is unhealthy: ${health} answered ${response.status}. Read its log.`);
}

function replyOf(
  tool: string,
  { content, structuredContent, isError }: Awaited<ReturnType<Client["callTool"]>>,
): Reply {
  const blocks = content.map((block) => (block.type === "text" ? block.text : ""));
  const text = blocks.join("") || (JSON.stringify(structuredContent) ?? "");
  let reply: Reply;
  try {
    reply = z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    throw new BridgeError("refused", `The bridge's ${tool} answered: ${text.slice(0, 500)}`);
  }
  // A task that failed has an `error` too, beside its status.
  if (reply.status || !(reply.error || isError)) return reply;
  throw new BridgeError("refused", `The bridge's ${tool} answered: ${reply.error ?? text.slice(0, 500)}`);
}

/** Connects, with the preflight: health, then an authenticated handshake, then the list of tools. */
export async function connectBridge(address: BridgeAddress, signal?: AbortSignal): Promise<Bridge> {
  const { token, tokenEnv = "the worker's token_env" } = address;
  const url = new URL(address.url);
  const [mcp] = await Promise.all([import("@modelcontextprotocol/client"), requireHealth(url, signal)]);
  const statusOf = (error: unknown) => (error instanceof mcp.SdkHttpError ? error.status : undefined);

  function explained(error: unknown, otherwise: BridgeError): BridgeError {
    if (!(error instanceof mcp.UnauthorizedError) && ![401, 403].includes(statusOf(error) ?? 0)) return otherwise;
    const problem = token ? "rejected the token" : "wants a token";
    return new BridgeError("bad_token", `The bridge at ${shown(url)} ${problem}. Set ${tokenEnv} to its key.`);
  }

  const client = new mcp.Client({ name: "depute", version: "1" });
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const transport = new mcp.StreamableHTTPClientTransport(url, { requestInit: { headers } });
  const tools = await client
    .connect(transport, { signal, timeout: PREFLIGHT_MS })
    .then(async () => (await client.listTools(undefined, { signal, timeout: PREFLIGHT_MS })).tools)
    .catch(async (error) => {
      await client.close();
      signal?.throwIfAborted();
      const why = statusOf(error) ? `HTTP ${statusOf(error)}` : causeOf(error);
      const message = `${shown(url)} is up, but the MCP handshake failed (${why}). Check that the URL ends in /mcp.`;
      throw explained(error, new BridgeError("unhealthy", message));
    });

  const inputs = new Map(tools.map(({ name, inputSchema }) => [name, inputSchema.properties ?? {}]));
  const missing = NEEDED_TOOLS.filter((name) => !inputs.has(name)).join(", ");
  if (missing) {
    await client.close();
    throw new BridgeError("missing_tools", `The MCP server at ${shown(url)} lacks ${missing}. Check the URL.`);
  }

  return {
    tools: new Set(inputs.keys()),
    accepts: (tool, argument) => argument in (inputs.get(tool) ?? {}),
    async call(name, input, { signal } = {}) {
      const result = await client.callTool({ name, arguments: input }, { signal, timeout: CALL_MS }).catch((error) => {
        signal?.throwIfAborted();
        const fault = error instanceof mcp.ProtocolError || statusOf(error) === 413 ? "refused" : "unreachable";
        throw explained(error, new BridgeError(fault, `${name} failed at ${shown(url)}: ${causeOf(error)}.`));
      });
      return replyOf(name, result);
    },
    async close() {
      // A host keeps a session until it is told, but one that is gone must not hold up the task.
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(GOODBYE_MS, undefined, { ref: false })]);
      await client.close();
    },
  };
}
