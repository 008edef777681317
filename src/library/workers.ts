import type { Settings } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { Mask } from "../core/secrets.ts";
import type { Worker } from "../core/worker.ts";
import { type BridgeAddress, bridgeAddress } from "../workers/bridge/address.ts";

/** The worker that needs no configuration: the bridge at $HERMES_MCP_URL. */
export const DEFAULT_BRIDGE = "bridge";

function entryNamed({ config: { workers } }: Settings, name: string) {
  if (Object.hasOwn(workers, name)) return workers[name];
  if (name === DEFAULT_BRIDGE) return undefined;
  const known = [...new Set([...Object.keys(workers), DEFAULT_BRIDGE])].join(", ");
  throw new DeputeError("invalid_input", `There is no worker ${JSON.stringify(name)}. Known: ${known}.`);
}

/** Where the bridge worker of this name sends its work. */
export function bridgeNamed(settings: Settings, name: string): BridgeAddress {
  const entry = entryNamed(settings, name);
  if (!entry || entry.type === "bridge") return bridgeAddress(settings.env, entry);
  throw new DeputeError("invalid_config", `The worker ${name} has the type ${entry.type}. Name a bridge.`);
}

function bridgeWorker(settings: Settings, name: string, mask: Mask): Worker {
  const options = { address: bridgeNamed(settings, name), checks: settings.config.verify.checks, mask };
  const load = async () => (await import("../workers/bridge/worker.ts")).createBridgeWorker(options);
  return {
    run: async (task) => (await load()).run(task),
    verify: async (task, signal) => (await load()).verify(task, signal),
  };
}

/** Returns the function that gives an outside worker by name. It throws for one that is unknown or has no key. */
export function workerShelf(settings: Settings, mask: Mask): (name: string) => Worker {
  return (name) => {
    const type = entryNamed(settings, name)?.type ?? "bridge";
    if (type === "bridge") return bridgeWorker(settings, name, mask);
    throw new DeputeError("invalid_config", `The worker ${name} has the type ${type}, which depute cannot run.`);
  };
}
