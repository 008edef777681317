import type { Requirement } from "../core/brief.ts";
import type { GradedClaim, Report } from "../core/report.ts";

const HIDDEN_LINES = 12;
/** With many failures, the later ones come without their output, so that the message fits a small window. */
const FAILURES_WITH_OUTPUT = 6;

const HIDDEN_FAILED = "A hidden check failed.";
const OPENING =
  "The work is not done yet. Your result was checked independently, in a fresh shell on a copy of the working folder, " +
  "and this failed:";

const CLOSING =
  "Find the cause and fix it. Do not weaken, skip or delete a test or a check, and do not special-case its inputs. " +
  "Confirm the fix yourself where you can, then give your whole final answer again: every requirement will be " +
  "checked again. If one cannot be met, say which and why.";

const indented = (lines: readonly string[]) => lines.map((line) => `    ${line}`).join("\n");

/** Evidence is one line of summary, which names the check, and then the command's output. */
function describe({ kind, basis, text, evidence }: GradedClaim, hidden: boolean, withOutput: boolean): string {
  const [summary, ...lines] = evidence.split("\n");
  if (basis === "judge") {
    // A judge's reasons restate the bullet.
    if (hidden) return HIDDEN_FAILED;
    return [`Requirement: ${text}`, `A reviewer found: ${summary}`, ...(withOutput ? lines : [])].join("\n");
  }
  if (hidden) {
    // Runners and shells echo the command, and with it what the bullet expects.
    const spans = [...text.matchAll(/`([^`]+)`/g)].map(([, span = ""]) => span);
    const secrets = [text, ...spans, summary?.split(": ")[0] ?? ""].filter(Boolean);
    const output = lines.slice(-HIDDEN_LINES).filter((line) => !secrets.some((secret) => line.includes(secret)));
    return withEnding(HIDDEN_FAILED, withOutput ? output : []);
  }
  const label = kind === "user_requirement" ? "Requirement" : "Make this true, or take it back. Your answer said";
  return withEnding(`${label}: ${text}\nFound: ${summary}`, withOutput ? lines : []);
}

function withEnding(head: string, output: readonly string[]): string {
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
