import * as fs from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { DeputeError } from "../../core/errors.ts";
import { quote } from "../../core/shell.ts";
import type { Workspace } from "../../core/workspace.ts";
import { runSandboxed } from "../command.ts";
import { copyFileTo, relocate } from "../copy-tree.ts";
import { git, tryGit } from "../git.ts";
import { shorten } from "../output.ts";
import { pacer } from "../pace.ts";
import { resolveLinks } from "../paths.ts";
import { accessTo, isWithin } from "../policy.ts";
import { explainDenial } from "../sandbox/denials.ts";
import { fromRaw, joinRaw, type RawPath, splitRaw } from "../snapshots/listing.ts";
import { atRoot, inTree } from "./git.ts";
import { homeOf, type TreeRecord } from "./record.ts";
import { untrackedIn } from "./save.ts";

const SETUP_MINUTES = 30;

/** The checkout's files that .worktreeinclude names. Only ignored ones count, or `git add -A` would commit them. */
export async function includedFiles(tree: TreeRecord): Promise<RawPath[]> {
  const list = join(tree.checkout, ".worktreeinclude");
  if (!fs.existsSync(list)) return [];
  const input = await git(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`], {
    cwd: tree.checkout,
  });
  // The prefix keeps a name that starts with a colon from being read as a pattern.
  const paths = joinRaw(splitRaw(input).map((path) => `./${path}`));
  const { stdout } = await tryGit(["check-ignore", "-z", "--stdin"], { ...inTree(tree), input: paths });
  return splitRaw(stdout).map((path) => path.slice(2));
}

/** Copies files from another tree of the repository. Links and installed paths that led into it lead into this one. */
export async function copyInto(tree: TreeRecord, from: string, paths: readonly RawPath[], workspace: Workspace) {
  const guarded = { ...workspace.policy, sandbox: true };
  const isOurs = (path: string) => isWithin(homeOf(tree), path) && !isWithin(homeOf(tree), from);
  const breathe = pacer();
  for (const path of paths.map(fromRaw)) {
    await breathe();
    const [source, target] = [join(from, path), join(tree.path, path)];
    const found = fs.lstatSync(source, { throwIfNoEntry: false });
    if (!found || isOurs(source) || accessTo(guarded, source) === "none") continue;
    // This runs outside the sandbox, so it must not write through a link that the branch holds.
    if (resolveLinks(dirname(target)) !== dirname(target) || fs.lstatSync(target, { throwIfNoEntry: false })) continue;
    fs.mkdirSync(dirname(target), { recursive: true });
    if (found.isSymbolicLink()) fs.symlinkSync(redirected(source, from, tree.path), target);
    else if (found.isFile()) copyFileTo(source, target, (text) => relocate(text, from, tree.path));
  }
}

/** Copies from another tree the files that no commit would hold, such as the packages that an agent installed. */
export async function copyUnsaved(tree: TreeRecord, from: TreeRecord, workspace: Workspace): Promise<void> {
  const others = async (of: TreeRecord, ...flags: string[]) =>
    splitRaw(await git(["ls-files", "-z", "--others", ...flags], inTree(of)));
  const work = new Set(await untrackedIn(inTree(from)));
  for (const path of from.provided) work.delete(path);
  // Set-up has installed what this tree asks for, and older packages must not be mixed in.
  const made = (await others(tree, "--directory")).filter((path) => path.endsWith("/"));
  const missing = (await others(from)).filter((path) => !work.has(path) && !made.some((dir) => path.startsWith(dir)));
  await copyInto(tree, from.path, missing, workspace);
}

function redirected(link: string, from: string, to: string): string {
  const target = resolve(dirname(link), fs.readlinkSync(link));
  return isWithin(from, target)
    ? relative(dirname(join(to, relative(from, link))), join(to, relative(from, target))) || "."
    : target;
}

export async function runSetup(tree: TreeRecord, setup: string, given: Workspace, signal?: AbortSignal): Promise<void> {
  const workspace = atRoot(given, tree.path);
  const command = `export DEPUTE_CHECKOUT=${quote(tree.checkout)}\n${setup}`;
  const ran = await runSandboxed({ workspace, command, timeoutMs: SETUP_MINUTES * 60_000, signal });
  signal?.throwIfAborted();
  if (ran.exitCode === 0) return ownPackages(tree);
  const how = ran.timedOut ? `took over ${SETUP_MINUTES} minutes` : `exited with ${ran.exitCode}`;
  const denied = explainDenial(workspace, ran.output, ran.exitCode) ?? "";
  const message = `worktree.setup ${how} in ${tree.path}. Fix it in config.yaml, then try again. ${denied}`;
  throw new DeputeError("host_failed", `${message.trim()}\n${shorten(ran.output, 2000)}`.trim());
}

/** Through a link to the checkout's node_modules, a monorepo's own packages would be the checkout's, not the tree's. */
function ownPackages({ path, checkout }: TreeRecord): void {
  const [shared, own] = [join(checkout, "node_modules"), join(path, "node_modules")];
  if (!fs.existsSync(own) || resolveLinks(own) !== shared) return;
  const linkEach = (from: string, to: string) => {
    fs.mkdirSync(to);
    for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
      const [source, target] = [join(from, entry.name), join(to, entry.name)];
      if (entry.isDirectory() && /^@|^\.bin$/.test(entry.name)) linkEach(source, target);
      else fs.symlinkSync(entry.isSymbolicLink() ? redirected(source, checkout, path) : source, target);
    }
  };
  fs.unlinkSync(own);
  linkEach(shared, own);
}
