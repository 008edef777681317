import type { Requirement } from "../core/brief.ts";
import type { GradedClaim, Report } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { Finding } from "./check.ts";
import { placeOf, runChecks } from "./checks/run.ts";
import { grade } from "./grade.ts";
import { planCheck } from "./grammar/plan.ts";
import type { Work } from "./work.ts";

export type { Check, Plan } from "./check.ts";
export { correctionFor } from "./correction.ts";
export { planCheck, type Work };

/** Checks pass a bullet only if they cover all of it. Evidence is one line, and then any output. */
function claimFor(
  { id, text }: Requirement,
  findings: readonly Finding[],
  rest: readonly string[],
  mask: Mask,
): GradedClaim {
  const claim = { id, kind: "user_requirement", text: mask(text) } as const;
  if (findings.length === 0)
    return { ...claim, verdict: "UNSURE", basis: "none", evidence: "no check covers this bullet" };

  const failed = findings.filter(({ verdict }) => verdict === "FAIL");
  const covered = rest.length === 0 && findings.every(({ verdict }) => verdict === "PASS");
  const verdict = failed.length > 0 ? "FAIL" : covered ? "PASS" : "UNSURE";
  const shown = failed.length > 0 ? failed : findings;
  const unchecked = verdict === "UNSURE" && rest.length > 0 ? [`no check covers: ${rest.join("; ")}`] : [];
  const summary = [...shown.map((finding) => finding.summary), ...unchecked].join("; ").replaceAll("\n", " ");
  const outputs = new Set(shown.flatMap(({ output }) => output || []));
  return { ...claim, verdict, basis: "check", evidence: mask([summary, ...outputs].join("\n")) };
}

/** Checks every requirement against the workspace as it is now, and changes nothing. Rejects when the signal aborts. */
export async function verifyWork(work: Work): Promise<Report> {
  const place = placeOf(work);
  const claims: GradedClaim[] = [];
  // One at a time: two test suites at once would fight over ports and cores.
  for (const requirement of work.requirements) {
    work.signal.throwIfAborted();
    const { checks, rest } = planCheck(requirement);
    claims.push(claimFor(requirement, await runChecks(checks, work, place), rest, work.mask));
  }
  return grade(claims, { tier: "T3", hadEffects: work.baseline !== undefined });
}
