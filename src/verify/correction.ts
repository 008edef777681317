import type { Requirement } from "../core/brief.ts";
import type { GradedClaim, Report } from "../core/report.ts";

const HIDDEN_LINES = 12;
/** With many failures, the later ones come without their output, so that the message fits a small window. */
const FAILURES_WITH_OUTPUT = 6;

const OPENING =
  "The work is not done yet. Your result was checked independently, in a fresh shell on a copy of the working folder, " +
  "and this failed:";

const CLOSING =
  "Find the cause and fix it. Do not weaken, skip or delete a test or a check, and do not special-case its inputs. " +
  "Confirm the fix yourself where you can, then give your whole final answer again: every requirement will be " +
  "checked again. If one cannot be met, say which and why.";

const indented = (lines: readonly string[]) => lines.map((line) => `    ${line}`).join("\n");

/** Evidence is one line of summary, which names the check, and then the command's output. */
function describe({ text, evidence }: GradedClaim, hidden: boolean, withOutput: boolean): string {
  const [summary, ...lines] = evidence.split("\n");
  const output = withOutput ? lines.slice(hidden ? -HIDDEN_LINES : 0) : [];
  const head = hidden ? "A hidden check failed." : `Requirement: ${text}\nFound: ${summary}`;
  return output.length > 0 ? `${head}\nIts output ends:\n${indented(output)}` : head;
}

/** The message that sends failed work back to its worker. */
export function correctionFor(report: Report, requirements: readonly Requirement[]): string {
  const hidden = new Set(requirements.filter(({ hidden }) => hidden).map(({ id }) => id));
  const failures = report.claims
    .filter(({ verdict, kind }) => verdict === "FAIL" && kind !== "tool_execution")
    .map((claim, index) => describe(claim, hidden.has(claim.id), index < FAILURES_WITH_OUTPUT));
  return [OPENING, ...failures, CLOSING].join("\n\n");
}
