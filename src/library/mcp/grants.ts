import { DeputeError } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { RespondOptions } from "../api.ts";
import type { Setup } from "../setup.ts";

/** Completes the tools of a submitted task or a follow-up, connecting to the MCP servers that it gets. */
export async function withServerTools(
  { toolbox, settings }: Setup,
  offered: readonly string[],
  { toolsets, untrusted, worker }: RespondOptions,
  defaults: TaskSpec,
): Promise<readonly string[]> {
  const { servers } = toolbox;
  if (servers.names.length === 0 || (worker ?? defaults.worker)) return offered;
  const allowed = untrusted ? servers.namedIn(settings.config.toolsets) : servers.names;
  const named = servers.namedIn(toolsets ?? []);
  const refused = named.find((server) => !allowed.includes(server));
  if (refused) {
    const next = `To allow it, add mcp-${refused} to \`toolsets\` in config.yaml.`;
    throw new DeputeError("invalid_input", `This caller may not use the MCP server ${refused}. ${next}`);
  }

  const usual = defaults.follows ? [] : servers.names;
  const wanted = (toolsets ? servers.coveredBy(toolsets) : usual).filter((server) => allowed.includes(server));
  await Promise.all(
    wanted.map((server) => (named.includes(server) ? servers.require(server) : servers.attempt(server))),
  );
  const kept = offered.filter((name) => toolbox.serversOf(name).every((server) => allowed.includes(server)));
  return [...new Set([...kept, ...servers.toolNamesOf(wanted)])];
}

/** `delegation.blocked_tools` may name a server by either name of its toolset. */
export function withoutBlockedServers({ toolbox, settings }: Setup, child: TaskSpec): TaskSpec {
  const blocked = toolbox.servers.namedIn(settings.config.delegation.blocked_tools);
  const isBlocked = (name: string) => toolbox.serversOf(name).some((server) => blocked.includes(server));
  return blocked.length === 0 ? child : { ...child, tools: child.tools.filter((name) => !isBlocked(name)) };
}
