import { DeputeError } from "../core/errors.ts";
import { closestName } from "./spelling.ts";

export const TOOLSETS: readonly string[] = [
  "terminal",
  "file",
  "web",
  "code_execution",
  "delegation",
  "memory",
  "clarify",
  "cronjob",
  "messaging",
];

/** The part of `file` that changes nothing. */
export const FILE_READ = "file_read";

export const BUILT_IN: readonly string[] = [...TOOLSETS, FILE_READ];

const CODING = ["terminal", "file", "web", "code_execution", "delegation", "memory"];

const BUNDLES = new Map<string, readonly string[]>([
  ["all", TOOLSETS],
  ["*", TOOLSETS],
  ["coding", [...CODING, "clarify"]],
  ["debugging", ["terminal", "file", "web"]],
  ["safe", ["web"]],
  ["search", ["web"]],
  ["web_tools", ["web"]],
  ["terminal_tools", ["terminal"]],
  ["file_tools", ["file"]],
  ["cronjob_tools", ["cronjob"]],
  ["hermes-acp", CODING],
  ["hermes-api-server", [...CODING, "cronjob"]],
  ["hermes-webhook", ["web", "clarify"]],
]);

/** Hermes has these, and depute has nothing like them. */
const HERMES_ONLY = new Set(
  `browser computer_use context_engine discord discord_admin homeassistant image_gen kanban moa project rl
   session_search skills spotify todo tts video video_gen vision x_search yuanbao`.split(/\s+/),
);

// Hermes has a bundle of all its tools for each platform: hermes-cli, hermes-telegram and so on.
const expand = (name: string) => BUNDLES.get(name) ?? (name.startsWith("hermes-") ? TOOLSETS : [name]);

/** Expands bundles and aliases, and drops what only Hermes has. Other names stay: they may be custom or MCP toolsets. */
export const resolveToolsets = (names: readonly string[]): string[] =>
  [...new Set(names.flatMap(expand))].filter((name) => !HERMES_ONLY.has(name));

/** The built-in toolset or bundle that an unknown name seems to misspell. */
export const misspeltToolset = (name: string): string | undefined =>
  resolveToolsets([name]).includes(name) && !BUILT_IN.includes(name)
    ? closestName(
        name,
        [...TOOLSETS, ...BUNDLES.keys(), "hermes-cli"].filter((known) => known !== "*"),
      )
    : undefined;

/** For names asked for by a flag or a call: like `resolveToolsets`, but refuses one that is not built in or in `custom`. */
export function requireToolsets(names: readonly string[], custom: Iterable<string> = []): string[] {
  const known = [...new Set([...BUILT_IN, ...custom])];
  const resolved = [...new Set(names.flatMap((name) => (known.includes(name) ? [name] : expand(name))))];
  const unknown = resolved.find((name) => !known.includes(name));
  if (unknown === undefined) return resolved;
  const meant = closestName(unknown, known);
  const hint = meant ? `: did you mean "${meant}"?` : ".";
  const message = `There is no toolset ${JSON.stringify(unknown)}${hint} Choose from: ${known.join(", ")}.`;
  throw new DeputeError("invalid_input", message);
}
