import type { GradedClaim, Report, Verdict } from "../core/report.ts";
import { oneLine } from "../core/text.ts";
import { count } from "./format.ts";
import { type Colour, paint } from "./output.ts";

const COLOURS: Record<Verdict, Colour> = { PASS: "green", FAIL: "red", UNSURE: "yellow" };

const tint = (colour: Colour, text: string) => paint(colour, text, process.stdout);

const claimLines = ({ verdict, text, evidence }: GradedClaim) => [
  `  ${tint(COLOURS[verdict], verdict.padEnd(6))}  ${oneLine(text, 300)}`,
  ...(evidence ? [`          ${tint("dim", oneLine(evidence, 600))}`] : []),
];

/** The report for a terminal: the claims that decide the grade, and a count of the rest. */
export function foldedReport({ confidence, status, evidence_tier, escalated, claims }: Report): string {
  const deciding = claims.filter(
    ({ kind, verdict }) => kind === "user_requirement" || (kind !== "tool_execution" && verdict === "FAIL"),
  );
  const folded = claims.length - deciding.length;
  return [
    `${tint("bold", `Report: ${confidence}`)} ${tint("dim", `(${status}, evidence ${evidence_tier})`)}`,
    ...deciding.flatMap(claimLines),
    ...(folded > 0 ? [tint("dim", `  and ${count(folded, "other claim")}; --json or a pipe shows them all`)] : []),
    ...(escalated ? ["  The corrections are used up: a person must take over."] : []),
  ].join("\n");
}
