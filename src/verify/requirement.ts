import type { Requirement } from "../core/brief.ts";
import type { GradedClaim } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { Finding } from "./check.ts";
import type { OpenQuestion } from "./work.ts";

/** Checks pass a bullet only if they cover all of it. Evidence is one line, and then any output. */
export function claimFor(
  { id, text }: Requirement,
  findings: readonly Finding[],
  rest: readonly string[],
  basis: "check" | "transcript",
  mask: Mask,
): GradedClaim {
  const claim = { id, kind: "user_requirement", text: mask(text) } as const;
  if (findings.length === 0) {
    return { ...claim, verdict: "UNSURE", basis: "none", evidence: "no check covers this bullet" };
  }
  const failed = findings.filter(({ verdict }) => verdict === "FAIL");
  const covered = rest.length === 0 && findings.every(({ verdict }) => verdict === "PASS");
  const verdict = failed.length > 0 ? "FAIL" : covered ? "PASS" : "UNSURE";
  const shown = failed.length > 0 ? failed : findings;
  const unchecked = verdict === "UNSURE" && rest.length > 0 ? [`no check covers: ${rest.join("; ")}`] : [];
  const summary = [...shown.map((finding) => finding.summary), ...unchecked].join("; ").replaceAll("\n", " ");
  const outputs = new Set(shown.flatMap(({ output }) => output || []));
  return { ...claim, verdict, basis, evidence: mask([summary, ...outputs].join("\n")) };
}

/** What the judge is asked of a bullet. Nothing, if checks settled it or one of them could not run. */
export function questionFor(
  requirement: Requirement,
  findings: readonly Finding[],
  rest: readonly string[],
  mask: Mask,
): OpenQuestion | undefined {
  const unsettled = findings.filter(({ verdict }) => verdict !== "PASS");
  if (unsettled.some(({ verdict, forJudge }) => verdict === "FAIL" || forJudge === undefined)) return undefined;
  if (findings.length > 0 && unsettled.length + rest.length === 0) return undefined;
  const lines = findings.map(({ verdict, summary, forJudge }) => [`${verdict}: ${summary}`, forJudge].filter(Boolean));
  return { requirement, findings: mask(lines.flat().join("\n")) };
}
