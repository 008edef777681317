import {
  type CallToolResult,
  Client,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import manifest from "../../../package.json" with { type: "json" };
import { DeputeError, messageOf } from "../../core/errors.ts";
import type { Mask } from "../../core/secrets.ts";
import { plain } from "../../core/text.ts";
import type { ToolContext } from "../../core/tool.ts";
import { unlessAborted, withinTime } from "../../host/deadline.ts";
import { interruptionOf } from "../interruption.ts";
import { resultOf } from "./result.ts";
import { type Program, ProgramTransport } from "./stdio.ts";

export interface ServerOptions {
  readonly name: string;
  readonly address: Program | { readonly url: URL; readonly headers: Readonly<Record<string, string>> };
  readonly timeoutSeconds?: number;
  readonly mask: Mask;
  readonly closed: AbortSignal;
}

type Wire = ProgramTransport | StreamableHTTPClientTransport;

interface Session {
  readonly client: Client;
  readonly wire: Wire;
  readonly tools: Promise<Tool[]>;
}

const START_SECONDS = 60;
const CALL_SECONDS = 300;
const SHOWN_STDERR_CHARS = 2000;

/** One server, shared by every task of the process. A connection that is lost is made again for the next call. */
export class McpServer {
  readonly #options: ServerOptions;
  #session?: Session;

  constructor(options: ServerOptions) {
    this.#options = options;
  }

  tools(): Promise<Tool[]> {
    return this.#connect().tools;
  }

  async call(name: string, input: Record<string, unknown>, context: ToolContext, mayRetry = true): Promise<unknown> {
    const { timeoutSeconds = CALL_SECONDS } = this.#options;
    const signal = interruptionOf(context);
    const session = this.#connect();
    await unlessAborted(signal, () => session.tools);
    const options = { signal, timeout: Math.min(timeoutSeconds * 1000, 2 ** 31 - 1), onprogress: context.progress };
    let result: CallToolResult;
    try {
      result = await session.client.callTool({ name, arguments: input }, options);
    } catch (error) {
      if (signal.aborted) throw new DeputeError("closed", "Stopped before it finished. It may have taken effect.");
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
        throw this.#failure(`gave no answer in ${timeoutSeconds} s`, "The call may have taken effect.");
      }
      // A server that has restarted refuses a session that it does not know, and runs nothing.
      const isForgotten = error instanceof SdkHttpError && [400, 404].includes(error.status);
      if (isForgotten || error instanceof TypeError) await this.#drop(session);
      if (isForgotten && mayRetry) return this.call(name, input, context, false);
      const what =
        this.#session === session ? "failed the call" : "was lost during the call, which may have taken effect";
      throw this.#failure(what, this.#explain(error, session.wire));
    }
    return resultOf(result);
  }

  async close(): Promise<void> {
    const session = this.#session;
    if (!session) return;
    const { wire } = session;
    if (wire instanceof StreamableHTTPClientTransport) {
      await unlessAborted(AbortSignal.timeout(1000), () => wire.terminateSession()).catch(() => {});
    }
    await this.#drop(session);
  }

  #connect(): Session {
    if (this.#session) return this.#session;
    const { address, closed, timeoutSeconds = START_SECONDS } = this.#options;
    const wire =
      "url" in address
        ? new StreamableHTTPClientTransport(address.url, { requestInit: { headers: address.headers } })
        : new ProgramTransport(address);
    const client = new Client({ name: "depute", version: manifest.version }, { listMaxPages: 1000 });
    client.onclose = () => {
      if (this.#session === session) this.#session = undefined;
    };
    // A short limit on calls is no reason to refuse a server that takes a few seconds to load.
    const seconds = Math.min(Math.max(timeoutSeconds, 10), START_SECONDS);
    const tools = withinTime("Its first answer", seconds, closed, async (signal) => {
      await client.connect(wire, { signal });
      return client.getServerCapabilities()?.tools ? (await client.listTools(undefined, { signal })).tools : [];
    }).catch(async (error) => {
      const failure = this.#failure("did not start", this.#explain(error, wire));
      await this.#drop(session);
      throw failure;
    });
    // Whoever asked may be stopped before it listens.
    tools.catch(() => {});
    const session: Session = { client, wire, tools };
    this.#session = session;
    return session;
  }

  async #drop(session: Session): Promise<void> {
    if (this.#session === session) this.#session = undefined;
    await session.wire.close();
  }

  #explain(error: unknown, wire: Wire): string {
    const { mask } = this.#options;
    const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : "";
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}. ` : "";
    const message = mask(status + messageOf(error) + cause).slice(0, SHOWN_STDERR_CHARS);
    if (!(wire instanceof ProgramTransport)) return message;
    const stderr = mask(wire.stderr).trim().slice(-SHOWN_STDERR_CHARS);
    return `${wire.ending ?? message}${stderr && `\nIts stderr:\n${stderr}`}`;
  }

  #failure(what: string, detail: string): DeputeError {
    return new DeputeError("host_failed", plain(`The MCP server ${this.#options.name} ${what}. ${detail}`));
  }
}
