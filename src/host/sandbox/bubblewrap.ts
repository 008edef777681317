import { existsSync, statSync } from "node:fs";
import type { Workspace } from "../../core/workspace.ts";
import { isWithin } from "../policy.ts";
import { tempFolder } from "../workspace.ts";
import { findFence } from "./fence.ts";
import { findProgram, isRepositoryPath, type Launcher, liveRules, type Mount, succeeds } from "./launcher.ts";
import { abstractBus, isOpenSocket } from "./sockets.ts";

const ISOLATION = "--die-with-parent --unshare-pid --unshare-ipc --cap-drop ALL --ro-bind / / --dev /dev --proc /proc"
  // Root could otherwise change the kernel's settings, capabilities or not.
  .concat(" --ro-bind /proc/sys /proc/sys")
  .split(" ");

const overlayOn = (folder: string) => ["--overlay-src", folder, "--tmp-overlay", folder];

export async function bubblewrap(): Promise<Launcher | undefined> {
  const program = findProgram("bwrap");
  if (!program || !(await succeeds(program, [...ISOLATION, "/bin/sh", "-c", ":"]))) return undefined;
  const fence = abstractBus([]) ? await findFence(["filter"]) : undefined;
  return {
    name: "bubblewrap",
    keepsReadOnly: true,
    prefix(workspace, mount) {
      // Abstract sockets belong to the network. The fence goes inside, since nothing can be mounted behind it.
      const isBusOpen = workspace.policy.network && abstractBus(Object.keys(workspace.env));
      const fenced = fence && isBusOpen ? fence.prefix(["abstract"]) : [];
      return [program, ...argumentsFor(workspace, mount), "--", ...fenced];
    },
  };
}

/** Needs bubblewrap 0.11, and a kernel and file system that allow an overlay on this folder. */
export async function overlayWorks(folder: string): Promise<boolean> {
  const program = findProgram("bwrap");
  return program !== undefined && succeeds(program, [...ISOLATION, ...overlayOn(folder), "/bin/sh", "-c", ":"]);
}

function argumentsFor(workspace: Workspace, mount?: Mount): string[] {
  const { cwd, policy } = workspace;
  const kept = keptOfTemp(workspace);
  const args = [...ISOLATION, ...(policy.network ? [] : ["--unshare-net"]), "--bind", tempFolder(workspace), "/tmp"];
  args.push(...kept.flatMap((path) => ["--ro-bind", path, path]));
  const emptied: string[] = [];
  for (const { path, access } of liveRules(policy)) {
    if (path.startsWith("/tmp/") && !kept.some((folder) => isWithin(folder, path))) continue;
    if (mount && path === cwd) args.push(...("copy" in mount ? ["--bind", mount.copy, cwd] : overlayOn(cwd)));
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
