import { DeputeError } from "../../core/errors.ts";
import type { Grants } from "../../core/workspace.ts";
import type { Env } from "../environment.ts";
import type { Launcher, LauncherName } from "./launcher.ts";
import { namedSockets, usualSockets } from "./sockets.ts";

export type { LauncherName, Mount } from "./launcher.ts";

const PROBES: Record<LauncherName, () => Promise<Launcher | undefined>> = {
  bubblewrap: async () => (await import("./bubblewrap.ts")).bubblewrap(),
  landlock: async () => (await import("./landlock.ts")).landlock(),
  seatbelt: async () => (await import("./seatbelt.ts")).seatbelt(),
};

const probed: Partial<Record<LauncherName, Promise<Launcher | undefined>>> = {};

async function findLauncher(env: Env): Promise<Launcher | undefined> {
  const native: LauncherName[] = process.platform === "darwin" ? ["seatbelt"] : ["bubblewrap", "landlock"];
  const forced = env.DEPUTE_SANDBOX;
  const candidates = forced ? native.filter((name) => name === forced) : native;
  if (candidates.length === 0) {
    throw new DeputeError("no_sandbox", `DEPUTE_SANDBOX is "${forced}". Use ${native.join(" or ")}, or --no-sandbox.`);
  }
  for (const name of candidates) {
    probed[name] ??= PROBES[name]();
    const launcher = await probed[name];
    if (launcher) return launcher;
  }
  return undefined;
}

/** The launcher that commands would run under, if any works here. */
export const launcherName = async (env: Env): Promise<LauncherName | undefined> => (await findLauncher(env))?.name;

/** Whether `mount: { overlay: true }` works on this folder. */
export async function canOverlay(env: Env, folder: string): Promise<boolean> {
  return (await launcherName(env)) === "bubblewrap" && (await import("./bubblewrap.ts")).overlayWorks(folder);
}

export async function launcherFor({ network }: { readonly network: boolean }, env: Env): Promise<Launcher> {
  const launcher = await findLauncher(env);
  const wayOut = "or pass --no-sandbox to run commands with all your own rights.";
  if (!launcher) {
    const what = env.DEPUTE_SANDBOX ? `The ${env.DEPUTE_SANDBOX} sandbox does not work` : "No sandbox works";
    throw new DeputeError("no_sandbox", `${what} on this machine. Install bubblewrap, ${wayOut}`);
  }
  if (!network && launcher.name === "landlock") {
    throw new DeputeError(
      "no_sandbox",
      `Landlock cannot turn the network off. Install bubblewrap, set terminal.network to true, ${wayOut}`,
    );
  }
  return launcher;
}

/** Refuses grants that nothing on this machine can enforce. */
export async function requireSandbox(
  grants: Pick<Grants, "sandbox" | "network" | "envPassthrough">,
  env: Env,
): Promise<void> {
  if (!grants.sandbox) return;
  const launcher = await launcherFor(grants, env);
  launcher.requireShut?.([...usualSockets(env), ...namedSockets(env, grants.envPassthrough)], grants.envPassthrough);
}
