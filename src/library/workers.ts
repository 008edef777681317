import { existsSync, mkdirSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import type { Config, Settings } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { Mask } from "../core/secrets.ts";
import type { Worker, WorkerKind } from "../core/worker.ts";
import { resolveLinks } from "../host/paths.ts";
import { userHome } from "../host/workspace.ts";
import { type BridgeAddress, bridgeAddress } from "../workers/bridge/address.ts";
import type { WorkerDefinition } from "../workers/define.ts";
import { furnishPreset, PRESETS, type Preset } from "../workers/presets.ts";
import type { Program } from "../workers/program.ts";

/** The worker that needs no configuration: the bridge at $HERMES_MCP_URL. */
export const DEFAULT_BRIDGE = "bridge";

type Configured = Config["workers"][string];
export type WorkerEntry = Configured | Preset | { readonly type: "bridge" };

/** The configured workers, then the built-in names that they leave free. */
export function workerEntries({ config: { workers } }: Settings): Map<string, WorkerEntry> {
  const builtIn = Object.entries<WorkerEntry>({ ...PRESETS, [DEFAULT_BRIDGE]: { type: "bridge" } });
  return new Map([...Object.entries(workers), ...builtIn.filter(([name]) => !Object.hasOwn(workers, name))]);
}

function entryNamed(settings: Settings, name: string, others: readonly string[] = []): WorkerEntry {
  const entries = workerEntries(settings);
  const entry = entries.get(name);
  if (entry) return entry;
  const known = [...new Set([...others, ...entries.keys()])].join(", ");
  throw new DeputeError("invalid_input", `There is no worker ${JSON.stringify(name)}. Known: ${known}.`);
}

/** The worker that an `acp_command` means: the one of that name, or one that runs that program. */
export function workerRunning(settings: Settings, command: string, args: readonly string[] = []): string {
  const { workers } = settings.config;
  if (Object.hasOwn(workers, command)) return command;
  const programs = Object.entries(workers).flatMap(([name, entry]) =>
    "command" in entry && [entry.command, basename(entry.command)].includes(command) ? { name, ...entry } : [],
  );
  const chosen = programs.find((program) => program.args.join("\0") === args.join("\0")) ?? programs[0];
  if (chosen) return chosen.name;
  if (Object.hasOwn(PRESETS, command)) return command;
  const known = [...workerEntries(settings).keys()].join(", ");
  throw new DeputeError(
    "invalid_input",
    `acp_command cannot start ${JSON.stringify(command)}. It selects a worker: ${known}.`,
  );
}

export function isInstalled({ env }: Settings, command: string): boolean {
  const folders = command.includes("/") ? ["."] : (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.some((folder) => existsSync(resolve(folder, command)));
}

/** Where the bridge worker of this name sends its work. */
export function bridgeNamed(settings: Settings, name: string): BridgeAddress {
  const entry = entryNamed(settings, name);
  if (entry.type === "bridge") return bridgeAddress(settings.env, "url" in entry ? entry : undefined);
  throw new DeputeError("invalid_config", `The worker ${name} has the type ${entry.type}. Name a bridge.`);
}

function bridgeWorker(settings: Settings, name: string, mask: Mask): Worker {
  const options = { address: bridgeNamed(settings, name), checks: settings.config.verify.checks, mask };
  return onDemand("bridge", async () => (await import("../workers/bridge/worker.ts")).createBridgeWorker(options));
}

/** Most runs use no outside worker, so none is loaded before its first task. */
function onDemand(kind: WorkerKind | undefined, create: () => Promise<Worker>): Worker {
  let loading: Promise<Worker> | undefined;
  function load() {
    loading ??= create().catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
  }
  return {
    kind,
    run: async (task) => (await load()).run(task),
    verify: async (task, signal) => (await load()).verify?.(task, signal),
    release: async (task) => (await loading)?.release?.(task),
  };
}

function programWorker(type: "acp" | "command", prepare: () => Program, mask: Mask, resumeArgs?: readonly string[]) {
  return onDemand(type, async () =>
    type === "acp"
      ? (await import("../workers/acp/worker.ts")).createAcpWorker({ program: prepare(), mask })
      : (await import("../workers/command/worker.ts")).createCommandWorker({ program: prepare(), mask, resumeArgs }),
  );
}

function presetWorker(settings: Settings, name: string, preset: Preset, mask: Mask): Worker {
  const { home, env } = settings;
  if (!isInstalled(settings, name)) {
    const next = `Install it, or give its path as workers.${name}.command in config.yaml.`;
    throw new DeputeError(
      "invalid_config",
      `The worker ${name} needs the program ${name}, which is not on PATH. ${next}`,
    );
  }
  return {
    ...programWorker(preset.type, () => furnishPreset(name, preset, home, env), mask, preset.resumeArgs),
    readable: preset.installedIn ? [resolveLinks(join(userHome(env), preset.installedIn))] : [],
  };
}

function grantedPath(path: string): string {
  if (!existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
  return resolveLinks(resolve(path));
}

function gatewayWorker({ env }: Settings, name: string, entry: Extract<Configured, { type: "gateway" }>, mask: Mask) {
  const { url, model, api_key_env } = entry;
  const apiKey = api_key_env && env[api_key_env];
  if (api_key_env && !apiKey) {
    throw new DeputeError(
      "invalid_config",
      `The worker ${name} has no key. Set ${api_key_env}, here or in the home's .env.`,
    );
  }
  return onDemand("gateway", async () =>
    (await import("../workers/gateway/worker.ts")).createGatewayWorker({ name, url, apiKey, model, env, mask }),
  );
}

function workerFor(settings: Settings, name: string, entry: WorkerEntry, mask: Mask): Worker {
  if (entry.type === "bridge") return bridgeWorker(settings, name, mask);
  if (entry.type === "gateway") return gatewayWorker(settings, name, entry, mask);
  if (!("command" in entry)) return presetWorker(settings, name, entry, mask);
  const { type, command, args, env, writable, resume_args } = entry;
  return programWorker(
    type,
    () => ({ name, command, args, env, writable: writable.map(grantedPath) }),
    mask,
    resume_args,
  );
}

/** Returns the function that gives an outside worker by name. It throws for one that is unknown or cannot run here. */
export function workerShelf(
  settings: Settings,
  mask: Mask,
  defined: readonly WorkerDefinition[] = [],
): (name: string) => Worker {
  const shelf = new Map<string, Worker>();
  for (const definition of defined) {
    if (shelf.has(definition.name)) {
      throw new DeputeError("invalid_input", `Two workers are named ${definition.name}. Rename one.`);
    }
    const create = async () => (await import("../workers/in-process.ts")).createDefinedWorker(definition, mask);
    shelf.set(definition.name, onDemand(undefined, create));
  }
  return (name) => {
    const worker = shelf.get(name) ?? workerFor(settings, name, entryNamed(settings, name, [...shelf.keys()]), mask);
    shelf.set(name, worker);
    return worker;
  };
}
