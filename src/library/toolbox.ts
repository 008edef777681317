import { requireToolsets, resolveToolsets } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { Tool } from "../core/tool.ts";
import type { TaskToolContext } from "../core/worker.ts";

type AnyTool = Tool<TaskToolContext>;

/** Every tool that this process has, and the ways from toolsets to names to tools. */
export class Toolbox {
  readonly #byName = new Map<string, AnyTool>();
  readonly #lists = new Map<string, readonly AnyTool[]>();
  readonly #customToolsets: readonly string[];

  constructor(builtIn: readonly AnyTool[], custom: readonly Tool[]) {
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
    return this.#namesWhere(requireToolsets(toolsets, this.#customToolsets));
  }

  /** The tools of the configured toolsets, and the program's own. */
  defaultNames(configured: readonly string[]): string[] {
    return this.#namesWhere([...resolveToolsets(configured), ...this.#customToolsets]);
  }

  #namesWhere(toolsets: readonly string[]): string[] {
    return [...this.#byName.values()].filter(({ toolset }) => toolsets.includes(toolset)).map(({ name }) => name);
  }

  missing(names: readonly string[]): string[] {
    return names.filter((name) => !this.#byName.has(name));
  }

  /** The same array for the same names. */
  get(names: readonly string[]): readonly AnyTool[] {
    const key = names.join();
    const tools = this.#lists.get(key) ?? names.flatMap((name) => this.#byName.get(name) ?? []);
    this.#lists.set(key, tools);
    return tools;
  }
}
