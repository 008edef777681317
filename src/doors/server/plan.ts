import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { invalidConfig } from "../../config/endpoint.ts";
import type { Settings } from "../../config/index.ts";
import { toBoolean } from "../../config/tidy.ts";
import { invalidInput } from "../../core/errors.ts";
import { type Address, addressOf, isLoopback } from "./address.ts";
import { corsOrigins } from "./guards.ts";
import { type Keys, keysOf, requireStrongKeys } from "./keys.ts";

interface ServerPlan extends Address {
  /** Empty only on loopback. If the owner's is missing, it is generated. */
  readonly keys: Keys;
  readonly cwd: string;
}

/** How a profile would be served, or why it cannot be. Changes nothing, so it comes before a running server is stopped. */
export function planServer(settings: Settings, folder = "."): ServerPlan {
  const { env, home } = settings;
  const enabled = env.API_SERVER_ENABLED?.trim();
  if (enabled && toBoolean(enabled) !== true) {
    const next = `Set it to true or remove it, in the environment or in ${join(home, ".env")}.`;
    throw invalidConfig(
      `API_SERVER_ENABLED is ${JSON.stringify(enabled)}, and a server never runs without its port. ${next}`,
    );
  }
  const address = addressOf(env);
  const keys = keysOf(settings);
  if (!isLoopback(address.host)) requireStrongKeys(keys, address.host);
  corsOrigins(env.API_SERVER_CORS_ORIGINS);
  const cwd = resolve(folder);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw invalidInput(`${cwd} is not a folder. Give --cwd one for tasks to work in.`);
  }
  return { ...address, keys, cwd };
}
