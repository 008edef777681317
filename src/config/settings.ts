import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { DeputeError } from "../core/errors.ts";
import { expandTilde } from "../core/tilde.ts";
import { type Env, readEnvFile } from "./env-file.ts";
import { combineLayers, type Layer } from "./layers.ts";
import type { Config, ConfigInput } from "./schema.ts";
import { findSecrets, webhookSecrets } from "./secrets.ts";
import { readHomeFile } from "./text-file.ts";

export interface SettingsOptions {
  /** The root home. By default `$DEPUTE_HOME`, else `~/.depute`. */
  readonly home?: string;
  readonly profile?: string;
  /** Laid over the home's config.yaml. */
  readonly config?: ConfigInput;
  readonly env: Readonly<Record<string, string | undefined>>;
}

export interface Settings {
  /** The profile's folder. It may not exist yet when the profile is `default`. */
  readonly home: string;
  readonly rootHome: string;
  /** `default` for the root home. */
  readonly profile: string;
  readonly config: Config;
  /** The process's environment over the home's `.env`. */
  readonly env: Env;
  /** Known key values, for masking. */
  readonly secrets: string[];
}

export const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;

const expanded = (path: string, env: SettingsOptions["env"]) => expandTilde(path, env.HOME || homedir());

/** The folder that holds the default profile and all others, whether or not it exists. */
export const rootHomeOf = ({ home, env }: Pick<SettingsOptions, "home" | "env">): string =>
  resolve(expanded(home || env.DEPUTE_HOME || "~/.depute", env));

/** A profile's folder, whether or not it exists. */
export function profileHome(rootHome: string, profile: string): string {
  if (profile === "default") return rootHome;
  if (PROFILE_NAME.test(profile)) return join(rootHome, "profiles", profile);
  const rule = "Use up to 64 lower-case letters, digits, _ and -.";
  throw new DeputeError("invalid_input", `${JSON.stringify(profile)} is not a profile name. ${rule}`);
}

async function readLayers(home: string, env: Env, config: ConfigInput | undefined): Promise<Layer[]> {
  const file = join(home, "config.yaml");
  const text = readHomeFile(file, "configuration file");
  const variables = {
    model: env.DEPUTE_MODEL,
    delegation: { max_concurrent_children: env.DELEGATION_MAX_CONCURRENT_CHILDREN },
  };
  return [
    ...(text ? [(await import("./yaml-layer.ts")).parseYamlLayer(file, text)] : []),
    { data: variables, locate: ([key]) => (key === "model" ? "DEPUTE_MODEL" : "DELEGATION_MAX_CONCURRENT_CHILDREN") },
    { data: config, locate: () => "The config option" },
  ];
}

/** Reads a home, and writes nothing. It needs no model: `resolveModel` asks for one. */
export async function loadSettings(options: SettingsOptions): Promise<Settings> {
  const rootHome = rootHomeOf(options);
  const profile = options.profile ?? "default";
  const home = profileHome(rootHome, profile);
  if (home !== rootHome && !existsSync(home)) {
    throw new DeputeError(
      "invalid_config",
      `There is no profile "${profile}". Check the name, or run: depute profile create ${profile}`,
    );
  }

  const stored = readEnvFile(home);
  const env = { ...stored };
  for (const [name, value] of Object.entries(options.env)) {
    // CI systems and compose files pass a variable that nobody set as an empty one.
    if (value !== undefined) env[name] = value || (stored[name] ?? "");
  }

  const layers = await readLayers(home, env, options.config);
  const config = combineLayers(layers, env);
  const expand = (path: string) => expanded(path, options.env);
  for (const section of [config.terminal, ...Object.values(config.workers)]) {
    if ("writable" in section) section.writable = section.writable.map(expand);
  }
  config.vault.repos = config.vault.repos.map(expand);
  config.vault.path &&= resolve(home, expand(config.vault.path));

  const named = [config.model, ...Object.values(config.models), ...Object.values(config.workers)].flatMap((entry) => {
    const name = "token_env" in entry ? entry.token_env : "api_key_env" in entry ? entry.api_key_env : undefined;
    return (name && env[name]) || [];
  });
  const webhooks = Object.values(config.messaging.targets).flatMap(({ url }) => webhookSecrets(url));
  const found = findSecrets([stored, env, config, layers.map(({ data }) => data)]);
  const secrets = [...new Set([...found, ...named, ...webhooks, ...Object.values(config.server.keys)])];
  return { home, rootHome, profile, config, env, secrets };
}
