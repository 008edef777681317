import { existsSync, mkdirSync, mkdtempSync, readFileSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { DeputeError } from "../core/errors.ts";
import { remembered, rememberedThisTurn } from "../core/remembered.ts";
import { expandTilde } from "../core/tilde.ts";
import type { Grants, Policy, Workspace } from "../core/workspace.ts";
import { allowListed, cacheVariables, type Env, pick, UNATTENDED } from "./environment.ts";
import { resolveLinks } from "./paths.ts";
import { accessTo, isWithin } from "./policy.ts";
import { repositoryPaths } from "./repository.ts";
import { namedSockets, SERVICE_PATHS } from "./sandbox/sockets.ts";

const USER_SECRETS = `.depute .hermes .ssh .aws .azure .gnupg .kube .docker .netrc .git-credentials .pypirc .pgpass
  .vault-token .password-store .claude .claude.json .claude.json.backup .codex .bash_history .zsh_history .mozilla
  .cargo/credentials.toml .gem/credentials .terraform.d .config/gh .config/gcloud .config/git/credentials .config/op
  .config/google-chrome .config/chromium .local/share/keyrings .cache/huggingface/token
  Library/Keychains Library/Cookies`.split(/\s+/);

/** Other browsers' profiles. Like those above, they hold logins, the dashboard's among them. */
const BROWSERS = [
  ...["BraveSoftware", "microsoft-edge", "mozilla", "opera", "vivaldi"].map((name) => `.config/${name}`),
  ...["brave", "chromium", "firefox"].map((name) => `snap/${name}`),
  ...["com.brave.Browser", "com.google.Chrome", "org.chromium.Chromium", "org.mozilla.firefox"].map(
    (id) => `.var/app/${id}`,
  ),
  ...["Arc", "BraveSoftware", "Chromium", "Firefox", "Google/Chrome", "Microsoft Edge"].map(
    (name) => `Library/Application Support/${name}`,
  ),
  "Library/Containers/com.apple.Safari",
];

/** Hidden only if they hold a login, since they also say where packages come from. */
const REGISTRY_SETTINGS = [".npmrc", ".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf", ".m2/settings.xml"];
const LOGIN = /(_auth|_authToken|_password|npmAuth\w+)\s*[=:]\s*["']?[^\s"'$]|<password>|:\/\/[^/\s]*@/;

export interface GrantRequest {
  readonly cwd: string;
  /** The profile's home. */
  readonly home: string;
  /** The submitter's environment. */
  readonly env: Env;
  readonly sandbox?: boolean | undefined;
  readonly network?: boolean | undefined;
  /** Relative paths start at `cwd`, and `~` is the user's home. */
  readonly writable?: readonly string[] | undefined;
  readonly hidden?: readonly string[] | undefined;
  readonly envPassthrough?: readonly string[] | undefined;
  /** Whether the task is to have a worktree, which a fresh folder cannot give. */
  readonly worktree?: boolean | undefined;
}

/** A relative path starts at `base`, and `~` is the user's home. */
export function realPathOf(env: Env, base: string, path: string): string {
  return resolveLinks(resolve(base, expandTilde(path, userHome(env))));
}

export function grantsFor(request: GrantRequest): { grants: Grants; notice?: string } {
  const { env, sandbox = true, network = true, writable = [], hidden = [], envPassthrough = [] } = request;
  const user = userHome(env);
  const locate = (base: string, path: string) => realPathOf(env, base, path);
  const asked = locate(".", request.cwd);
  if (!existsSync(asked) || !statSync(asked).isDirectory()) {
    throw new DeputeError("invalid_input", `${request.cwd} is not a folder. Give the folder to work in with --cwd.`);
  }
  const granted = writable.map((path) => locate(asked, path));
  const missing = granted.find((path) => !existsSync(path));
  if (missing) {
    throw new DeputeError(
      "invalid_input",
      `The writable path ${missing} does not exist. Create it, or drop the grant.`,
    );
  }
  const home = realHome(request.home);
  const tooWide = isWithin(asked, user) || asked === home;
  if (tooWide && request.worktree) {
    throw new DeputeError(
      "invalid_input",
      `${asked} holds your own files and keys, so it can have no worktree. Start in a project's repository, or name one with --cwd.`,
    );
  }
  const grants: Grants = {
    cwd: tooWide ? freshFolder(home) : asked,
    sandbox,
    network,
    writable: granted,
    hidden: hidden.map((path) => locate(asked, path)),
    env: allowListed(env),
    envPassthrough,
  };
  if (!tooWide) return { grants };
  const notice = `${asked} holds your own files and keys, so the task works in ${grants.cwd}. Name a project with --cwd.`;
  return { grants, notice };
}

export interface WorkspaceRequest {
  /** The profile's home. */
  readonly home: string;
  /** Every depute home to hide. */
  readonly homes: readonly string[];
  readonly sessionId: string;
  readonly grants: Grants;
  /** The runner's environment. */
  readonly env: Env;
  readonly notify?: Workspace["notify"];
}

/** Creates nothing, and works out the policy and the environment only for an agent that uses them. */
export function openWorkspace(request: WorkspaceRequest): Workspace {
  const { homes, sessionId, grants, env: runnerEnv, notify = () => {} } = request;
  const home = realHome(request.home);
  const scratch = `${home}/scratch/${sessionId}`;
  const cache = `${home}/package-cache`;
  let policy: Policy | undefined;
  let env: Workspace["env"] | undefined;

  function buildPolicy(): Policy {
    const user = userHome(grants.env);
    const git = existsSync(grants.cwd) ? repositoryPaths(grants.cwd, user) : { writable: [], readOnly: [] };
    const sockets = namedSockets(runnerEnv, grants.envPassthrough);
    const base: Policy = {
      sandbox: grants.sandbox,
      network: grants.network,
      writable: [grants.cwd, ...ownFolders({ scratch }), cache, ...git.writable, ...grants.writable],
      readOnly: git.readOnly,
      hidden: [home, ...[...homes, ...sockets].map(realHome), ...secretsOf(user), ...loginsOf(user), ...grants.hidden],
    };
    // A worktree is there to keep its task out of the checkout, which the file tools can do with no sandbox.
    if (!grants.sandbox) {
      return { ...base, readOnly: isWithin(`${home}/worktrees`, grants.cwd) ? (grants.readable ?? []) : [] };
    }
    // Leave to read takes away no leave to write, and opens nothing that is hidden by name.
    const readable = [`${home}/transcripts/${sessionId}`, `${home}/worktrees`, ...(grants.readable ?? [])].filter(
      (path) => accessTo(base, path) !== "write" && !base.hidden.includes(path),
    );
    return { ...base, readOnly: [...base.readOnly, ...readable] };
  }

  return {
    cwd: grants.cwd,
    scratch,
    notify,
    records: `${home}/records/${sessionId}`,
    get snapshots() {
      return snapshotsFolder(home, grants.cwd);
    },
    get policy() {
      if (policy) return policy;
      const built = buildPolicy();
      // A worktree that is yet to be made does not show which repository it commits to.
      if (existsSync(grants.cwd)) policy = built;
      return built;
    },
    get env() {
      env ??= {
        ...UNATTENDED,
        ...grants.env,
        ...(grants.sandbox && { ...cacheVariables(cache), TMPDIR: tempFolder({ scratch }) }),
        ...pick(runnerEnv, ["DEPUTE_SANDBOX", ...grants.envPassthrough]),
      };
      return env;
    },
  };
}

export const snapshotsFolder = (home: string, cwd: string): string =>
  `${home}/snapshots/${basename(cwd).slice(0, 40)}-${fnv1a(cwd)}`;

/** Named by the random end of the session's id alone: programs put sockets here, whose paths end at 107 bytes. */
export const tempFolder = ({ scratch }: Pick<Workspace, "scratch">): string =>
  `${dirname(scratch)}/${basename(scratch).slice(-12)}.tmp`;

/** The folders that are this agent's alone, and no part of its work. */
export const ownFolders = ({ scratch }: Pick<Workspace, "scratch">): string[] => [scratch, tempFolder({ scratch })];

/** Makes the folders that a command expects. */
export function prepareScratch(workspace: Workspace): void {
  const cache = workspace.policy.writable.filter((path) => path.endsWith("/package-cache"));
  for (const folder of [...ownFolders(workspace), ...cache]) mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Removes temporary files. Long output and the shell's state stay, since the session can go on. */
export async function discardScratch(workspace: Workspace): Promise<void> {
  const temp = tempFolder(workspace);
  // A folder that a command left read-only is no reason to fail its task.
  if (existsSync(temp)) await rm(temp, { recursive: true, force: true }).catch(() => {});
}

const realHome = remembered((home) => resolveLinks(resolve(home)));

export const userHome = (env: Env) => realHome(env.HOME || homedir());

const secretsOf = remembered((user) =>
  [...[...USER_SECRETS, ...BROWSERS].map((name) => join(user, name)), ...SERVICE_PATHS].map(resolveLinks),
);

/** The user may log in while a runner lives. */
const loginsOf = rememberedThisTurn((user) =>
  REGISTRY_SETTINGS.map((name) => join(user, name))
    .filter(holdsLogin)
    .map(resolveLinks),
);

function holdsLogin(file: string): boolean {
  try {
    return existsSync(file) && LOGIN.test(readFileSync(file, "utf8"));
  } catch {
    return true;
  }
}

function freshFolder(home: string): string {
  mkdirSync(`${home}/workspaces`, { recursive: true, mode: 0o700 });
  return mkdtempSync(`${home}/workspaces/task-`);
}

/** Spares loading node:crypto just to name a folder. */
export function fnv1a(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36);
}

/** Removes all that a session left in the home. */
export async function discardSession(workspace: Workspace): Promise<void> {
  const folders = [...ownFolders(workspace), workspace.records];
  await Promise.all(folders.map((folder) => rm(folder, { recursive: true, force: true }).catch(() => {})));
}
