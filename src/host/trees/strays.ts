import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { TaskState } from "../../core/state.ts";
import type { Worktree } from "../../core/task.ts";
import { askGit, git } from "../git.ts";
import { pacer } from "../pace.ts";
import { isWithin } from "../policy.ts";
import { fromRaw, splitRaw } from "../snapshots/listing.ts";
import { homeOf } from "./record.ts";
import { untrackedIn } from "./save.ts";

/** A file's clock is coarser than the journal's. */
const CLOCK_SLACK_MS = 20;
const NAMES_SHOWN = 20;

/** When a file last changed. For one that is gone, its nearest folder tells. */
function changedAt(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return changedAt(dirname(path));
  }
}

/** The files of a worktree's main checkout that were last changed or deleted at a time that `isSuspect`. */
async function strayChanges(worktree: Worktree, isSuspect: (time: number) => boolean): Promise<string[]> {
  const options = { cwd: worktree.checkout };
  const [listing, untracked] = await Promise.all([git(["ls-files", "-z", "-t"], options), untrackedIn(options)]);
  // `S` tags what a sparse checkout leaves out.
  const tracked = splitRaw(listing).flatMap((row) => (row.startsWith("S") ? [] : row.slice(2)));
  const removed = ["diff-index", "-z", "--name-only", "--cached", "--diff-filter=D", "HEAD", "--"];
  const unstaged = (await askGit(removed, options))?.split("\0").slice(0, -1) ?? [];
  const home = isWithin(homeOf(worktree), worktree.checkout) ? undefined : homeOf(worktree);
  const changed: string[] = [];
  const breathe = pacer();
  for (const path of new Set([...[...tracked, ...untracked].map(fromRaw), ...unstaged])) {
    await breathe();
    const file = join(worktree.checkout, path);
    if (!(home && isWithin(home, file)) && isSuspect(changedAt(file))) changed.push(path);
  }
  return changed.sort();
}

/** With no sandbox, nothing keeps a command in its tree. Says what changed in the main checkout while one ran. */
export async function straysOf(worktree: Worktree, { spec, files }: TaskState): Promise<string[]> {
  const own = files.commands.filter(({ from }) => from >= files.since);
  const spans = spec.worker ? [{ from: files.since, to: Number.POSITIVE_INFINITY }] : own;
  if (spans.length === 0) return [];
  const isSuspect = (time: number) =>
    spans.some(({ from, to }) => time >= from - CLOCK_SLACK_MS && time <= to + CLOCK_SLACK_MS);
  const where = `The main checkout, ${worktree.checkout},`;
  try {
    const names = await strayChanges(worktree, isSuspect);
    if (names.length > NAMES_SHOWN) names.push(`and ${names.splice(NAMES_SHOWN).length} more`);
    return names.length > 0
      ? [`${where} changed while this task's commands ran with no sandbox: ${names.join(", ")}.`]
      : [];
  } catch (error) {
    return [`${where} could not be checked for this task's writes: ${messageOf(error)}`];
  }
}
