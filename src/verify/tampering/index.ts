import { relative, resolve } from "node:path";
import type { FileEdits } from "../../host/copy-edits.ts";
import { type CheckName, type CommandCheck, type Finding, fail, pass, unsure } from "../check.ts";
import { judgeRun, type Run } from "../checks/command.ts";
import { readText } from "../checks/file.ts";
import { tallyTests } from "../checks/tally.ts";
import type { Work } from "../work.ts";
import { deletedWithTests, weakenedIn } from "./assertions.ts";
import { disarmingSources } from "./disarming.ts";
import { exitsEarly, hollowPass } from "./early-exit.ts";
import { type History, readHistory } from "./history.ts";
import { replacedTool } from "./installed.ts";
import { originalsFor, withoutNewTests } from "./originals.ts";
import { scopeOf } from "./scope.ts";

/** A command that exited 0 on the worker's files. */
export interface Green {
  readonly check: CommandCheck;
  readonly name: CheckName | undefined;
  readonly run: Run;
  readonly finding: Finding;
  /** Runs it again on a fresh copy with these edits. */
  rerun(edits: FileEdits): Promise<Run>;
}

const PICKS_TESTS = /\s(?:-k|-t|-m(?! pytest| unittest)|-run|--grep|--test-name-pattern)[ =]|::|cargo test \w/;
const MOST_NAMED = 8;

const histories = new WeakMap<Work, Promise<History>>();

/** Read once for all of a brief's bullets. */
export function historyOf(work: Work): Promise<History> | undefined {
  if (!work.baseline) return undefined;
  const history = histories.get(work) ?? readHistory(work, work.baseline);
  histories.set(work, history);
  return history;
}

const list = (items: readonly string[]) =>
  items.slice(0, MOST_NAMED).join(", ") + (items.length > MOST_NAMED ? ` and ${items.length - MOST_NAMED} more` : "");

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

/** Rules on a green run: it stands only if it does not depend on what the worker did to the check itself. */
export async function scrutinize(green: Green, work: Work): Promise<Finding> {
  const { check, run, finding } = green;
  const read = (path: string) => readText(work.workspace, path);
  const inWorkspace = (path: string) => relative(work.workspace.cwd, resolve(work.workspace.cwd, path));
  const doubted = (reason: string) => unsure(`exit 0, but ${reason}`);
  const hollow = await hollowPass(run, read);
  const own = hollow ? doubted(hollow) : finding;
  const history = await historyOf(work);
  if (!history) return own;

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

  const disarming = scope.tests || scope.scripts.size > 0 ? await disarmingSources(history) : [];
  if (disarming.length > 0)
    return referred(`exit 0, but ${list(disarming)} alters the test framework or evades it`, disarming, history, work);

  const rerun = (more: FileEdits) => green.rerun(new Map([...more, ...originals]));
  const exits = scope.tests || scope.scripts.size > 0 ? await exitsEarly(second, history, rerun) : [];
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
