import { resolve } from "node:path";
import type { Workspace } from "../../core/workspace.ts";
import { resolveLinks } from "../paths.ts";
import { accessTo, denial, isWithin } from "../policy.ts";

const REFUSED = /read-only file system|permission denied|operation not permitted|resource busy|EROFS|EACCES|EPERM/i;
const MISSING = /no such file or directory|ENOENT/i;
const OFFLINE = /network is unreachable|could not resolve|name resolution|ENETUNREACH|EAI_AGAIN|ENOTFOUND/i;
const SOCKET =
  /(listen|connect) EACCES.{0,200}\/|(dial|listen) unix .{0,200}permission denied|_socket\.socket\.__init__.{0,99}\s[\s~^]{0,400}PermissionError/;
const PATH = /(?<=^|[\s'"‘`(])[\w.~@+-]*\/[^\s'"’`:,)]*/g;

/** If a command's output shows that it ran into the sandbox, says which grant would let it through. */
export function explainDenial({ cwd, policy }: Workspace, output: string, exitCode: number): string | undefined {
  if (!policy.sandbox) return undefined;
  if (!policy.network && OFFLINE.test(output)) {
    return "The sandbox has no network. The user can allow it with terminal.network in config.yaml.";
  }
  if (SOCKET.test(output)) {
    return (
      "The sandbox shuts the Docker and D-Bus sockets and, where Landlock can do no better, every Unix socket. " +
      "Use TCP on 127.0.0.1, or ask the user for bubblewrap or --no-sandbox."
    );
  }
  const complaints = output.split("\n").filter((line) => REFUSED.test(line) || MISSING.test(line));
  for (const line of complaints.slice(-20)) {
    // The program's own path tends to come first, and the one refused last.
    const named = line.slice(0, 2000).match(PATH)?.at(-1);
    if (!named) continue;
    const path = resolveLinks(resolve(cwd, named));
    // No grant opens another process.
    if (isWithin("/proc", path)) continue;
    const access = accessTo(policy, path);
    if (access === "none" || (access === "read" && REFUSED.test(line))) return denial(policy, path);
  }
  if (exitCode === 0 || !complaints.some((line) => REFUSED.test(line))) return undefined;
  const secret = policy.hidden.find((path) => isWithin(cwd, path));
  const cause = secret ? ` To hide ${secret}, Landlock must close the folders above it; bubblewrap need not.` : "";
  return `If the sandbox refused this, the user can grant a folder with --writable DIR.${cause}`;
}
