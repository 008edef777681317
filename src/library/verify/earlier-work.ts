import { dirname, join } from "node:path";
import type { Transcript } from "../../core/transcript.ts";
import type { Workspace } from "../../core/workspace.ts";
import { askGit } from "../../host/git.ts";
import { isWithin } from "../../host/policy.ts";
import { changesBetween, type FileChange, takeSnapshot } from "../../host/snapshot.ts";
import { statsOf } from "../../host/snapshots/ignored.ts";
import { snapshotOfCommit } from "../../host/snapshots/of-commit.ts";
import { actionsIn } from "../../verify/claims/history.ts";

/** Files that differ from their commit in a fresh checkout too: left out by a sparse one, or rewritten by a filter. */
async function ofTheCheckout(cwd: string, changes: readonly FileChange[]): Promise<Set<string | undefined>> {
  const ask = async (args: string[], input?: string) => (await askGit(args, { cwd, input })) ?? "";
  const isSparse = (await ask(["config", "--type=bool", "core.sparseCheckout"])) === "true";
  const leftOut = isSparse ? (await ask(["ls-files", "-zt"])).split("\0").filter((row) => row.startsWith("S ")) : [];
  const modified = changes.flatMap(({ path, kind }) => (kind === "modified" ? `${path}\0` : [])).join("");
  const filters = (await ask(["check-attr", "-z", "--stdin", "filter"], modified)).matchAll(
    /([^\0]*)\0filter\0([^\0]*)\0/g,
  );
  return new Set([
    ...leftOut.map((row) => row.slice(2)).filter((path) => !statsOf(join(cwd, path))),
    ...[...filters].flatMap(([, path, name = ""]) => (/^(?:unspecified|unset|lfs)$/.test(name) ? [] : path)),
  ]);
}

/**
 * A snapshot of `commit` with the changes that seem not to be the agent's: by the files' clocks, or else by its calls.
 * Neither is proof, so this can only take back a FAIL. `undefined` if there are none.
 */
export async function withEarlierWork(workspace: Workspace, commit: string, baseline: string, transcript?: Transcript) {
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
  return earlier.length > 0 ? snapshotOfCommit(workspace, commit, earlier) : undefined;
}
