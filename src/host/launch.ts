import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Workspace } from "../core/workspace.ts";
import type { CommandSpec } from "./command.ts";
import { saveGuarded } from "./guard.ts";
import { processIdentity } from "./identity.ts";
import { isWithin } from "./policy.ts";
import { launcherFor } from "./sandbox/index.ts";
import { findProgram, isRepositoryPath, SYSTEM_PATH } from "./sandbox/launcher.ts";
import { prepareScratch } from "./workspace.ts";
import { ENTRY, ENV_PREFIX, WRAPPER } from "./wrapper.ts";

/** Starts the wrapper in `record`. Resolves once it runs the command, or has lost the claim to another. */
export async function launch(workspace: Workspace, record: string, spec: CommandSpec, onExit: () => void) {
  const { policy } = workspace;
  const { stdin, mount } = spec;
  const launcher = policy.sandbox ? await launcherFor(policy, workspace.env) : undefined;
  const mounts = launcher?.name === "bubblewrap";
  if (mount && "overlay" in mount && !mounts) throw new Error("an overlay needs bubblewrap.");
  const bash = findProgram("bash");
  if (!bash) throw new Error("bash is not installed.");
  prepareScratch(workspace);

  // Where the copy cannot take the original's path, the command works in the copy itself.
  const place = mount && "copy" in mount && !mounts ? movedTo(mount.copy, workspace) : workspace;
  if (launcher && !mount) saveGuarded(record, policy, launcher.name);
  const variables = { ...workspace.env, ...(launcher && { DEPUTE_SANDBOXED: "1" }) };
  const env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [ENV_PREFIX + name, value]));
  const settings = [
    String(spec.timeoutMs / 1000),
    typeof stdin === "object" ? stdin.file : (stdin ?? "/dev/null"),
    spec.stderrApart ? "apart" : "merged",
    spec.endsWithRunner ? "runner" : "own",
    mounts ? "contained" : "sweep",
  ];
  const command = [...(launcher?.prefix(place, mount) ?? []), bash, "--norc", "-c", ENTRY, "bash", place.cwd];
  const wrapper = spawn(bash, ["--norc", "-c", WRAPPER, "depute-command", ...settings, ...command], {
    cwd: record,
    env: { ...env, PATH: SYSTEM_PATH },
    detached: true,
    stdio: ["pipe", "pipe", "ignore"],
  });
  wrapper.once("exit", onExit);
  await new Promise((resolve, reject) => {
    wrapper.once("error", reject).once("exit", resolve);
    if (wrapper.pid === undefined) return;
    wrapper.stdout.once("data", resolve);
    // The pipe stays open: its end tells the wrapper that this process has died.
    wrapper.stdin.on("error", () => {}).write(`${processIdentity(wrapper.pid)}\n`);
  });
  wrapper.stdout.destroy();
  (wrapper.stdin as Socket).unref();
  wrapper.unref();
}

function movedTo(copy: string, workspace: Workspace): Workspace {
  const { cwd, policy } = workspace;
  const others = policy.writable.filter((path) => !isWithin(cwd, path) && !isRepositoryPath(path));
  return { ...workspace, cwd: copy, policy: { ...policy, writable: [copy, ...others] } };
}
