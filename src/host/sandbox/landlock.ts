import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Policy } from "../../core/workspace.ts";
import { accessTo, isWithin } from "../policy.ts";
import { findProgram, type Launcher, liveRules, succeeds } from "./launcher.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"].map((x) => `/dev/${x}`);

const DROP_CAPABILITIES = ["--bounding-set=-all", "--inh-caps=-all"];

export async function landlock(): Promise<Launcher | undefined> {
  const { launcherPath, grantArgs } = await import("@deepseek-ai/node-addon-landlock-run");
  const program = launcherPath();
  if (!(await succeeds(program, ["--probe"]))) return undefined;

  // Root's capabilities let it read the runner's environment in /proc. It gives up either them or /proc.
  const root = process.getuid?.() === 0;
  const setpriv = root ? findProgram("setpriv") : undefined;
  const drop =
    setpriv && (await succeeds(setpriv, [...DROP_CAPABILITIES, "/bin/sh", "-c", ":"]))
      ? [setpriv, ...DROP_CAPABILITIES]
      : [];
  const withheld = root && drop.length === 0 ? ["/dev", "/proc"] : ["/dev"];

  return {
    name: "landlock",
    prefix: ({ policy }) => [...drop, program, ...grantArgs(grantsOf(policy, withheld)), "--"],
  };
}

/** Landlock can only grant, so a folder that holds something hidden is granted entry by entry, around it. */
function grantsOf(policy: Policy, withheld: readonly string[]) {
  const rules = liveRules(policy);
  const hidden = [...withheld, ...rules.filter(({ access }) => access === "none").map(({ path }) => path)];
  const around = (path: string): string[] => {
    if (hidden.includes(path)) return [];
    return hidden.some((secret) => isWithin(path, secret)) ? entriesOf(path).flatMap(around) : [path];
  };
  const writable = rules.filter(({ access }) => access === "write").flatMap(({ path }) => around(path));
  const holes = rules.filter(
    ({ path, access }) => access === "read" && hidden.some((secret) => isWithin(secret, path)),
  );
  return {
    readOnly: ["/", ...holes.map(({ path }) => path)].flatMap(around),
    readWrite: [...writable.filter((path) => accessTo(policy, path) === "write"), ...DEVICES.filter(existsSync)],
  };
}

/** Without links: granting one would grant its target. */
function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() || entry.isFile())
      .map((entry) => join(folder, entry.name));
  } catch {
    return [];
  }
}
