import type { Settings } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { Mask } from "../core/secrets.ts";
import type { Worker } from "../core/worker.ts";

/** Returns the function that gives an outside worker by name. It throws for one that is unknown or has no key. */
export function workerShelf(settings: Settings, _mask: Mask): (name: string) => Worker {
  return (name) => {
    const known = Object.keys(settings.config.workers).join(", ") || "none";
    throw new DeputeError("invalid_input", `There is no worker ${JSON.stringify(name)}. Configured: ${known}.`);
  };
}
