import type { GradedClaim } from "../../core/report.ts";
import type { Mask } from "../../core/secrets.ts";
import type { TranscriptCall } from "../../core/transcript.ts";
import { contradiction, type Setting } from "./assertions.ts";
import { answerClaims, callClaimId, short, subjectOf } from "./decompose.ts";

export { decompose } from "./decompose.ts";
export { findingsFromTranscript } from "./findings.ts";

const UNFORCED_CAP = 0.55;

function outcomeOf({ kind, output, exitCode, failed }: TranscriptCall): Pick<GradedClaim, "verdict" | "evidence"> {
  if (failed) return { verdict: "FAIL", evidence: exitCode ? `exit ${exitCode}` : "returned an error" };
  if (output === undefined) return { verdict: "UNSURE", evidence: "no result was recorded" };
  if (kind === "delegate") return { verdict: "PASS", evidence: "returned a summary, which is only the child's word" };
  if (exitCode !== undefined) return { verdict: "PASS", evidence: `exit ${exitCode}` };
  return kind === "command"
    ? { verdict: "UNSURE", evidence: "no exit code was recorded" }
    : { verdict: "PASS", evidence: "returned a result" };
}

/** A verdict for every claim but the requirements. The answer's own words never pass. */
export async function gradeOtherClaims(setting: Setting & { readonly mask: Mask }): Promise<GradedClaim[]> {
  const { transcript, mask } = setting;
  // Masked before it is cut: half a key would no longer be recognised.
  const claims = transcript.calls.map(
    (call, at): GradedClaim => ({
      id: callClaimId(at),
      kind: "tool_execution",
      text: short(mask(subjectOf(call))),
      basis: "transcript",
      callId: call.id,
      ...outcomeOf(call),
    }),
  );
  const said = answerClaims({ ...transcript, answer: mask(transcript.answer) });
  for (const { id, kind, text, structuredOutputMechanism } of said) {
    const against = await contradiction(text, setting);
    if (against) {
      const evidence = mask([against.summary, against.output].filter(Boolean).join("\n"));
      claims.push({ id, kind, text, verdict: "FAIL", basis: "transcript", evidence });
      continue;
    }
    const capped = kind === "structured_assistant_claim" && !structuredOutputMechanism;
    const evidence = `the worker's own word${capped ? `; its form was not forced, so confidence is at most ${UNFORCED_CAP}` : ""}`;
    claims.push({ id, kind, text, verdict: "UNSURE", basis: "none", evidence });
  }
  return claims;
}
