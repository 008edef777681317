import { cpSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readEnvFile } from "../../config/env-file.ts";
import { profileHome, type Settings, writeEnvValue } from "../../config/index.ts";
import { PROFILE_NAME } from "../../config/settings.ts";
import { DeputeError } from "../../core/errors.ts";
import { DEFAULT_PORT, portOf } from "./address.ts";
import { newKey } from "./keys.ts";
import { isPortFree } from "./ports.ts";

export interface Profile {
  readonly name: string;
  readonly home: string;
  /** From its own `.env`. `null` if that cannot be read. */
  readonly port: number | null;
}

function storedPort(home: string): number | null {
  try {
    return portOf(readEnvFile(home));
  } catch {
    // One broken profile must not hide the others. Using it says what is wrong.
    return null;
  }
}

export function listProfiles(rootHome: string): Profile[] {
  const folder = join(rootHome, "profiles");
  const names = (existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [])
    .filter((entry) => !entry.isFile() && entry.name !== "default" && PROFILE_NAME.test(entry.name))
    .map(({ name }) => name);
  return ["default", ...names.sort()].map((name) => {
    const home = profileHome(rootHome, name);
    return { name, home, port: storedPort(home) };
  });
}

/** Writes the port down and then looks again, so that two profiles created at once never keep the same one. */
async function claimPort(rootHome: string, home: string): Promise<number> {
  const isClaimed = (port: number) =>
    listProfiles(rootHome).some((other) => other.home !== home && other.port === port);
  for (let port = DEFAULT_PORT + 1; port < DEFAULT_PORT + 1000; port++) {
    if (isClaimed(port) || !(await isPortFree({ host: "127.0.0.1", port }))) continue;
    writeEnvValue(home, "API_SERVER_PORT", String(port));
    if (!isClaimed(port)) return port;
  }
  throw new DeputeError(
    "host_failed",
    `No port above ${DEFAULT_PORT} is free. Check that this user may listen on one.`,
  );
}

/** A new home with a port and a key of its own. `clone` copies the current profile's set-up, but not its server's. */
export async function createProfile(current: Settings, name: string, { clone = false } = {}): Promise<Profile> {
  const home = profileHome(current.rootHome, name);
  if (name === "default" || !mkdirSync(home, { recursive: true, mode: 0o700 })) {
    throw new DeputeError("conflict", `The profile "${name}" already exists, in ${home}. Choose another name.`);
  }
  try {
    if (clone) {
      for (const file of ["config.yaml", "SOUL.md"].filter((one) => existsSync(join(current.home, one)))) {
        cpSync(join(current.home, file), join(home, file), { dereference: true });
      }
      for (const [variable, value] of Object.entries(readEnvFile(current.home))) {
        if (/^(?!API_SERVER_)\w+$/.test(variable)) writeEnvValue(home, variable, value);
      }
    }
    writeEnvValue(home, "API_SERVER_KEY", newKey());
    return { name, home, port: await claimPort(current.rootHome, home) };
  } catch (error) {
    rmSync(home, { recursive: true, force: true });
    throw error;
  }
}
