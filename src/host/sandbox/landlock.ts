import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import type { Policy, Workspace } from "../../core/workspace.ts";
import { accessTo, isWithin, type Rule } from "../policy.ts";
import { type Fence, findFence, type Means, type Step } from "./fence.ts";
import { findProgram, type Launcher, liveRules, succeeds } from "./launcher.ts";
import { sealSteps } from "./seal.ts";
import { abstractBus, isOpenSocket, usualSockets } from "./sockets.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"].map((x) => `/dev/${x}`);

const DROP_CAPABILITIES = ["--bounding-set=-all", "--inh-caps=-all"];

export async function landlock(means?: readonly Means[]): Promise<Launcher | undefined> {
  const { launcherPath, grantArgs } = await import("@deepseek-ai/node-addon-landlock-run");
  const program = launcherPath();
  const [works, fence] = await Promise.all([succeeds(program, ["--probe"]), findFence(means)]);
  if (!works) return undefined;

  // Root's capabilities let it read the runner's environment in /proc. It gives up either them or /proc.
  const root = process.getuid?.() === 0;
  const setpriv = root ? findProgram("setpriv") : undefined;
  const drop =
    setpriv && (await succeeds(setpriv, [...DROP_CAPABILITIES, "/bin/sh", "-c", ":"]))
      ? [setpriv, ...DROP_CAPABILITIES]
      : [];
  const withheld = root && drop.length === 0 ? ["/dev", "/proc"] : ["/dev"];

  function requireShut(sockets: readonly string[], passedThrough: readonly string[]): void {
    const open = fence ? undefined : (sockets.find(isOpenSocket) ?? abstractBus(passedThrough));
    if (!open) return;
    throw new DeputeError(
      "no_sandbox",
      `Commands could leave the sandbox through ${open}, which Landlock alone cannot shut. ` +
        "Install bubblewrap or perl, or pass --no-sandbox to run commands with all your own rights.",
    );
  }

  return {
    name: "landlock",
    keepsReadOnly: fence?.means === "mounts",
    requireShut,
    prefix(workspace) {
      const { policy, env } = workspace;
      const rules = liveRules(policy);
      requireShut([...usualSockets(env), ...hiddenIn(rules)], Object.keys(env));
      const fenced = fence?.prefix([...stepsOf(fence, workspace, rules), ...sealSteps(policy)]) ?? [];
      // No file right governs a socket, so closing the folders above one would gain nothing.
      const covered = fence?.means === "mounts" ? coverable(rules) : [];
      const hidden = hiddenIn(rules).filter((path) => !covered.includes(path) && !isOpenSocket(path));
      return [...fenced, ...drop, program, ...grantArgs(grantsOf(policy, rules, [...withheld, ...hidden])), "--"];
    },
  };
}

const hiddenIn = (rules: readonly Rule[]) => rules.filter(({ access }) => access === "none").map(({ path }) => path);

function stepsOf({ means }: Fence, { policy, env }: Workspace, rules: readonly Rule[]): Step[] {
  const steps: Step[] = abstractBus(Object.keys(env)) ? ["abstract"] : [];
  if (means === "mounts") return [...steps, means, ...mountsOf(policy, rules)];
  const hidden = hiddenIn(rules);
  // The other means cost ordinary work something, so they wait until there is a socket to shut.
  if (![...usualSockets(env), ...hidden].some(isOpenSocket)) return steps;
  if (means === "filter") return [...steps, means];
  const open = rules.filter(({ access }) => access !== "none").map(({ path }) => path);
  const reached = new Set(["/", ...open].flatMap((path) => around(hidden, path)));
  return [...steps, means, ...Array.from(reached, (path): Step => `reach=${path}`)];
}

/** The hidden paths that a mount can cover. One with a hole in it is left to Landlock. */
const coverable = (rules: readonly Rule[]): string[] =>
  hiddenIn(rules).filter((folder) => rules.every(({ path, access }) => access === "none" || !isWithin(folder, path)));

function mountsOf(policy: Policy, rules: readonly Rule[]): Step[] {
  const whole = coverable(rules);
  const steps = rules.flatMap(({ path, access }): Step[] => {
    if (access === "write") return [`write=${path}`];
    if (whole.some((folder) => folder !== path && isWithin(folder, path))) return [];
    if (whole.includes(path)) return [`hide=${path}`];
    return accessTo(policy, dirname(path)) === "write" ? [`read=${path}`] : [];
  });
  return existsSync("/dev/shm") ? ["write=/dev/shm", ...steps] : steps;
}

function grantsOf(policy: Policy, rules: readonly Rule[], hidden: readonly string[]) {
  const writable = rules.filter(({ access }) => access === "write").flatMap(({ path }) => around(hidden, path));
  const holes = rules.filter(
    ({ path, access }) => access === "read" && hidden.some((secret) => isWithin(secret, path)),
  );
  return {
    readOnly: ["/", ...holes.map(({ path }) => path)].flatMap((path) => around(hidden, path)),
    readWrite: [...writable.filter((path) => accessTo(policy, path) === "write"), ...DEVICES.filter(existsSync)],
  };
}

/** Landlock can only grant, so a folder that holds something hidden is granted entry by entry, around it. */
function around(hidden: readonly string[], path: string): string[] {
  if (hidden.includes(path)) return [];
  if (!hidden.some((secret) => isWithin(path, secret))) return [path];
  return entriesOf(path).flatMap((entry) => around(hidden, entry));
}

/** Without links: granting one would grant its target. */
function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isDirectory() || entry.isFile() || entry.isSocket())
      .map((entry) => join(folder, entry.name));
  } catch {
    return [];
  }
}
