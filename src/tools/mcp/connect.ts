import { delimiter, isAbsolute, join } from "node:path";
import type { Settings } from "../../config/index.ts";
import { DeputeError } from "../../core/errors.ts";
import type { Json } from "../../core/message.ts";
import { expandTilde } from "../../core/tilde.ts";
import type { Tool } from "../../core/tool.ts";
import { allowListed } from "../../host/environment.ts";
import { resolveLinks } from "../../host/paths.ts";
import { isWithin } from "../../host/policy.ts";
import { userHome } from "../../host/workspace.ts";
import { toolName, twinsAmong } from "./names.ts";
import type { McpServer, ServerOptions } from "./server.ts";

export { McpServer } from "./server.ts";

/** Where a configured server is, or how it is started. `project` is a folder that agents write to. */
export function addressOf({ config, env, home }: Settings, name: string, project: string): ServerOptions["address"] {
  const entry = config.mcp_servers[name];
  const refusal = (problem: string) => new DeputeError("invalid_config", `mcp_servers.${name} ${problem}.`);
  const unset = /\$\{(\w+)\}/.exec(JSON.stringify(entry))?.[1];
  if (unset) throw refusal(`needs the variable ${unset}. Set it, or add it to the home's .env`);
  if (entry?.url && !entry.command) {
    const url = URL.canParse(entry.url) ? new URL(entry.url) : undefined;
    if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return { url, headers: entry.headers };
    throw refusal("needs an http or https `url`, with any login in `headers`");
  }
  if (!entry?.command || entry.url) throw refusal("needs either a `command` or a `url`");

  const user = userHome(env);
  const expand = (text: string) => expandTilde(text, user);
  // No task works in a folder that holds the user's home, so the programs there are the user's own.
  const isPlantable = (path: string) =>
    !isAbsolute(path) ||
    (!isWithin(project, user) && (isWithin(project, path) || isWithin(resolveLinks(project), resolveLinks(path))));
  return {
    command: expand(entry.command),
    args: entry.args.map(expand),
    cwd: join(home, "mcp-servers"),
    env: { ...without(isPlantable, allowListed(env)), ...entry.env },
  };
}

/** A server runs outside the sandbox, so no variable may lead it to code or settings that an agent could write. */
function without(isPlantable: (path: string) => boolean, env: Record<string, string>): Record<string, string> {
  const entries = Object.entries(env).flatMap(([name, value]) => {
    if (!name.endsWith("PATH")) return isAbsolute(value) && isPlantable(value) ? [] : [[name, value]];
    const folders = value.split(delimiter).filter((folder) => !isPlantable(folder));
    return folders.length > 0 ? [[name, folders.join(delimiter)]] : [];
  });
  return Object.fromEntries(entries);
}

export async function toolsOf(server: McpServer, name: string, servers: readonly string[], taken: ReadonlySet<string>) {
  const listed = await server.tools();
  const hasTwin = twinsAmong(listed.map((tool) => tool.name));
  return listed.map((tool): Tool => {
    const readOnly = tool.annotations?.readOnlyHint === true;
    return {
      name: toolName(name, tool.name, servers, (plain) => taken.has(plain) || hasTwin(tool.name)),
      toolset: `mcp-${name}`,
      description: tool.description || tool.title || `${tool.name}, from the MCP server ${name}.`,
      // Some providers refuse an object schema without `properties`.
      parameters: { properties: {}, ...tool.inputSchema },
      readOnly,
      afterCrash: readOnly ? "rerun" : "report",
      call: async (input, context) => server.call(tool.name, argumentsOf(input), context),
    };
  });
}

function argumentsOf(input: Json): Record<string, unknown> {
  if (typeof input === "object" && !Array.isArray(input)) return { ...input };
  throw new DeputeError("invalid_input", "Give the arguments as a JSON object.");
}
