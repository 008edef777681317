import type { Requirement } from "../../core/brief.ts";
import { excerpt } from "../../core/conversation.ts";
import { oneLine } from "../../core/text.ts";
import type { AtomicClaim, Transcript, TranscriptCall } from "../../core/transcript.ts";
import { assertionsIn, structuredClaimsIn } from "./statements.ts";

const EVIDENCE_CHARS = 800;
const TEXT_CHARS = 160;
const ALREADY_ONE_LINE = /^[ -~]*$/;

export const callClaimId = (index: number): string => `tool-${index + 1}`;

export const subjectOf = ({ name, command, paths, input }: TranscriptCall): string =>
  `${name}: ${command ?? (paths?.length ? paths.join(", ") : input)}`;

/** Most lines need no cleaning, and there may be 100,000 of them. */
export const short = (text: string): string =>
  text.length <= TEXT_CHARS && ALREADY_ONE_LINE.test(text) ? text : oneLine(text.slice(0, 2 * TEXT_CHARS), TEXT_CHARS);

function oracleFor({ kind, command, output }: TranscriptCall): NonNullable<AtomicClaim["suggestedOracle"]> {
  // A child's summary is only its word.
  if (output === undefined || kind === "delegate") return "manual";
  if (kind === "edit") return "file_path_in_result";
  return command?.startsWith("git ") ? "git_in_result" : "tool_result";
}

const callClaim = (call: TranscriptCall, index: number): AtomicClaim => ({
  id: callClaimId(index),
  kind: "tool_execution",
  text: short(subjectOf(call)),
  source: { messageIndex: call.messageIndex, toolName: call.name, toolCallId: call.id },
  ...(call.output !== undefined && { embeddedEvidence: excerpt(call.output, EVIDENCE_CHARS) }),
  suggestedOracle: oracleFor(call),
});

export function answerClaims({ answer, answerIndex, forcedOutput }: Transcript): AtomicClaim[] {
  const common = { source: { messageIndex: answerIndex }, suggestedOracle: "manual" } as const;
  const forced = forcedOutput ? { structuredOutputMechanism: forcedOutput } : {};
  return [
    ...assertionsIn(answer).map(
      (text, at): AtomicClaim => ({ id: `say-${at + 1}`, kind: "assistant_assertion", text, ...common }),
    ),
    ...structuredClaimsIn(answer).map(
      (text, at): AtomicClaim => ({
        id: `claim-${at + 1}`,
        kind: "structured_assistant_claim",
        text,
        ...common,
        ...forced,
      }),
    ),
  ];
}

/** Requirements, then calls in their order, then what the answer says. */
export function decompose(transcript: Transcript, requirements: readonly Requirement[]): AtomicClaim[] {
  const asked = requirements.map(
    ({ id, text }): AtomicClaim => ({ id, kind: "user_requirement", text, source: { messageIndex: 0 } }),
  );
  return [...asked, ...transcript.calls.map(callClaim), ...answerClaims(transcript)];
}
