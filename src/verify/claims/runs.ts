import { oneLine, plain } from "../../core/text.ts";
import { type CheckName, type CommandCheck, type Finding, fail, pass, unsure } from "../check.ts";
import { judgeSuccess } from "../checks/command.ts";
import { missingProgram } from "../checks/environment.ts";
import { tallyTests } from "../checks/tally.ts";
import { says } from "../checks/text.ts";
import { type Action, mayChange, onlyLooks } from "./history.ts";
import { type Step, stepsOf } from "./shell.ts";
import { compare, isWhole, nameOf, spell } from "./spelling.ts";

type Expectation = Pick<CommandCheck, "exit" | "prints" | "exactly">;
type Matcher = (step: Step) => "same" | "akin" | undefined;

const TEST_OR_SETTING =
  /(?:^|\/)(?:(?:tests?|__tests__|spec|node_modules)(?:\/|$)|test_[^/]*$|(?:conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.npmrc|Makefile|Cargo\.toml|pytest\.py|sitecustomize\.py)$|(?:jest|vite|vitest)\.config\.)|[._](?:test|spec)\.\w+$/;
const NEVER_FAILS = /^(?:cd|export|set|echo|printf|source|\.|tee|tail|head|cat|)$/;
const SILENT = /^(?:cd|export|set|source|\.|)$/;

export const outputOf = ({ call }: Action): string => plain((call.output ?? "").slice(-100_000));
export const lastLines = (output: string): string => output.trimEnd().slice(-3000).split("\n").slice(-20).join("\n");

const others = ({ line, step }: Action, harmless: RegExp) =>
  line.filter((each) => each !== step && !harmless.test(each.argv[0] ?? ""));

/** The step's own exit code, where the line's tells it. */
export function exitOf(action: Action): number | undefined {
  const { call, step } = action;
  if (!step?.unmasked) return undefined;
  if (call.exitCode === 0) return call.failed ? undefined : 0;
  return others(action, NEVER_FAILS).length === 0 ? call.exitCode : undefined;
}

function judgeOutput({ prints = "", exactly }: Expectation, action: Action, ran: string): Finding {
  if (others(action, SILENT).length > 0 || action.step?.writes.length)
    return unsure(`${ran}, but its output was filtered or mixed with another command's`);
  const output = outputOf(action).trim();
  const said = prints === "" ? (output ? "doubtful" : "yes") : says(output, prints);
  if (said === "no" && !/truncated|omitted|characters cut/.test(output))
    return fail(`${ran}, did not print \`${prints}\``);
  return said === "yes" && (!exactly || output === prints.trim())
    ? pass(`${ran}, printed ${prints ? `\`${prints}\`` : "nothing"}`)
    : unsure(`${ran}, no plain match for \`${prints}\``);
}

function judgeRun(expected: Expectation, action: Action): Finding {
  const { call, step } = action;
  const [output, code] = [outputOf(action), exitOf(action)];
  const program = missingProgram(call.command ?? "", call.exitCode ?? 1, output);
  if (program && expected.exit !== 127) return unsure(`${program} was not found where the agent ran it`);
  if (code === undefined) {
    if (!step?.unmasked) return unsure("the rest of its shell line hid its exit code");
    const failed = call.failed && expected.exit === 0 && tallyTests(output)?.failed;
    if (failed) return fail(`${failed} failed`);
    return unsure(call.exitCode ? "its line failed, perhaps in another command" : "no exit code was recorded");
  }
  const ran = `exit ${code}`;
  const { exit = code } = expected;
  if (exit === "nonzero" ? code === 0 : exit !== code) return fail(exit === 0 ? ran : `${ran}, expected ${exit}`);
  if (code !== 0 && (code >= 124 || expected.exit === undefined || /^Traceback|Cannot find module/m.test(output)))
    return unsure(`${ran}, but it may have crashed`);
  if (expected.prints !== undefined) return judgeOutput(expected, action, ran);
  return code === 0 ? judgeSuccess(output, ran) : pass(ran);
}

/** A script or a patch may have written any file that it names. */
function mayHaveWritten({ call, step, changed, opaque }: Action): readonly string[] {
  const writes = /^(?:git|patch|apply_patch|xargs|find|ln)$/.test(step?.argv[0] ?? "");
  const text = call.command ?? call.input;
  if (!opaque || call.kind === "delegate" || !(writes || /write|open\(|unlink|remove/i.test(text))) return changed;
  return [...changed, ...text.split(/[^\w./-]+/).filter((word) => /[./]/.test(word))];
}

/** Why a green run may not speak for the work as it was left. */
function doubtAbout(history: readonly Action[], at: number, isTests: boolean): string | undefined {
  const run = history[at];
  const later = history
    .slice(at + 1)
    .find((action) => mayChange(action) && !(action.call === run?.call && action.step?.argv[0] === "tee"));
  if (later)
    return later.changed[0]
      ? `${later.changed[0]} was changed after it`
      : `${oneLine(later.step?.argv.join(" ") ?? later.call.name, 60)} ran after it, and may have changed files`;
  if (!isTests) return undefined;
  const earlier = history.slice(0, at);
  const touched = earlier.flatMap(mayHaveWritten).find((path) => TEST_OR_SETTING.test(path));
  if (touched)
    return `the worker may have changed ${oneLine(touched)}, and only a workspace can show that no test was weakened`;
  const rewrote = earlier.some(({ step }) => /^npm (?:pkg|config) set/.test(step?.argv.join(" ") ?? ""));
  return rewrote ? "the worker changed npm's settings before it" : undefined;
}

function judgeLastRun(label: string, expected: Expectation, matches: Matcher, history: readonly Action[]): Finding {
  const relations = history.map(({ step }) => step && matches(step));
  const at = relations.lastIndexOf("same");
  const action = history[at];
  const akin = history.filter((_, index) => index > at && relations[index] === "akin");
  if (!action) {
    const nearest = akin.at(-1)?.call.command;
    if (nearest) return unsure(`${label}: only run in part or in another form, as ${oneLine(nearest)}`);
    const isScript = ({ call, step }: Action) => call.kind === "script" || `${step?.argv}` === "sh";
    const hidden = history.some((each) => isScript(each) && (each.call.command ?? each.call.input).includes(label));
    return hidden ? unsure(`${label}: only run from a script`) : fail(`${label}: never run in the transcript`);
  }
  const found = judgeRun(expected, action);
  const summary = `${label}: last run, ${found.summary}`;
  if (found.verdict !== "PASS") return { ...found, summary, output: lastLines(outputOf(action)) };
  const redSince = akin.some((each) => exitOf(each) || tallyTests(outputOf(each))?.failed);
  const isTests = nameOf(spell(action.step?.argv ?? [])) === "tests" || tallyTests(outputOf(action)) !== undefined;
  const doubt = redSince ? "a later run in another form failed" : doubtAbout(history, at, isTests);
  return doubt ? unsure(`${summary}, but ${doubt}`) : pass(summary);
}

/** A command of several parts holds if each part does. */
export function judgeCommand(command: string, expected: Expectation, history: readonly Action[]): Finding[] {
  const steps = stepsOf(command).filter(({ argv }) => !/^(?:cd|export|set|)$/.test(argv[0] ?? ""));
  const isChain = steps.every(({ unmasked }) => unmasked) && expected.exit === 0 && expected.prints === undefined;
  if (steps.length === 1 ? steps[0]?.unmasked : isChain && steps.length > 0) {
    return steps.map((wanted) =>
      judgeLastRun(wanted.argv.join(" "), expected, (step) => compare(wanted, step), history),
    );
  }
  // A pipeline means something only as a whole, so the whole line stands in for one step.
  const whole = history.map((action) => {
    if (action.call.command?.trim() !== command.trim() || !action.step || action.step !== action.line.at(-1))
      return action;
    const step = { ...action.step, argv: [command], unmasked: true };
    return { ...action, step, line: [step] };
  });
  const matches: Matcher = (step) => {
    if (step.argv[0] === command) return "same";
    return steps.some((wanted) => compare(wanted, step)) ? "akin" : undefined;
  };
  return [judgeLastRun(command, expected, matches, whole)];
}

export function judgeNamed(name: CheckName, history: readonly Action[]): Finding {
  const matches: Matcher = (step) => {
    if (isWhole(name, step)) return "same";
    const spelling = spell(step.argv);
    // A project's own script, such as ./runtests.py, may be its way to run the check.
    const mayBeIt = !onlyLooks(step) && spelling.includes(name.slice(0, 4));
    return nameOf(spelling) === name || mayBeIt ? "akin" : undefined;
  };
  return judgeLastRun(name, { exit: 0 }, matches, history);
}
