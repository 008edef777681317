import { FILE_READ, requireToolsets, resolveToolsets } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { Tool } from "../core/tool.ts";
import type { TaskToolContext } from "../core/worker.ts";
import { unlessAborted } from "../host/deadline.ts";
import type { McpShelf } from "./mcp/shelf.ts";

type AnyTool = Tool<TaskToolContext>;

/** Every tool that this process has, and the ways from toolsets to names to tools. */
export class Toolbox {
  readonly servers: McpShelf;
  readonly #byName = new Map<string, AnyTool>();
  readonly #lists = new Map<string, readonly AnyTool[]>();
  readonly #customToolsets: readonly string[];

  constructor(builtIn: readonly AnyTool[], custom: readonly Tool[], servers: McpShelf) {
    this.servers = servers;
    for (const tool of [...builtIn, ...custom]) {
      if (this.#byName.has(tool.name)) {
        throw new DeputeError("invalid_input", `There is already a tool named ${tool.name}. Give yours another name.`);
      }
      this.#byName.set(tool.name, tool);
    }
    this.#customToolsets = custom.map(({ toolset }) => toolset);
  }

  /** The tools of the toolsets that a task asks for. An unknown toolset is refused. */
  namesIn(toolsets: readonly string[]): string[] {
    const { servers } = this;
    const known = [...this.#customToolsets, ...servers.names.flatMap((server) => servers.toolsetsOf(server))];
    return [...this.#namesWhere(requireToolsets(toolsets, known)), ...servers.toolNamesOf(servers.coveredBy(toolsets))];
  }

  /** The tools of the configured toolsets, and the program's own. */
  defaultNames(configured: readonly string[]): string[] {
    return this.#namesWhere([...resolveToolsets(configured), ...this.#customToolsets]);
  }

  #namesWhere(toolsets: readonly string[]): string[] {
    const isAskedFor = ({ toolset, readOnly }: AnyTool) =>
      toolsets.includes(toolset) || (toolset === "file" && readOnly && toolsets.includes(FILE_READ));
    return [...this.#byName.values()].filter(isAskedFor).map(({ name }) => name);
  }

  missing(names: readonly string[]): string[] {
    return names.filter((name) => !this.#byName.has(name) && this.serversOf(name).length === 0);
  }

  /** The MCP server that a tool comes from or, before it has connected, those that it may come from. */
  serversOf(name: string): string[] {
    if (this.#byName.has(name)) return [];
    const tool = this.servers.tool(name);
    return tool ? this.servers.namedIn([tool.toolset]) : this.servers.behind(name);
  }

  /** Like `get`, but first connects to the servers that this process has not needed so far. A stop ends the wait. */
  async load(names: readonly string[], signal: AbortSignal): Promise<readonly AnyTool[]> {
    for (const name of names) {
      for (const server of this.serversOf(name)) {
        if (!this.servers.tool(name)) await unlessAborted(signal, () => this.servers.attempt(server)).catch(() => {});
      }
    }
    return this.get(names);
  }

  /** The same array for the same names. */
  get(names: readonly string[]): readonly AnyTool[] {
    const key = names.join();
    const known = this.#lists.get(key);
    if (known) return known;
    const find = (name: string) => this.#byName.get(name) ?? this.servers.tool(name);
    const tools = names.flatMap((name) => find(name) ?? this.#standIn(name));
    if (names.every(find)) this.#lists.set(key, tools);
    return tools;
  }

  #standIn(name: string): AnyTool[] {
    const [server] = this.servers.behind(name);
    return server === undefined ? [] : [this.servers.standIn(name, server)];
  }
}
