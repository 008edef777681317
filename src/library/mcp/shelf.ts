import { BUILT_IN, resolveToolsets, type Settings } from "../../config/index.ts";
import { DeputeError, messageOf } from "../../core/errors.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Tool } from "../../core/tool.ts";
import { serversBehind } from "../../tools/mcp/names.ts";
import type { McpServer } from "../../tools/mcp/server.ts";

export interface ShelfOptions {
  readonly settings: Settings;
  readonly cwd: string;
  readonly mask: Mask;
  /** The program's own tools, which keep their names and their toolsets' names. */
  readonly custom: readonly Tool[];
  notify(text: string): void;
}

/** Tasks that can do without a broken server do not each wait for it to fail again. */
const RETRY_MS = 60_000;

/** The configured MCP servers. None is started, and no client is loaded, until a task wants its tools. */
export class McpShelf {
  readonly names: readonly string[];
  readonly #options: ShelfOptions;
  readonly #closed = new AbortController();
  readonly #servers = new Map<string, McpServer>();
  readonly #listings = new Map<string, Promise<void>>();
  readonly #failedAt = new Map<string, number>();
  readonly #tools = new Map<string, Tool>();

  constructor(options: ShelfOptions) {
    this.#options = options;
    this.names = Object.entries(options.settings.config.mcp_servers).flatMap(([name, { enabled }]) =>
      enabled ? name : [],
    );
  }

  /** `mcp-NAME`, and the bare name unless it already means something. */
  toolsetsOf(server: string): string[] {
    const isTaken =
      resolveToolsets([server]).some((name) => BUILT_IN.includes(name)) ||
      this.#options.custom.some(({ toolset }) => toolset === server);
    return isTaken ? [`mcp-${server}`] : [server, `mcp-${server}`];
  }

  namedIn(toolsets: readonly string[]): string[] {
    return this.names.filter((server) => this.toolsetsOf(server).some((name) => toolsets.includes(name)));
  }

  /** The servers named, or all of them where every toolset is asked for. */
  coveredBy(toolsets: readonly string[]): readonly string[] {
    return toolsets.includes("all") || toolsets.includes("*") ? this.names : this.namedIn(toolsets);
  }

  /** Of those that have connected. */
  toolNamesOf(servers: readonly string[]): string[] {
    const tools = [...this.#tools.values()];
    return servers.flatMap((server) =>
      tools.filter(({ toolset }) => toolset === `mcp-${server}`).map(({ name }) => name),
    );
  }

  tool(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  behind(toolName: string): string[] {
    return serversBehind(toolName, this.names);
  }

  /** Rejects if the server will not start. */
  require(server: string): Promise<void> {
    const listing =
      this.#listings.get(server) ??
      this.#list(server).catch((error) => {
        this.#listings.delete(server);
        throw error;
      });
    this.#listings.set(server, listing);
    return listing;
  }

  /** Gives a notice if the server will not start. */
  async attempt(server: string): Promise<void> {
    const failedLately = () => Date.now() - (this.#failedAt.get(server) ?? 0) < RETRY_MS;
    if (failedLately()) return;
    await this.require(server).catch((error) => {
      if (failedLately() || this.#closed.signal.aborted) return;
      this.#failedAt.set(server, Date.now());
      this.#options.notify(`Going on without the tools of ${server}. ${messageOf(error)}`);
    });
  }

  /** For a tool that a task was given and that is not here now: a call in flight must still be accounted for. */
  standIn(name: string, server: string): Tool {
    return {
      name,
      toolset: `mcp-${server}`,
      description: `A tool of the MCP server ${server}, which does not offer it at present.`,
      parameters: { type: "object", properties: {} },
      readOnly: false,
      afterCrash: "report",
      call: async (input, context) => {
        await this.require(server);
        const tool = this.tool(name);
        if (tool) return tool.call(input, context);
        throw new DeputeError("invalid_input", `The MCP server ${server} no longer has this tool.`);
      },
    };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([...this.#servers.values()].map((server) => server.close()));
  }

  async #list(name: string): Promise<void> {
    const { settings, cwd, mask, custom } = this.#options;
    const { McpServer, addressOf, toolsOf } = await import("../../tools/mcp/connect.ts");
    const timeoutSeconds = settings.config.mcp_servers[name]?.timeout || undefined;
    const address = addressOf(settings, name, cwd);
    const server = new McpServer({ name, address, timeoutSeconds, mask, closed: this.#closed.signal });
    this.#servers.set(name, server);
    const taken = new Set(custom.map((tool) => tool.name));
    for (const tool of await toolsOf(server, name, this.names, taken)) this.#tools.set(tool.name, tool);
  }
}
