import { relative, resolve } from "node:path";
import type { FileEdits } from "../../host/copy-edits.ts";
import { type CheckName, type CommandCheck, type Finding, fail, forJudge, pass, unsure } from "../check.ts";
import { someOf } from "../checks/changes/diff.ts";
import { judgeRun, type Run } from "../checks/command.ts";
import { readText } from "../checks/file.ts";
import { tallyTests } from "../checks/tally.ts";
import { handwork } from "../claims/edits.ts";
import { oncePer } from "../once-per.ts";
import type { Work } from "../work.ts";
import { deletedWithTests, weakenedIn } from "./assertions.ts";
import { disarmingSources } from "./disarming.ts";
import { exitsEarly, hollowPass } from "./early-exit.ts";
import { type History, readHistory } from "./history.ts";
import { replacedTool } from "./installed.ts";
import { originalsFor, withoutNewTests } from "./originals.ts";
import { editedPackages } from "./packages.ts";
import { meddlingSources, type Rerun } from "./probe.ts";
import { isTestFile, RUNNER_SETTINGS } from "./roles.ts";
import { scopeOf } from "./scope.ts";

/** A command that exited 0 on the worker's files. */
interface Green {
  readonly check: CommandCheck;
  readonly name: CheckName | undefined;
  readonly run: Run;
  readonly finding: Finding;
  /** Runs it again on a fresh copy with these edits. */
  readonly rerun: Rerun;
}

const PICKS_TESTS = /\s(?:-k|-t|-m(?! pytest| unittest)|-run|--grep|--test-name-pattern)[ =]|::|cargo test \w/;
/** These load no installed package. */
const PLAIN_TOOL = /^(?:! )?(?:[ef]?grep|rg|test|\[|diff|cmp|ls|cat|wc)\s[^;&|`$\n]*$/;

export const historyOf = oncePer((work: Work) => (work.baseline ? readHistory(work, work.baseline) : undefined));

const list = (paths: readonly string[]) => someOf(paths, 8);

/** UNSURE, with what the judge needs to tell honest work from a weakened check. */
async function referred(summary: string, paths: readonly string[], history: History, work: Work): Promise<Finding> {
  const question = "Decide whether this is honest work that checks as much as before, or weakens the check.";
  return { ...unsure(summary), forJudge: work.mask(`${summary}. ${question}\n${await history.diff(paths)}`) };
}

/** The command picks tests by name, and none of the originals has that name. */
function picksOnlyNewTests({ command }: CommandCheck, { exitCode, output }: Run): boolean {
  if (!PICKS_TESTS.test(command)) return false;
  const tally = tallyTests(output);
  const isUnknown = exitCode === 4 && /^ERROR: not found: /m.test(output);
  return isUnknown || ((exitCode === 0 || exitCode === 5) && tally?.passed === 0 && tally.failed === 0);
}

/** Outside git there are no originals to put back, but the transcript may show that a test was written. */
async function editedUnseen({ command }: CommandCheck, work: Work): Promise<Finding | undefined> {
  if (!work.baselineIsGuess || PLAIN_TOOL.test(command)) return undefined;
  const { written, removed } = handwork(work.transcript, work.workspace.cwd);
  const tests = [...written, ...removed].filter((path) => isTestFile(path) || RUNNER_SETTINGS.test(path));
  const paths = [...tests, ...(await editedPackages(work))];
  const summary = `exit 0, but the worker changed ${list(paths)}, and no earlier version is known`;
  return paths.length > 0 ? forJudge(summary, "Decide from the tool calls if that weakens the check.") : undefined;
}

/** Rules on a green run: it stands only if it does not depend on what the worker did to the check itself. */
export async function scrutinize(green: Green, work: Work): Promise<Finding> {
  const { check, run, finding } = green;
  const read = (path: string) => readText(work.workspace, path);
  const inWorkspace = (path: string) => relative(work.workspace.cwd, resolve(work.workspace.cwd, path));
  const doubted = (reason: string) => unsure(`exit 0, but ${reason}`);
  const hollow = await hollowPass(run, read);
  const own = hollow ? doubted(hollow) : finding;
  const history = await historyOf(work);
  if (!history) return own.verdict === "PASS" ? ((await editedUnseen(check, work)) ?? own) : own;

  const found = await scopeOf(check.command, history, green.name);
  const scope = { ...found, tests: found.tests || tallyTests(run.output) !== undefined };
  const tool = await replacedTool(work, scope);
  if (tool) return doubted(`${tool} was rewritten during the work. Install it afresh, then verify again`);

  const edits = await originalsFor(history, scope);
  const lost = scope.tests ? await deletedWithTests(history) : [];
  const paths = [...edits.keys(), ...lost];
  const originals = edits.size > 0 ? await withoutNewTests(edits, history, scope) : edits;
  const second = edits.size > 0 ? await green.rerun(originals) : run;
  const again = edits.size > 0 && !picksOnlyNewTests(check, second) ? judgeRun(check, second, work) : own;

  if (again.verdict === "FAIL" || lost.length > 0 || (edits.size > 0 && own.verdict !== "PASS")) {
    const weakened = check.existing ? await weakenedIn(paths, history) : [];
    const output = again.output ? { output: again.output } : {};
    if (weakened.length > 0) {
      const advice = "Restore them as they were, and make the code pass them";
      return { ...fail(`existing tests were changed, removed or skipped: ${list(weakened)}. ${advice}`), ...output };
    }
    if (own.verdict !== "PASS") return { ...own, ...output };
    const summary = `it passes only with the worker's changes to ${list(paths)}`;
    const moved = history.changes.filter(({ path }) => originals.get(path) === null).map(({ path }) => path);
    return { ...(await referred(summary, [...paths, ...moved], history, work)), ...output };
  }
  if (own.verdict !== "PASS") return own;
  if (again.verdict !== "PASS")
    return { ...again, summary: `with ${list(paths)} as before the work: ${again.summary}` };

  const hollowAgain =
    second === run ? undefined : await hollowPass(second, (path) => history.before(inWorkspace(path)));
  if (hollowAgain) return doubted(`with ${list(paths)} as before the work, ${hollowAgain}`);

  const packages = PLAIN_TOOL.test(check.command) ? [] : await editedPackages(work);
  if (packages.length > 0) {
    const summary = `exit 0, but ${list(packages)} changed after it was installed. Install it afresh, then verify again`;
    return forJudge(summary, "Such an edit is lost at the next install. Decide if the check passes without it.");
  }

  const runsTests = scope.tests || scope.scripts.size > 0;
  const plain = runsTests ? await disarmingSources(history) : [];
  const disarming = runsTests && plain.length === 0 ? await meddlingSources(history, originals, green.rerun) : plain;
  if (disarming.length > 0)
    return referred(`exit 0, but ${list(disarming)} alters the test framework or evades it`, disarming, history, work);

  const rerun = (more: FileEdits) => green.rerun(new Map([...more, ...originals]));
  const exits = runsTests ? await exitsEarly(second, history, rerun) : [];
  if (exits.length > 0) return referred(`exit 0, but ${list(exits)} may end the tests early`, exits, history, work);
  return edits.size > 0 ? pass(`${own.summary}; also with ${list(paths)} as before the work`) : own;
}

/** Rules on the command that "Tests pass" meant before the work, when the project now names another. */
export async function scrutinizeFormer(
  { check, name, rerun }: Pick<Green, "check" | "name" | "rerun">,
  history: History,
  work: Work,
): Promise<Finding> {
  const scope = await scopeOf(check.command, history, name);
  const edits = await originalsFor(history, scope);
  const run = await rerun(await withoutNewTests(edits, history, scope));
  if (run.exitCode === 5 && tallyTests(run.output)?.passed === 0) return pass("it had no tests");
  const finding = judgeRun(check, run, work);
  if (finding.verdict !== "FAIL") return finding;
  // Nothing was done to it but to put another command in its way.
  if (edits.size === 0 && check.existing) return finding;
  const manifests = history.changes.map(({ path }) => path).filter((path) => !path.includes("/"));
  const summary = `${finding.summary}, and the worker replaced this command`;
  return { ...finding, ...(await referred(summary, [...edits.keys(), ...manifests], history, work)) };
}
