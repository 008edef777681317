import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { DeputeError, messageOf } from "../core/errors.ts";
import type { Workspace } from "../core/workspace.ts";
import { runSandboxed } from "./command.ts";
import { type FileEdits, stageEdits } from "./copy-edits.ts";
import { copyTree, relocate } from "./copy-tree.ts";
import { isAlive, processIdentity } from "./identity.ts";
import { accessTo, isWithin } from "./policy.ts";
import { canOverlay, launcherName, type Mount } from "./sandbox/index.ts";
import { isRepositoryPath, SYSTEM_PATH } from "./sandbox/launcher.ts";
import { ownFolders, tempFolder } from "./workspace.ts";

type Ran = Awaited<ReturnType<typeof runSandboxed>>;

/** A disposable copy of a workspace. What one command leaves in it, the next one sees. */
export interface Copy {
  /** For reading and writing the copy's files from outside, under the original's policy. */
  readonly workspace: Workspace;
  /** Paths in the command and in its output are the original's. */
  run(command: string, timeoutMs: number): Promise<Ran>;
}

/** `overlay` forgets each command's writes; `linked` cannot write to installed packages; `full` has no such limits. */
type Kind = "overlay" | "linked" | "full";

/** Waits for its input to close, which our death does too. The retries outlast a command that is still being ended. */
const JANITOR = `read -r _
for _ in 1 2 3 4 5; do rm -rf -- "$@" && exit; chmod -R u+rwX -- "$@"; sleep 1; done`;

/** What a command says when a quick copy got in its way. */
const HINDERED =
  /EXDEV|cross-device|ENOSPC|No space left|EACCES|Permission denied|EROFS|Read-only file|symlink|symbolic link/i;

/** Copies that a power cut left, when no janitor could act. */
function abandonedIn(copies: string): string[] {
  const isAbandoned = (holder: string) => {
    try {
      return isAlive(readFileSync(join(holder, "owner"), "utf8") || processIdentity()) === false;
    } catch {
      return false;
    }
  };
  return readdirSync(copies)
    .map((name) => join(copies, name))
    .filter(isAbandoned);
}

/** A copy of more entries than this is removed while the work goes on. */
const QUICK_TO_REMOVE = 1000;

/** The last janitor that nobody waited for. */
let unattended: ChildProcess | undefined;

async function finished(janitor: ChildProcess | undefined): Promise<void> {
  if (!janitor || janitor.exitCode !== null || janitor.signalCode !== null) return;
  janitor.ref();
  await once(janitor, "exit");
}

/** Waiting for the one before keeps large copies from piling up on a slow disk. */
function leaveToFinish(janitor: ChildProcess): Promise<void> {
  const previous = unattended;
  unattended = janitor;
  janitor.unref();
  return finished(previous);
}

interface Holder {
  readonly path: string;
  entries: number;
}

/** Lends a fresh folder, out of every agent's reach, that is removed even if this process is killed. */
async function withHolder<T>({ scratch }: Workspace, use: (holder: Holder) => Promise<T>): Promise<T> {
  const copies = join(dirname(scratch), "copies");
  mkdirSync(copies, { recursive: true, mode: 0o700 });
  const holder = { path: mkdtempSync(`${copies}/`), entries: 0 };
  const janitor = spawn("/bin/sh", ["-c", JANITOR, "depute-janitor", holder.path, ...abandonedIn(copies)], {
    cwd: "/",
    env: { PATH: SYSTEM_PATH },
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  await once(janitor, "spawn");
  try {
    writeFileSync(join(holder.path, "owner"), processIdentity());
    return await use(holder);
  } finally {
    janitor.stdin.destroy();
    await (holder.entries > QUICK_TO_REMOVE ? leaveToFinish(janitor) : finished(janitor));
  }
}

/** A package of a monorepo needs the rest of its repository. A repository of the whole home does not count. */
function repositoryRoot({ cwd, env, policy }: Workspace): string {
  const isOpen = (folder: string) => !isWithin(folder, env.HOME ?? homedir()) && !policy.hidden.includes(folder);
  for (let folder = cwd; isOpen(folder); folder = dirname(folder)) if (existsSync(join(folder, ".git"))) return folder;
  return cwd;
}

/** The same policy, with a scratch folder of its own, so that temporary files do not carry over either. */
function withScratch(workspace: Workspace, scratch: string): Workspace {
  const { policy, env } = workspace;
  const temp = tempFolder({ scratch });
  const kept = policy.writable.filter((path) => !ownFolders(workspace).includes(path));
  return {
    ...workspace,
    scratch,
    records: join(dirname(scratch), "records"),
    env: { ...env, TMPDIR: temp },
    policy: { ...policy, writable: [...kept, scratch, temp] },
  };
}

async function makeCopy(original: Workspace, holder: Holder, kind: Kind, signal: AbortSignal): Promise<Copy> {
  const own = withScratch(original, join(holder.path, "s"));
  const { cwd, policy, scratch: mirror } = own;
  const runner = (workspace: Workspace, mount: Mount) => (command: string, timeoutMs: number) =>
    runSandboxed({ workspace, command, timeoutMs, signal, mount });
  if (kind === "overlay") {
    // The overlay is a file system of its own, and the repository may start above it.
    const workspace = { ...own, env: { ...own.env, GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" } };
    return { workspace, run: runner(workspace, { overlay: true }) };
  }

  const inPlace = policy.sandbox && (await launcherName(own.env)) === "bubblewrap";
  const root = inPlace ? cwd : repositoryRoot(original);
  const guarded = { ...original.policy, sandbox: true };
  const leaveOut = (path: string) => accessTo(guarded, path) === "none" || isWithin(dirname(holder.path), path);
  // Apart from the temporary folder, which a workspace under /tmp would otherwise land in.
  const files = join(mirror, "fs");
  try {
    const linkPackages = kind === "linked" && !inPlace;
    holder.entries = await copyTree({ root, mirror: files, inPlace, linkPackages, leaveOut, signal });
  } catch (cause) {
    signal.throwIfAborted();
    throw new DeputeError("host_failed", `Could not copy ${root} to check it: ${messageOf(cause)}`, { cause });
  }

  const intoCopy = (text: string) => relocate(text, root, files + root);
  const variables = Object.entries(own.env).map(([name, value]) => [name, name === "TMPDIR" ? value : intoCopy(value)]);
  const workspace: Workspace = {
    ...own,
    cwd: files + cwd,
    // An editable install from outside the project would leave bytecode in the original.
    env: { ...Object.fromEntries(variables), PYTHONDONTWRITEBYTECODE: "1" },
    policy: {
      ...policy,
      writable: policy.writable.filter(
        (path) => isWithin(holder.path, path) || !(isWithin(root, path) || isRepositoryPath(path)),
      ),
    },
  };
  if (inPlace) return { workspace, run: runner(own, { copy: workspace.cwd }) };
  return {
    workspace,
    async run(command, timeoutMs) {
      const ran = await runner(workspace, { copy: workspace.cwd })(intoCopy(command), timeoutMs);
      return { ...ran, output: ran.output.replaceAll(`${files}/`, "/") };
    },
  };
}

const withKind = <T>(workspace: Workspace, kind: Kind, signal: AbortSignal, use: (copy: Copy) => Promise<T>) =>
  withHolder(workspace, async (holder) => use(await makeCopy(workspace, holder, kind, signal)));

/** Lends a full copy, for work of several steps. */
export const withCopy = <T>(workspace: Workspace, signal: AbortSignal, use: (copy: Copy) => Promise<T>): Promise<T> =>
  withKind(workspace, "full", signal, use);

async function quickestKind({ cwd, env, policy }: Workspace): Promise<Kind> {
  if (!policy.sandbox) return "full";
  if ((await launcherName(env)) !== "bubblewrap") return "linked";
  return (await canOverlay(env, cwd)) ? "overlay" : "full";
}

/** Runs one command on the quickest copy that serves, after making any `edits` there, and leaves no trace of it. */
export async function runInCopy(
  workspace: Workspace,
  command: string,
  timeoutMs: number,
  signal: AbortSignal,
  edits?: FileEdits,
): Promise<Ran> {
  const prelude = (copy: Copy) => (edits?.size ? `${stageEdits(copy.workspace, edits)} || exit; ` : "");
  const runOn = (kind: Kind) =>
    withKind(workspace, kind, signal, (copy) => copy.run(prelude(copy) + command, timeoutMs));
  const kind = await quickestKind(workspace);
  const ran = await runOn(kind);
  return kind !== "full" && ran.exitCode !== 0 && !ran.timedOut && HINDERED.test(ran.output) ? runOn("full") : ran;
}
