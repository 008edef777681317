import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../config/index.ts";
import { DeputeError } from "../core/errors.ts";
import type { NewTask, Store } from "../core/store.ts";
import { pick } from "../host/environment.ts";
import { packagePath } from "../host/package-root.ts";
import type { Runtime } from "./runtime.ts";

/** What shapes a run, in the environment: models, keys, proxies and the launcher. Not the way to the home. */
const RELEVANT = /^(?!DEPUTE_(HOME|PROFILE)$)(DEPUTE|OPENAI|OPENROUTER|ANTHROPIC|DELEGATION|OTEL)_|_PROXY$/i;

/** Equal for two processes only if either would run a task just as the other would. */
export function offerOf({ config, env, secrets }: Settings): string {
  const names = [...Object.keys(env).filter((name) => RELEVANT.test(name)), ...config.terminal.env_passthrough];
  const facts = [config, pick(env, names.sort()), [...secrets].sort()];
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex");
}

/** Gives a task to a live runner that is set up as this process is, or else to a new one. Resolves with its id. */
export async function handOver(
  { settings, isFromHomeAlone, runner, store, find }: Runtime,
  task: NewTask,
): Promise<string> {
  // In a cluster it is only queued, and whoever takes it uses their own settings.
  if (store.shared) return store.submit(task, { offer: "" });
  if (!isFromHomeAlone) {
    const message = "A detached runner cannot be given `config`, `tools` or `model`. Put the settings in config.yaml.";
    throw new DeputeError("invalid_input", message);
  }
  await runner.findOrphans();
  const id = await store.submit(task, { offer: offerOf(settings) });
  const { runnerId, phase } = await find(id);
  if (runnerId === null && phase !== "settled") await startDetachedRunner(settings, store, id);
  return id;
}

/** Starts a runner that outlives this process, and resolves once someone has the task. */
async function startDetachedRunner(settings: Settings, store: Store, taskId: string): Promise<void> {
  const { home, rootHome, profile, env } = settings;
  const cli = packagePath("dist", "cli.js");
  const logPath = join(home, "logs", "runner.log");
  mkdirSync(dirname(logPath), { recursive: true });
  const log = openSync(logPath, "a", 0o600);
  const args = [cli, ...(profile ? ["-p", profile] : []), "worker", "--until-idle", taskId];
  const child = spawn(process.execPath, args, {
    cwd: home,
    env: { ...env, DEPUTE_HOME: rootHome },
    detached: true,
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  let gone = false;
  for (const event of ["exit", "error"]) child.on(event, () => (gone = true));
  child.unref();

  for (; ; await sleep(10)) {
    const wasGone = gone;
    const row = await store.task(taskId);
    if (row?.runnerId || row?.phase === "settled") return;
    if (wasGone) {
      const next = `Read ${logPath}, then run \`depute resume ${taskId}\`.`;
      throw new DeputeError("host_failed", `Task ${taskId} is saved, but its runner did not start. ${next}`);
    }
  }
}
