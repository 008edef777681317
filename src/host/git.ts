import { delimiter, isAbsolute } from "node:path";
import { DeputeError } from "../core/errors.ts";
import { type Captured, capture } from "./capture.ts";
import { type Env, pick } from "./environment.ts";
import { isWithin } from "./policy.ts";

export interface GitOptions {
  readonly cwd: string;
  /** A repository that no worker can write to. It is used alone, without the user's configuration. */
  readonly privateDir?: string;
  readonly config?: Readonly<Record<string, string>>;
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: Buffer | string;
  /** Git is ended once it has printed this much, and the output is cut there. */
  readonly maxBytes?: number;
  readonly timeoutMs?: number;
}

const NO_PROGRAMS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.alternateRefsCommand": "true",
  "commit.gpgSign": "false",
  "tag.gpgSign": "false",
  "log.showSignature": "false",
  "merge.verifySignatures": "false",
  "gpg.program": "false",
  "gpg.x509.program": "false",
  "gpg.ssh.program": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "submodule.recurse": "false",
  "diff.submodule": "short",
  "status.submoduleSummary": "false",
};

/** Settings that would hide a change from depute, refuse to store a file, or alter text that it parses. */
const PLAIN_ANSWERS = {
  "color.ui": "false",
  "core.ignoreStat": "false",
  "core.safecrlf": "false",
  "diff.autoRefreshIndex": "true",
  "i18n.commitEncoding": "UTF-8",
  "i18n.logOutputEncoding": "UTF-8",
  "status.showUntrackedFiles": "normal",
};

export const FIXED_CONFIG = { ...NO_PROGRAMS, ...PLAIN_ANSWERS };

/** Where the user's configuration is. Git's other variables, such as the GIT_DIR that a hook is given, are dropped. */
const CONFIG_PLACES = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
export const configPlacesIn = (env: Env): Record<string, string> => pick(env, CONFIG_PLACES);

const SYSTEM_FOLDERS = ["/usr/local/bin", "/opt/homebrew/bin", "/opt/local/bin", "/usr/bin"];
/** A git too old to read settings from the environment would run hooks. It does not know this option either. */
const REFUSE_OLD_GIT = "--config-env=depute.locale=LC_ALL";

/** Looking into a submodule's files would run git under that submodule's configuration. */
const SKIP_SUBMODULES = "--ignore-submodules=dirty";
const PLAIN_DIFF = ["--no-ext-diff", "--no-textconv", SKIP_SUBMODULES];
const SAFE_FLAGS: Readonly<Record<string, readonly string[]>> = {
  diff: PLAIN_DIFF,
  "diff-files": PLAIN_DIFF,
  "diff-index": PLAIN_DIFF,
  log: PLAIN_DIFF,
  show: PLAIN_DIFF,
  status: [SKIP_SUBMODULES],
};

const NOT_FETCHED =
  "this partial clone lacks some of the commit's files, and depute fetches none. Check the commit out once, then try again.";

/** Runs git with no hook, filter, driver or transport, and returns its output. `args` begins with the subcommand. */
export async function git(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { code, cut, stdout, stderr } = await tryGit(args, options);
  if (code === 0 || cut) return stdout;
  const why = stderr.includes("from promisor remote") ? NOT_FETCHED : stderr.trim() || `exit ${code}`;
  throw new DeputeError("host_failed", `git ${args[0]} failed in ${options.cwd}: ${why}`);
}

/** Like `git`, for when a non-zero exit is an answer. */
export async function tryGit([command = "", ...args]: readonly string[], options: GitOptions): Promise<Captured> {
  const drivers = options.privateDir || REFS_ONLY.includes(command) ? {} : await disabledDrivers(options);
  const config = { ...options.config, ...FIXED_CONFIG, ...drivers };
  return run([command, ...(SAFE_FLAGS[command] ?? []), ...args], { ...options, config });
}

/** The output as text, without its last newline. `undefined` if git says no. */
export async function askGit(args: readonly string[], options: GitOptions): Promise<string | undefined> {
  const { code, stdout } = await tryGit(args, options);
  return code === 0 ? stdout.toString().replace(/\n$/, "") : undefined;
}

/** These read no file's content, so no driver can run. */
const REFS_ONLY = ["rev-parse", "merge-base", "rev-list", "for-each-ref", "check-ref-format", "config", "var"];

/** Drivers have names of their author's choosing, so each has to be found before it can be switched off. */
async function disabledDrivers({ cwd, env }: GitOptions): Promise<Record<string, string>> {
  const pattern = "^(filter|diff|merge|hook)\\..*\\.(clean|smudge|process|required|textconv|command|driver|event)$";
  const { stdout } = await run(["config", "-z", "--name-only", "--get-regexp", pattern], { cwd, env });
  const keys = stdout.toString().split("\0").slice(0, -1);
  if (keys.some((key) => key.includes("\uFFFD"))) {
    throw new DeputeError("host_failed", `The git config of ${cwd} has a driver whose name is not UTF-8. Remove it.`);
  }
  return Object.fromEntries(keys.map((key) => [key, key.endsWith(".driver") ? "false" : ""]));
}

async function run(args: string[], options: GitOptions) {
  // Without a limit, a FIFO in place of an ignore file would hold git for ever.
  const { cwd, privateDir, config = {}, env, input, maxBytes, timeoutMs: timeout = 300_000 } = options;
  const settings = Object.entries(config);
  const environment: NodeJS.ProcessEnv = {
    PATH: trustedPath(cwd),
    ...(!env?.HOME && configPlacesIn(process.env)),
    // Under sudo, git trusts the repositories of the user who called it.
    ...pick(process.env, ["SUDO_UID"]),
    LC_ALL: "C",
    GIT_ALLOW_PROTOCOL: "none",
    GIT_EDITOR: "true",
    GIT_SEQUENCE_EDITOR: "true",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: String(settings.length),
    ...(privateDir && { GIT_DIR: privateDir, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }),
    ...env,
  };
  for (const [i, [key, value]] of settings.entries()) {
    environment[`GIT_CONFIG_KEY_${i}`] = key;
    environment[`GIT_CONFIG_VALUE_${i}`] = value;
  }
  const refuse = (cause: unknown): never => {
    const message = `Could not run git in ${cwd}. Check that the folder exists and that git 2.32 or later is installed.`;
    throw new DeputeError("host_failed", message, { cause });
  };
  const limits = { cwd, env: environment, input, maxBytes, timeout };
  const ran = await capture("git", [REFUSE_OLD_GIT, ...args], limits).catch(refuse);
  return ran.stderr.startsWith(`unknown option: ${REFUSE_OLD_GIT}`) ? refuse(ran.stderr) : ran;
}

/** Leaves out the folders where a worker could have put a `git` of its own. */
function trustedPath(cwd: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const trusted = folders.filter((dir) => isAbsolute(dir) && !isWithin(cwd, dir) && !dir.includes("/node_modules/"));
  // In the user's order: a repository made by the git that they installed may be too new for the system's.
  return [...trusted.filter((dir) => SYSTEM_FOLDERS.includes(dir)), "/usr/bin", ...trusted].join(delimiter);
}
