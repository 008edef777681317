export type Verdict = "PASS" | "FAIL" | "UNSURE";
export type Confidence = "PERFECT" | "VERIFIED" | "PARTIAL" | "FEEDBACK" | "FAILED";
export type EvidenceTier = "T0" | "T1" | "T2" | "T3";
export type ClaimKind = "user_requirement" | "tool_execution" | "assistant_assertion" | "structured_assistant_claim";

export interface GradedClaim {
  readonly id: string;
  readonly kind: ClaimKind;
  readonly text: string;
  readonly verdict: Verdict;
  readonly basis: "check" | "judge" | "transcript" | "none";
  readonly evidence: string;
  /** Of a `tool_execution`: the call's id in the transcript. */
  readonly callId?: string;
}

export interface Report {
  readonly confidence: Confidence;
  readonly status: "verified" | "failed" | "unsure";
  readonly evidence_tier: EvidenceTier;
  /** Still FEEDBACK after the last correction: a person must take over. */
  readonly escalated: boolean;
  readonly claims: readonly GradedClaim[];
}
