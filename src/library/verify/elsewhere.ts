import { DeputeError } from "../../core/errors.ts";
import type { Transcript } from "../../core/transcript.ts";
import type { Workspace } from "../../core/workspace.ts";
import { askGit } from "../../host/git.ts";
import { resolveLinks } from "../../host/paths.ts";
import { isWithin } from "../../host/policy.ts";
import { snapshotOfCommit } from "../../host/snapshots/of-commit.ts";
import { neverCheckedOut, withEarlierWork } from "./earlier-work.ts";

const DEFAULT_BRANCHES = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const DAY_SECONDS = 86_400;

export interface Baseline {
  /** `undefined` when there is no commit to compare with. It is then a guess: anything may have changed. */
  readonly baseline: string | undefined;
  readonly baselineIsGuess: boolean;
  readonly earlierBaseline?: () => Promise<string | undefined>;
  readonly laterBaseline?: () => Promise<string | undefined>;
  readonly startCommit?: string;
  readonly startedAt?: number;
}

/** What the workspace held before work that depute did not watch. */
export async function baselineElsewhere(
  workspace: Workspace,
  { base, transcript }: { readonly base?: string; readonly transcript?: Transcript },
): Promise<Baseline> {
  const { cwd } = workspace;
  const startedAt = transcript?.startedAt;
  const known = base === undefined ? transcript && (await startOf(transcript, cwd)) : await namedCommit(base, cwd);
  const startCommit = known ?? (await guessStart(cwd, startedAt));
  if (!startCommit || (await isIgnored(cwd))) return { baseline: undefined, baselineIsGuess: true, startedAt };
  const [leftOut, head] = await Promise.all([neverCheckedOut(cwd, startCommit, transcript), commitOf("HEAD", cwd)]);
  const baseline = await snapshotOfCommit(workspace, startCommit, leftOut);
  const isHead = startCommit === head;
  // A base further back says that the work is more than this one transcript.
  const account = base === undefined || isHead ? transcript : undefined;
  return {
    ...{ baseline, startCommit, startedAt, baselineIsGuess: !known },
    earlierBaseline: !known && isHead ? once(() => dayBefore(startCommit, workspace)) : undefined,
    laterBaseline: once(() => withEarlierWork(workspace, startCommit, { baseline, leftOut }, account)),
  };
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

/** A snapshot from before the last day of commits up to `head`, or of the first commit if none is that old. */
async function dayBefore(head: string, workspace: Workspace): Promise<string | undefined> {
  const { cwd } = workspace;
  const last = (filter: string) => askGit(["rev-list", "-1", "--first-parent", filter, head, "--"], { cwd });
  const time = Number(await askGit(["log", "-1", "--no-show-signature", "--format=%ct", head, "--"], { cwd }));
  const commit = (await last(`--min-age=${time - DAY_SECONDS}`)) || (await last("--max-parents=0"));
  return commit && commit !== head ? snapshotOfCommit(workspace, commit) : undefined;
}

const commitOf = (ref: string, cwd: string) =>
  askGit(["rev-parse", "-q", "--verify", "--end-of-options", `${ref}^{commit}`], { cwd });

async function namedCommit(base: string, cwd: string): Promise<string> {
  const commit = await commitOf(base, cwd);
  if (commit) return commit;
  const advice = "Name a branch, tag or commit of its git repository. A shallow clone must fetch it first.";
  throw new DeputeError("invalid_input", `The base "${base}" is no commit in ${cwd}. ${advice}`);
}

/** The repository around such a folder says nothing about it. */
async function isIgnored(cwd: string): Promise<boolean> {
  const subfolder = await askGit(["rev-parse", "--show-prefix"], { cwd });
  return Boolean(subfolder && (await askGit(["check-ignore", cwd], { cwd })));
}

async function startOf(transcript: Transcript, cwd: string): Promise<string | undefined> {
  const { commit, startedAt, calls } = transcript;
  // A name such as HEAD would mean what it means now.
  if (commit && /^[0-9a-f]{7,64}$/.test(commit)) return commitOf(commit, cwd);
  const workedIn = resolveLinks(transcript.cwd ?? cwd);
  // Another checkout's log does not say what the agent had before it.
  if (startedAt === undefined || !(isWithin(workedIn, cwd) || isWithin(cwd, workedIn))) return undefined;

  const log = await askGit(["log", "--walk-reflogs", "--date=unix", "--format=%H %gd", "HEAD", "--"], { cwd });
  const moves = [...(log ?? "").matchAll(/^(\w+) .*\{(\d+)\}$/gm)].reverse();
  // The log counts whole seconds, so a move in the second of the start may be the agent's.
  const firstSince = moves.findIndex(([, , time]) => Number(time) >= Math.floor(startedAt / 1000));
  if (firstSince >= 0) return moves[firstSince - 1]?.[1];
  const committed = calls.some(
    ({ command, failed }) => !failed && /\bgit\s[^\n;|&]{0,200}\bcommit\b/.test(command ?? ""),
  );
  // A log that lacks the agent's own commits has the wrong times.
  return committed ? undefined : moves.at(-1)?.[1];
}

/** Where this branch left the default one; on that branch itself, the last commit from before the work. */
async function guessStart(cwd: string, startedAt: number | undefined): Promise<string | undefined> {
  const head = await commitOf("HEAD", cwd);
  if (!head) return undefined;
  let fork: string | undefined;
  for (const branch of DEFAULT_BRANCHES) fork ??= await askGit(["merge-base", head, branch], { cwd });
  if (fork && fork !== head) return fork;
  if (startedAt === undefined) return head;
  const before = `--min-age=${Math.floor(startedAt / 1000) - 1}`;
  return (await askGit(["rev-list", "-1", "--first-parent", before, head, "--"], { cwd })) || head;
}
