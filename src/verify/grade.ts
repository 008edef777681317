import type { Confidence, EvidenceTier, GradedClaim, Report } from "../core/report.ts";

export interface Evidence {
  readonly tier: EvidenceTier;
  /** The task wrote or ran something. */
  readonly hadEffects: boolean;
}

export const STATUS: Readonly<Record<Confidence, Report["status"]>> = {
  PERFECT: "verified",
  VERIFIED: "verified",
  PARTIAL: "verified",
  FEEDBACK: "failed",
  FAILED: "unsure",
};

function confidenceOf(claims: readonly GradedClaim[]): Confidence {
  // A red test run on the way to green is a fact, not a failure.
  if (claims.some(({ kind, verdict }) => verdict === "FAIL" && kind !== "tool_execution")) return "FEEDBACK";
  const requirements = claims.filter(({ kind }) => kind === "user_requirement");
  const passed = requirements.filter(({ verdict }) => verdict === "PASS");
  if (passed.length === 0) return "FAILED";
  if (passed.length < requirements.length) return "PARTIAL";
  return passed.some(({ basis }) => basis === "judge") ? "VERIFIED" : "PERFECT";
}

/** Thin evidence lowers a good grade. It never raises a bad one. */
export function capConfidence(confidence: Confidence, { tier, hadEffects }: Evidence): Confidence {
  if (confidence !== "PERFECT" && confidence !== "VERIFIED") return confidence;
  if (tier === "T0") return "PARTIAL";
  if (tier === "T1") return hadEffects ? "PARTIAL" : "VERIFIED";
  return confidence;
}

export function grade(claims: readonly GradedClaim[], evidence: Evidence): Report {
  const confidence = capConfidence(confidenceOf(claims), evidence);
  return { confidence, status: STATUS[confidence], evidence_tier: evidence.tier, escalated: false, claims };
}
