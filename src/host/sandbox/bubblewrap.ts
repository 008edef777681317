import { existsSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Policy, Workspace } from "../../core/workspace.ts";
import { accessTo, isWithin } from "../policy.ts";
import { tempFolder } from "../workspace.ts";
import { type Step, tryFence } from "./fence.ts";
import { findProgram, isRepositoryPath, type Launcher, liveRules, type Mount, succeeds } from "./launcher.ts";
import { canSeal, foldersAbove, sealSteps } from "./seal.ts";
import { abstractBus, isOpenSocket } from "./sockets.ts";

const ISOLATION = "--die-with-parent --unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc"
  // Root could otherwise change the kernel's settings, capabilities or not.
  .concat(" --ro-bind /proc/sys /proc/sys")
  .split(" ");

/** Each mount costs bubblewrap more than the one before. */
const MOST_REBUILT = 300;

const overlayOn = (folder: string) => ["--overlay-src", folder, "--tmp-overlay", folder];

export async function bubblewrap(): Promise<Launcher | undefined> {
  const program = findProgram("bwrap");
  if (!program) return undefined;
  const [works, seal, filter] = await Promise.all([
    succeeds(program, [...ISOLATION, "/bin/sh", "-c", ":"]),
    tryFence(["seal", "open=/"]),
    abstractBus([]) ? tryFence(["filter"]) : undefined,
  ]);
  if (!works) return undefined;
  return {
    name: "bubblewrap",
    keepsReadOnly: true,
    prefix(workspace, mount) {
      const { policy, env } = workspace;
      const isSealed = seal && canSeal(policy);
      const steps: Step[] = isSealed ? [...sealSteps(policy), "open=/tmp"] : [];
      // Abstract sockets belong to the network.
      if (filter && policy.network && abstractBus(Object.keys(env))) steps.push("abstract");
      // All of /tmp is the agent's to read, so no seal holds there.
      const unsealed = policy.hidden.filter((path) => !isSealed || isWithin("/tmp", path));
      // The fence goes inside, since nothing can be mounted behind it.
      const fenced = steps.length > 0 ? ((seal ?? filter)?.(steps) ?? []) : [];
      return [program, ...argumentsFor(workspace, unsealed, mount), "--", ...fenced];
    },
  };
}

/** Needs bubblewrap 0.11, and a kernel and file system that allow an overlay on this folder. */
export async function overlayWorks(folder: string): Promise<boolean> {
  const program = findProgram("bwrap");
  return program !== undefined && succeeds(program, [...ISOLATION, ...overlayOn(folder), "/bin/sh", "-c", ":"]);
}

function argumentsFor(workspace: Workspace, unsealed: readonly string[], mount?: Mount): string[] {
  const { cwd, policy } = workspace;
  const kept = keptOfTemp(workspace);
  const args = [...ISOLATION, ...(policy.network ? [] : ["--unshare-net"]), "--bind", tempFolder(workspace), "/tmp"];
  args.push(...kept.flatMap((path) => ["--ro-bind", path, path]));
  const emptied: string[] = [];
  const holders = holdersOf(policy, unsealed).map((path) => ({ path, access: "rebuilt" as const }));
  for (const { path, access } of [...liveRules(policy), ...holders].sort((a, b) => a.path.length - b.path.length)) {
    if (path.startsWith("/tmp/") && !kept.some((folder) => isWithin(folder, path))) continue;
    if (access === "rebuilt") {
      const entries = entriesBoundBack(policy, path);
      if (!entries) continue;
      args.push("--tmpfs", path, ...entries);
      emptied.push(path);
    } else if (mount && path === cwd) args.push(...("copy" in mount ? ["--bind", mount.copy, cwd] : overlayOn(cwd)));
    else if (access !== "none") {
      if (mount && isWithin(cwd, path) && !emptied.some((folder) => isWithin(cwd, folder) && isWithin(folder, path))) {
        continue;
      }
      const writable = access === "write" && !(mount && isRepositoryPath(path));
      args.push(writable ? "--bind" : "--ro-bind", path, path);
    } else if (statSync(path).isDirectory()) {
      args.push("--tmpfs", path);
      emptied.push(path);
    } else args.push("--ro-bind", "/dev/null", path);
  }
  // Last, because the holes in a hidden folder need their mount points made first.
  return [...args, ...emptied.flatMap((path) => ["--remount-ro", path]), "--chdir", "/"];
}

/** The read-only folders in which one of these paths could be replaced, or come to be. */
function holdersOf(policy: Policy, hidden: readonly string[]): string[] {
  const holders = new Set(hidden.flatMap((path) => foldersAbove(path).find(existsSync) ?? []));
  return [...holders].filter(
    (folder) => !/^\/(tmp|(var\/)?run(\/.*)?)?$/.test(folder) && accessTo(policy, folder) === "read",
  );
}

/** What fills an empty folder with this one's present entries, but for the hidden. Nothing if that cannot be done. */
function entriesBoundBack(policy: Policy, folder: string): string[] | undefined {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    if (entries.length > MOST_REBUILT) return undefined;
    return entries.flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) return ["--symlink", readlinkSync(path), path];
      return accessTo(policy, path) === "none" ? [] : ["--ro-bind-try", path, path];
    });
  } catch {
    return undefined;
  }
}

/** The agent has its own /tmp. Folders of the real one that hold its project or its programs stay in view. */
function keptOfTemp({ policy, env }: Workspace): string[] {
  const needed = [
    ...policy.writable,
    ...policy.readOnly,
    ...policy.hidden.filter((path) => existsSync(path) && !isOpenSocket(path)),
    ...Object.values(env).flatMap((value) => value.split(":")),
  ];
  return [...new Set(needed.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))].filter(existsSync);
}
