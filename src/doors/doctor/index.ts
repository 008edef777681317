import { loadSettings, profileHome, rootHomeOf, type Settings, type SettingsOptions } from "../../config/settings.ts";
import { messageOf } from "../../core/errors.ts";
import { createMask } from "../../core/secrets.ts";
import { launcherName, requireSandbox } from "../../host/sandbox/index.ts";
import type { Depute } from "../../library/api.ts";
import { openDepute } from "../../library/open.ts";
import { type CheckName, type Finding, type Hint, type Observation, ok, problem } from "./finding.ts";
import { checkModel } from "./model.ts";
import { checkScheduler } from "./scheduler.ts";
import { checkProfiles, checkServer } from "./server.ts";
import { checkVault } from "./vault.ts";
import { checkOrphans, checkStore, checkWorktrees } from "./work.ts";

export type { Finding, Level } from "./finding.ts";

type Check = () => Observation | Observation[] | Promise<Observation | Observation[]>;

/** depute's errors name the cause, and then the next step. */
function problemOf(error: unknown): Observation {
  const text = messageOf(error);
  const [, cause, fix] = /^(.*?[.?])\s+([A-Z].*)$/s.exec(text) ?? [];
  return problem(cause ?? text, fix ?? "Correct that, and run doctor again.");
}

/** One check that throws hides no other. */
async function run(check: CheckName, observe: Check): Promise<Finding[]> {
  const found = await Promise.resolve().then(observe).catch(problemOf);
  return [found].flat().map((observation) => ({ check, ...observation }));
}

const skipped = (why: string): Observation => ({ level: "skipped", message: `Not checked: ${why}.`, fix: null });

async function checkSandbox({ config, env }: Settings): Promise<Observation> {
  const { network, env_passthrough } = config.terminal;
  await requireSandbox({ sandbox: true, network, envPassthrough: env_passthrough }, env);
  return ok(`Commands run under ${await launcherName(env)}.`);
}

function checkModels(settings: Settings): Promise<Observation[]> {
  const { models, delegation } = settings.config;
  const childrenHaveOwn = delegation.model || delegation.provider || delegation.base_url;
  const names = [undefined, ...Object.keys(models), ...(childrenHaveOwn ? ["delegation"] : [])];
  return Promise.all(names.map((name) => checkModel(settings, name).catch(problemOf)));
}

/** Looks a profile over, and mends nothing. */
export async function diagnose(options: Pick<SettingsOptions, "env" | "profile">, hint: Hint): Promise<Finding[]> {
  const { profile = "default" } = options;
  // Found without the settings, which may be what is broken.
  const rootHome = rootHomeOf(options);
  const home = profileHome(rootHome, profile);
  let settings: Settings | undefined;
  const config = await run("config", async () => {
    settings = await loadSettings(options);
    return ok(`The settings in ${home} are valid.`);
  });
  const store = await run("store", () => checkStore(home, settings?.config.store.url));

  const withSettings = (check: (settings: Settings) => ReturnType<Check>) => () =>
    settings ? check(settings) : skipped("the settings cannot be read");
  let opened: Promise<Depute> | undefined;
  const withLibrary = (check: (depute: Depute, hint: Hint) => ReturnType<Check>) =>
    withSettings(async () => {
      if (store.some(({ level }) => level === "problem")) return skipped("the journal cannot be read");
      opened ??= openDepute(options);
      return check(await opened, hint);
    });

  const findings = await Promise.all([
    config,
    run("model", withSettings(checkModels)),
    run("sandbox", withSettings(checkSandbox)),
    run(
      "server",
      withSettings((loaded) => checkServer(loaded, hint)),
    ),
    run("profiles", () => checkProfiles(rootHome)),
    store,
    run("orphans", withLibrary(checkOrphans)),
    run("worktrees", withLibrary(checkWorktrees)),
    run("scheduler", withLibrary(checkScheduler)),
    run(
      "vault",
      withSettings((loaded) => checkVault(loaded, hint)),
    ),
  ]);
  // A failure to open is already among the findings.
  await (await opened?.catch(() => undefined))?.close();
  const mask = createMask(settings?.secrets ?? []);
  return findings.flat().map((one) => ({ ...one, message: mask(one.message), fix: one.fix && mask(one.fix) }));
}
