import { resolve } from "node:path";
import { plain } from "../../core/text.ts";
import { type Context, usageError } from "../command.ts";
import { type Globals, sandboxOf, settingsOf } from "../globals.ts";
import { note } from "../output.ts";
import { trapSignals } from "../signals.ts";

export async function vaultFolder(given: string | undefined, options: Globals): Promise<string> {
  const dir = given ?? (await settingsOf(options)).config.vault.path;
  if (!dir) throw usageError("Name the vault's folder, or set vault.path in config.yaml.");
  return resolve(dir);
}

/** Works a vault until it is done or a signal comes. Resolves with the exit code. */
export async function workVault(
  given: string | undefined,
  options: Globals & { readonly watch?: boolean },
  context: Context,
): Promise<number> {
  const sandbox = sandboxOf(options);
  const stop = new AbortController();
  let stopped: number | undefined;
  void trapSignals().then(({ exitCode }) => {
    stopped = exitCode;
    stop.abort();
  });
  const { runVault } = await import("../../doors/vault/run.ts");
  const [dir, depute] = [await vaultFolder(given, options), await context.open()];
  const log = (_: string, message: string) => note(plain(depute.mask(message)));
  const worked = await runVault({ dir, depute, sandbox, closing: stop.signal, log }, options);
  const passed = worked.filter(({ state }) => state === "passed").length;
  await context.show(worked, () => (worked.length > 0 ? `${passed} of ${worked.length} passed.` : "Nothing to do."));
  return options.watch ? 0 : (stopped ?? Number(passed < worked.length));
}
