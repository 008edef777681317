import type { Requirement } from "../core/brief.ts";
import type { GradedClaim, Report } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { Transcript } from "../core/transcript.ts";
import { placeOf, runChecks } from "./checks/run.ts";
import { findingsFromTranscript, gradeOtherClaims } from "./claims/index.ts";
import { grade } from "./grade.ts";
import { planCheck } from "./grammar/plan.ts";
import { unlessRead } from "./hidden.ts";
import { claimFor, questionFor } from "./requirement.ts";
import type { OpenQuestion, Work } from "./work.ts";

export { correctionFor } from "./correction.ts";
export { planCheck, type Work };

/**
 * Grades the workspace as it is now, and changes nothing: checks first, then the judge for what they leave open, then
 * the worker's own claims against all that. Rejects when the signal aborts.
 */
export async function verifyWork(work: Work): Promise<Report> {
  const { judge, transcript, workspace, mask, signal } = work;
  const place = placeOf(work);
  const claims = new Map<string, GradedClaim>();
  const open: OpenQuestion[] = [];
  // One at a time: two test suites at once would fight over ports and cores.
  for (const requirement of work.requirements) {
    signal.throwIfAborted();
    const { checks, rest } = planCheck(requirement);
    const findings = await runChecks(checks, work, place);
    claims.set(requirement.id, claimFor(requirement, findings, rest, "check", mask));
    const question = questionFor(requirement, findings, rest, mask);
    if (question) open.push(question);
  }

  const judged = judge && open.length > 0 ? await judge(work, open) : [];
  // Only what was asked: the judge cannot overturn a check.
  for (const { requirement } of open) {
    const verdict = judged.find(({ id }) => id === requirement.id);
    if (verdict) claims.set(requirement.id, verdict);
  }

  const requirementClaims = work.requirements.flatMap((requirement) => {
    const claim = claims.get(requirement.id);
    return claim ? unlessRead(claim, requirement, transcript, workspace.policy.hidden) : [];
  });
  const others = transcript ? await gradeOtherClaims({ transcript, requirementClaims, workspace, mask }) : [];
  return grade([...requirementClaims, ...others], { tier: "T3", hadEffects: work.baseline !== undefined });
}

export interface Account {
  readonly requirements: readonly Requirement[];
  readonly transcript: Transcript;
  /** `verify.checks` */
  readonly checks: Readonly<Record<string, string>>;
  readonly mask: Mask;
}

/** Grades work that there is no workspace for, by what its transcript shows. */
export async function verifyTranscript({ requirements, transcript, checks, mask }: Account): Promise<Report> {
  const requirementClaims = requirements.map((requirement) => {
    const plan = planCheck(requirement);
    const findings = findingsFromTranscript(plan.checks, transcript, { checks });
    return unlessRead(claimFor(requirement, findings, plan.rest, "transcript", mask), requirement, transcript);
  });
  const others = await gradeOtherClaims({ transcript, requirementClaims, mask });
  return grade([...requirementClaims, ...others], transcript);
}
