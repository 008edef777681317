import { FILE_READ, requireToolsets, resolveToolsets, type Settings } from "../../config/index.ts";

/** The toolsets that a run can have, each with a tool that shows an agent has it. Nobody is there for `clarify`. */
export const RUN_TOOLSETS = new Map([
  ["terminal", "terminal"],
  ["file", "write_file"],
  [FILE_READ, "read_file"],
  ["web", "web_extract"],
  ["code_execution", "execute_code"],
  ["delegation", "delegate_task"],
  ["memory", "memory"],
  ["messaging", "send_message"],
]);

/** A job may name built-in toolsets and the configured MCP servers. Any other name is refused. */
export function requireJobToolsets(names: readonly string[], settings?: Settings): string[] {
  const servers = Object.entries(settings?.config.mcp_servers ?? {}).filter(([, { enabled }]) => enabled);
  const serverToolsets = servers.flatMap(([server]) => [server, `mcp-${server}`]);
  return requireToolsets(names, serverToolsets);
}

/** What the job names, or else what is configured. A run never makes jobs. */
export function toolsetsOfRun(named: readonly string[] | undefined, settings: Settings): string[] {
  if (named) return requireJobToolsets(named, settings).filter((name) => name !== "cronjob");
  return resolveToolsets(settings.config.toolsets).filter((name) => RUN_TOOLSETS.has(name));
}
