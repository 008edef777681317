import { fnv1a } from "../../host/workspace.ts";

const LONGEST = 64;
const STEM = 55;

const safe = (text: string) => text.replace(/\W/g, "_");
const prefixOf = (server: string) => `mcp_${safe(server)}_`;

/** The servers that a tool's name could come from, the likeliest first. */
export const serversBehind = (name: string, servers: readonly string[]): string[] =>
  servers.filter((server) => name.startsWith(prefixOf(server).slice(0, STEM))).sort((a, b) => b.length - a.length);

/**
 * `mcp_<server>_<tool>`, with a hash where that is too long or could mean something else. Journals hold these names,
 * so none depends on which servers are up, or on the order in which they answer.
 */
export function toolName(server: string, tool: string, servers: readonly string[], isTaken: (name: string) => boolean) {
  const name = prefixOf(server) + safe(tool);
  const hasRival = serversBehind(name, servers).some((other) => other !== server && other.length >= server.length);
  if (name.length <= LONGEST && !hasRival && !isTaken(name)) return name;
  return `${name.slice(0, STEM)}_${fnv1a(JSON.stringify([server, tool])).slice(-8)}`;
}

/** Tells, for one of a server's tools, whether another's name is made safe to the same text. */
export function twinsAmong(tools: readonly string[]): (tool: string) => boolean {
  const counts = new Map<string, number>();
  for (const tool of new Set(tools)) counts.set(safe(tool), (counts.get(safe(tool)) ?? 0) + 1);
  return (tool) => tool !== safe(tool) && counts.get(safe(tool)) !== 1;
}
