import { askGit, tryGit } from "../../../host/git.ts";
import { type CommitCheck, type Finding, fail, forJudge, pass, unsure } from "../../check.ts";
import type { Work } from "../../work.ts";
import { type Diff, someOf } from "./diff.ts";

interface Commit {
  readonly id: string;
  readonly madeAt: number;
  readonly subject: string;
  readonly body: string;
}

const MOST_COMMITS = 1000;
/** A report tells of the commit, so it is written after it. */
const REPORT = /(?:^|\/)reports?\/[^/]+\.md$|report\.md$/i;

async function log(cwd: string, ...revisions: string[]): Promise<Commit[]> {
  const format = "--format=%h%n%ct%n%s%n%B";
  const output = await askGit(["log", "-z", `-${MOST_COMMITS}`, format, ...revisions, "--"], { cwd });
  return (output ?? "").split("\0").flatMap((entry) => {
    const [id = "", seconds, subject = "", ...body] = entry.split("\n");
    return id ? [{ id, madeAt: Number(seconds) * 1000, subject, body: body.join("\n").trim() }] : [];
  });
}

/** A commit's clock counts whole seconds. */
async function madeByWork({ workspace, startCommit, startedAt = 0 }: Work, tip: string): Promise<Commit[]> {
  const commits = await log(workspace.cwd, tip, ...(startCommit ? [`^${startCommit}`] : []));
  return commits.filter(({ madeAt }) => madeAt > startedAt - 1000);
}

function fits({ message, match }: CommitCheck, { subject, body }: Commit): boolean {
  if (message === undefined) return true;
  if (match === "start") return subject.startsWith(message);
  return match === "part" ? body.includes(message) : subject === message || body === message;
}

/** The files that the work changed and no commit holds. */
async function leftOut(cwd: string, { changes }: Diff): Promise<string[] | undefined> {
  const edited = await askGit(["diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD", "--"], { cwd });
  const untracked = await askGit(["ls-files", "-z", "--others", "--exclude-standard"], { cwd });
  if (edited === undefined || untracked === undefined) return undefined;
  const dirty = new Set(`${edited}\0${untracked}`.split("\0"));
  return changes.map(({ path }) => path).filter((path) => dirty.has(path) && !REPORT.test(path));
}

const quoted = (commits: readonly Commit[]) => someOf(commits.map(({ id, subject }) => `${id} "${subject}"`));

async function judgeMissing(check: CommitCheck, work: Work, made: readonly Commit[]): Promise<Finding> {
  const fitting = (commits: Commit[]) => commits.filter((commit) => fits(check, commit)).slice(0, 1);
  const aside = work.baseline ? fitting(await madeByWork(work, "--branches")) : [];
  if (aside.length > 0)
    return forJudge(`${quoted(aside)} is on a branch that is not checked out`, "Decide if it holds the work.");
  const earlier = work.baselineIsGuess ? fitting(await log(work.workspace.cwd, "HEAD")) : [];
  if (earlier.length > 0) return unsure(`${quoted(earlier)} may be older than the work`);
  return fail(made.length > 0 ? `no new commit has that message: ${quoted(made)}` : "no commit was made");
}

export async function checkCommits(check: CommitCheck, work: Work, diff: Diff): Promise<Finding> {
  const { cwd } = work.workspace;
  const { startCommit, startedAt } = work;
  const { code, stderr } = await tryGit(["rev-parse", "--git-dir"], { cwd });
  if (code !== 0 && !stderr.includes("not a git repository"))
    return unsure(`git will not read the repository: ${stderr.trim().replace(/\s+/g, " ")}`);
  if (code !== 0)
    return check.rule === "commit" ? unsure("the workspace is not in a git repository") : pass("no commit was made");
  if (startCommit && !(await askGit(["rev-parse", "--verify", `${startCommit}^{commit}`], { cwd })))
    return unsure("the commit that the work began from is no longer in the repository");

  const made = work.baseline || work.baselineIsGuess ? await madeByWork(work, "HEAD") : [];
  const found = made.filter((commit) => fits(check, commit));
  if (found.length > 0 && !startCommit && startedAt === undefined)
    return unsure(`${quoted(found.slice(0, 1))} may be older than the work`);
  if (check.rule === "no commit") {
    if (made.length > 0) return fail(`committed ${quoted(made)}`);
    const aside = await judgeMissing(check, work, made);
    return aside.verdict === "FAIL" ? pass("no commit was made") : aside;
  }
  if (found.length === 0) return judgeMissing(check, work, made);

  const summary = `committed ${quoted(found)}`;
  const left = await leftOut(cwd, diff);
  if (!left) return unsure(`${summary}, but git could not say what is uncommitted`);
  if (left.length > 0)
    return forJudge(`${summary}, but left out ${someOf(left)}`, "Decide if those files belong in the commit.");
  return check.match && found.length < made.length
    ? forJudge(`only some messages fit: ${quoted(made)}`, "Decide if the bullet speaks of every commit.")
    : pass(summary);
}
