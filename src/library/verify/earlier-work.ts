import { dirname, join, resolve } from "node:path";
import type { Transcript } from "../../core/transcript.ts";
import type { Workspace } from "../../core/workspace.ts";
import { askGit, git } from "../../host/git.ts";
import { isWithin } from "../../host/policy.ts";
import { changesBetween, type FileChange, takeSnapshot } from "../../host/snapshot.ts";
import { statsOf } from "../../host/snapshots/ignored.ts";
import { snapshotOfCommit } from "../../host/snapshots/of-commit.ts";
import { actionsIn } from "../../verify/claims/history.ts";

const ask = async (cwd: string, args: string[], input?: string) => (await askGit(args, { cwd, input })) ?? "";

/** The files that git says a sparse checkout leaves out. */
async function outsideSparse(cwd: string): Promise<string[]> {
  if ((await ask(cwd, ["config", "--type=bool", "core.sparseCheckout"])) !== "true") return [];
  const rows = (await ask(cwd, ["ls-files", "-zt"])).split("\0").filter((row) => row.startsWith("S "));
  return rows.map((row) => row.slice(2)).filter((path) => !statsOf(join(cwd, path)));
}

/** Those of them that are still as `commit` has them. None if the agent may have narrowed the checkout itself. */
export async function neverCheckedOut(cwd: string, commit: string, transcript?: Transcript): Promise<string[]> {
  const absent = await outsideSparse(cwd);
  if (absent.length === 0) return [];
  const patterns = resolve(cwd, await ask(cwd, ["rev-parse", "--git-path", "info/sparse-checkout"]));
  const narrowed =
    (statsOf(patterns)?.ctimeMs ?? Infinity) > (transcript?.startedAt ?? Infinity) ||
    transcript?.calls.some(({ input }) => /sparse-?checkout|skip-worktree/i.test(input));
  if (narrowed) return [];
  const prefix = await ask(cwd, ["rev-parse", "--show-prefix"]);
  const listings = await Promise.all([
    git(["diff-index", "--cached", "--name-only", "--no-renames", "-z", commit, "--"], { cwd }),
    // A file that was marked by hand, inside the patterns. Git can tell from 2.41.
    ask(cwd, ["sparse-checkout", "check-rules", "-z"], absent.map((path) => `${prefix}${path}\0`).join("")),
  ]);
  const doubtful = new Set(listings.flatMap((listing) => `${listing}`.split("\0")));
  return absent.filter((path) => !doubtful.has(prefix + path));
}

/** Files that differ from their commit in a fresh checkout too: left out by a sparse one, or rewritten by a filter. */
async function ofTheCheckout(cwd: string, changes: readonly FileChange[]): Promise<Set<string | undefined>> {
  const modified = changes.flatMap(({ path, kind }) => (kind === "modified" ? `${path}\0` : [])).join("");
  const filters = (await ask(cwd, ["check-attr", "-z", "--stdin", "filter"], modified)).matchAll(
    /([^\0]*)\0filter\0([^\0]*)\0/g,
  );
  return new Set([
    ...(await outsideSparse(cwd)),
    ...[...filters].flatMap(([, path, name = ""]) => (/^(?:unspecified|unset|lfs)$/.test(name) ? [] : path)),
  ]);
}

/**
 * A snapshot of `commit` with the changes that seem not to be the agent's: by the files' clocks, or else by its calls.
 * Neither is proof, so this can only take back a FAIL. `undefined` if there are none.
 */
export async function withEarlierWork(
  workspace: Workspace,
  commit: string,
  { baseline, leftOut }: { readonly baseline: string; readonly leftOut: readonly string[] },
  transcript?: Transcript,
) {
  const { cwd } = workspace;
  const changes = await changesBetween(workspace, baseline, await takeSnapshot(workspace));
  const checkedOutSo = await ofTheCheckout(cwd, changes);
  const actions = transcript ? actionsIn(transcript, cwd) : [];
  const named = [...new Set(actions.flatMap(({ changed }) => changed))].map((path) => path.replace(/\/$/, ""));
  const namesAll =
    transcript?.tier === "T2" && named.length > 0 && !actions.some(({ opaque }) => opaque) && !/[*$~]/.test(`${named}`);
  // A deletion moves the clock of the folder around it.
  const changedAt = (path: string): number => statsOf(path)?.ctimeMs ?? changedAt(dirname(path));

  function isEarlier({ path, kind }: FileChange): boolean {
    if (named.some((each) => each === "." || isWithin(each, path) || each.endsWith(`/${path}`))) return false;
    if (checkedOutSo.has(path)) return true;
    if (transcript?.startedAt === undefined) return namesAll;
    return changedAt(join(cwd, path)) < transcript.startedAt || (kind === "deleted" && namesAll);
  }
  const earlier = changes.filter(isEarlier).map(({ path }) => path);
  return earlier.length > 0 ? snapshotOfCommit(workspace, commit, [...leftOut, ...earlier]) : undefined;
}
