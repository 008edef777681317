import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { quote } from "../../core/shell.ts";
import type { Workspace } from "../../core/workspace.ts";
import { runSandboxed } from "../command.ts";
import { pick } from "../environment.ts";
import { askGit, configPlacesIn, FIXED_CONFIG, type GitOptions, git } from "../git.ts";
import { launcherName } from "../sandbox/index.ts";
import { prepareScratch } from "../workspace.ts";
import { gitDirOf, refOf, type TreeRecord } from "./record.ts";

/** Names both folders, since an agent may have changed the `.git` file that leads from one to the other. */
export const inTree = (tree: TreeRecord, env?: GitOptions["env"]): GitOptions => ({
  cwd: tree.path,
  env: { GIT_DIR: gitDirOf(tree), GIT_WORK_TREE: tree.path, ...env },
});

export const inRepository = ({ repository }: TreeRecord): GitOptions => ({
  cwd: repository,
  env: { GIT_DIR: repository },
});

export const commitAt = (name: string, options: GitOptions): Promise<string | undefined> =>
  askGit(["rev-parse", "-q", "--verify", `${name}^{commit}`], options);

export const tipOf = async (tree: TreeRecord): Promise<string> =>
  (await commitAt(refOf(tree), inRepository(tree))) ?? tree.tip;

export const isAncestor = async (older: string, newer: string, options: GitOptions): Promise<boolean> =>
  older === newer || (await askGit(["merge-base", "--is-ancestor", older, newer], options)) !== undefined;

export const repositoryOf = (cwd: string): Promise<string | undefined> =>
  existsSync(cwd)
    ? askGit(["rev-parse", "--path-format=absolute", "--git-common-dir"], { cwd })
    : Promise.resolve(undefined);

export async function requireBranchName(branch: string, cwd: string): Promise<void> {
  const isValid = (await askGit(["check-ref-format", `refs/heads/${branch}`], { cwd })) !== undefined;
  if (isValid && !/^-|^(HEAD|@)$/.test(branch)) return;
  const message = `${JSON.stringify(branch)} is not a name that git allows for a branch. Choose another.`;
  throw new DeputeError("invalid_input", message);
}

export const patchBetween = (from: string, to: string, options: GitOptions, maxBytes: number): Promise<Buffer> =>
  git(["diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", from, to, "--"], {
    ...options,
    config: { "core.quotePath": "false" },
    maxBytes,
  });

/** The variables that commit as the user, or as depute where git does not know who the user is. */
export async function identityIn(tree: TreeRecord, workspace: Workspace): Promise<Record<string, string>> {
  const fallback = {
    GIT_AUTHOR_NAME: "depute",
    GIT_AUTHOR_EMAIL: "depute@localhost",
    GIT_COMMITTER_NAME: "depute",
    GIT_COMMITTER_EMAIL: "depute@localhost",
  };
  const given = { ...configPlacesIn(workspace.env), ...pick(workspace.env, Object.keys(fallback)) };
  const isKnown = await askGit(["var", "GIT_COMMITTER_IDENT"], inTree(tree, given));
  return isKnown ? given : { ...fallback, ...given };
}

/** The same rights, over the whole tree rather than the task's folder in it. */
export function atRoot(workspace: Workspace, root: string): Workspace {
  const { policy } = workspace;
  const readOnly = policy.readOnly.filter((path) => path !== root);
  return { ...workspace, cwd: root, policy: { ...policy, readOnly, writable: [root, ...policy.writable] } };
}

/** Whether a commit or a git tree has a .gitattributes with a line that matches. */
export const hasAttribute = async (pattern: string, contents: readonly string[], options: GitOptions) =>
  (await askGit(
    ["grep", "-q", "-E", "-e", `^[^#]*${pattern}`, ...contents, "--", ":(glob)**/.gitattributes"],
    options,
  )) !== undefined;

async function needsDrivers(command: string | undefined, options: GitOptions, { policy, env }: Workspace) {
  const filters = "filter\\..*\\.(clean|smudge|process)";
  const keys = command === "merge" ? `${filters}|merge\\..*\\.driver` : filters;
  if (!(await askGit(["config", "--get-regexp", `^(${keys})$`], options))) return false;
  // With no sandbox to be had, a repository that uses no filter can do without. One that does would be stored wrong.
  return !policy.sandbox || Boolean(await launcherName(env)) || hasAttribute("filter=", ["HEAD"], options);
}

/**
 * Runs a git command that moves content between files and the repository. Filters and merge drivers must run for
 * that to be right, and they are programs, so where there are any the command runs in the sandbox.
 */
export async function gitOnFiles(args: readonly string[], options: GitOptions, workspace: Workspace): Promise<void> {
  const asUser = { ...options, env: { ...configPlacesIn(workspace.env), ...options.env } };
  if (!(await needsDrivers(args[0], asUser, workspace))) {
    await git(args, asUser);
    return;
  }
  prepareScratch(workspace);
  const input = join(workspace.scratch, `git-input-${newId()}`);
  await writeFile(input, options.input ?? "", { flag: "wx" });
  const words = [
    ...["env", ...Object.entries(options.env ?? {}).map(([name, value]) => `${name}=${value}`), "git"],
    ...Object.entries(FIXED_CONFIG).flatMap(([key, value]) => ["-c", `${key}=${value}`]),
    ...args,
  ];
  const { exitCode, output } = await runSandboxed({
    workspace: atRoot(workspace, options.cwd),
    command: `${words.map(quote).join(" ")} <${quote(input)}`,
    timeoutMs: 30 * 60_000,
  }).finally(() => rm(input, { force: true }));
  if (exitCode !== 0) throw new DeputeError("host_failed", `git ${args[0]} failed in ${options.cwd}: ${output.trim()}`);
}
