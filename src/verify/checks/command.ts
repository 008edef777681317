import { stripVTControlCharacters } from "node:util";
import type { Requirement } from "../../core/brief.ts";
import type { Workspace } from "../../core/workspace.ts";
import { type CommandCheck, type Finding, fail, pass, unsure } from "../check.ts";
import { missingProgram, withheld } from "./environment.ts";
import { tallyTests } from "./tally.ts";
import { says } from "./text.ts";

export interface Run {
  /** `null` when it was ended for taking too long. */
  readonly exitCode: number | null;
  /** Masked. */
  readonly output: string;
}

interface Setting {
  readonly workspace: Workspace;
  readonly requirements: readonly Requirement[];
}

const LAST_LINES = 30;
const LAST_PASSING_LINES = 8;
const FIRST_FAILURE_LINES = 20;
const LONGEST_LINE = 240;
const FIRST_FAILURE = /^\s*(?:not ok|✖|●|FAIL|--- FAIL|E {3}|_{3,} \w|error\b|\w*Error\b)|: error\b/;
const LIBRARY_FRAME = /^\s*(?:at )?[\w .<>[\]]*\(?(?:node:|\S*\/node_modules\/)\S+:\d+:\d+\)?$/;
/** npm repeats the script before it runs it. That is not the program's output. */
const NPM_BANNER = /^\n> .+\n> .+\n\n/;
/** The program never got as far as choosing its exit code. */
const NEVER_STARTED =
  /Cannot find module|can't open file|No module named|Missing script|No rule to make target|^\S*sh: .*No such file/m;
const CRASHED = /^Traceback \(most recent|^(?:Syntax|Indentation|Reference|Type)Error\b/m;

/** The end of the output, and the first failure too where many passing tests would push it out of sight. */
function excerpt(output: string): string {
  const lines = output.split("\n").filter((line) => line.trim() && !LIBRARY_FRAME.test(line.slice(0, LONGEST_LINE)));
  const tail = Math.max(0, lines.length - LAST_LINES);
  const first = lines.findIndex((line) => FIRST_FAILURE.test(line));
  const early = first >= 0 && first < tail ? lines.slice(first, Math.min(tail, first + FIRST_FAILURE_LINES)) : [];
  const gap = early.length > 0 && first + early.length < tail ? ["…"] : [];
  return [...early, ...gap, ...lines.slice(tail)].map((line) => line.slice(0, LONGEST_LINE)).join("\n");
}

const isAskedFor = (program: string, requirements: readonly Requirement[]) =>
  requirements.some(
    ({ text, section }) =>
      section !== "out_of_scope" && /^(?:install|add|create|provide)\b/i.test(text) && says(text, program) === "yes",
  );

function judgeOutput({ prints = "", exactly }: CommandCheck, output: string, ran: string): Finding {
  const printed = output.replace(NPM_BANNER, "");
  if (prints === "") return printed.trim() ? fail(`${ran}, expected no output`) : pass(`${ran}, no output`);
  const said = says(printed, prints);
  if (said === "no") return fail(`${ran}, did not print \`${prints}\``);
  if (said === "doubtful") return unsure(`${ran}, no plain match for \`${prints}\``);
  if (exactly && printed.trim() !== prints.trim().replaceAll("\\n", "\n").trim())
    return fail(`${ran}, printed more than \`${prints}\``);
  return pass(`${ran}, printed \`${prints}\``);
}

/** For a command that exited 0. */
export function judgeSuccess(output: string, ran: string): Finding {
  const tally = tallyTests(output);
  if (!tally) return pass(ran);
  if (tally.failed > 0) return unsure(`${ran}, but its output reports ${tally.failed} failed`);
  if (tally.passed === 0) return unsure(`${ran}, but no test ran: none was found, or all were skipped`);
  return pass(`${ran}, ${tally.passed} passed`);
}

function judgeExit(check: CommandCheck, exitCode: number, output: string, setting: Setting): Finding {
  const { command, exit } = check;
  const ran = `exit ${exitCode}`;
  const program = missingProgram(command, exitCode, output);
  if (program && exit !== 127)
    return isAskedFor(program, setting.requirements)
      ? fail(`${ran}, ${program} was not found`)
      : unsure(`${program} was not found. Install it or put it on PATH, then verify again`);
  const cause = exitCode === 0 ? undefined : withheld(output, setting.workspace);
  if (cause) return unsure(`${ran}: ${cause}`);
  if (exit === 0 && exitCode !== 0 && /^\w+$/.test(command) && /^usage: /im.test(output))
    return unsure(`${ran}: it wants arguments. Write the whole command in the bullet`);

  const wrongExit = exit === "nonzero" ? exitCode === 0 : exit !== undefined && exit !== exitCode;
  if (wrongExit) return fail(exit === 0 ? ran : `${ran}, expected ${exit}`);
  if (exitCode !== 0 && NEVER_STARTED.test(output)) return fail(`${ran}, but only because it could not start`);
  if (check.prints === undefined && exitCode === 0) return judgeSuccess(output, ran);

  const finding = check.prints === undefined ? pass(ran) : judgeOutput(check, output, ran);
  // A stack trace quotes source lines, so it can hold any text; `grep` finding nothing is silent and exits 1.
  const foundNothing = check.prints === "" && exitCode === 1;
  const unexpected = exitCode !== 0 && !foundNothing && (exit === undefined || CRASHED.test(output));
  return finding.verdict === "PASS" && unexpected ? unsure(`${finding.summary}, but it may have crashed`) : finding;
}

/** What one run says about one check. The summary leaves the command for the caller to name. */
export function judgeRun(check: CommandCheck, run: Run, setting: Setting): Finding {
  const output = stripVTControlCharacters(run.output).replace(/\r\n?/g, "\n");
  const finding =
    run.exitCode === null
      ? unsure("it did not end in time. A check must end by itself, so no server or watch mode")
      : judgeExit(check, run.exitCode, output, setting);
  const shown = excerpt(output);
  if (finding.verdict !== "PASS") return { ...finding, output: shown };
  return shown ? { ...finding, output: shown.split("\n").slice(-LAST_PASSING_LINES).join("\n") } : finding;
}
