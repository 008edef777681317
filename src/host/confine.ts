import { DeputeError } from "../core/errors.ts";
import type { Workspace } from "../core/workspace.ts";
import { isWithin } from "./policy.ts";
import { type Guarded, saveGuarded } from "./sandbox/guard.ts";
import { launcherFor } from "./sandbox/index.ts";
import { findProgram, isRepositoryPath, type Mount, SYSTEM_PATH } from "./sandbox/launcher.ts";
import { prepareScratch } from "./workspace.ts";
import { ENTRY, ENV_PREFIX } from "./wrapper.ts";

/** Readies the workspace for one program, and gives what its supervisor needs. Call `restoreGuarded` when it has ended. */
export async function confine(program: Guarded, mount?: Mount) {
  const { workspace, folder } = program;
  const launcher = workspace.policy.sandbox ? await launcherFor(workspace.policy, workspace.env) : undefined;
  const hasNamespaces = launcher?.name === "bubblewrap";
  if (mount && "overlay" in mount && !hasNamespaces) throw new Error("an overlay needs bubblewrap.");
  const bash = findProgram("bash");
  if (!bash) throw new DeputeError("host_failed", "Commands need bash. Install it.");
  prepareScratch(workspace);
  if (launcher && !mount) saveGuarded(program, launcher);

  // Where the copy cannot take the original's path, the command works in the copy itself.
  const place = mount && "copy" in mount && !hasNamespaces ? movedTo(mount.copy, workspace) : workspace;
  const variables = { ...workspace.env, ...(launcher && { DEPUTE_SANDBOXED: "1" }) };
  const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [ENV_PREFIX + name, value]));
  return {
    bash,
    /** The words that run the script on descriptor 4 inside the sandbox. */
    entry: [...(launcher?.prefix(place, mount) ?? []), bash, "--norc", "-c", ENTRY, "bash", place.cwd],
    /** Whether the supervisor must look for processes that left their group. */
    strays: hasNamespaces ? "contained" : "sweep",
    options: { cwd: folder, env: { ...env, PATH: SYSTEM_PATH }, detached: true },
  };
}

function movedTo(copy: string, workspace: Workspace): Workspace {
  const { cwd, policy } = workspace;
  const others = policy.writable.filter((path) => !isWithin(cwd, path) && !isRepositoryPath(path));
  return { ...workspace, cwd: copy, policy: { ...policy, writable: [copy, ...others] } };
}
