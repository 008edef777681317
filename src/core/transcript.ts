import type { ModelCost } from "./cost.ts";
import type { ClaimKind, EvidenceTier } from "./report.ts";

/** One tool call and its own result row, whichever agent's format it came in. */
export interface TranscriptCall {
  /** Unique within the transcript. */
  readonly id: string;
  readonly name: string;
  /** `script` is code that may do anything; `other` is a tool that we do not know. */
  readonly kind: "command" | "edit" | "read" | "script" | "delegate" | "other";
  /** Its arguments, as JSON text where the format has that. */
  readonly input: string;
  /** The shell line of a `command`, out of any `bash -lc` wrapper. */
  readonly command?: string;
  /** The folder that a command was told to run in. */
  readonly workdir?: string;
  /** The files that an `edit` or a `read` names. */
  readonly paths?: readonly string[];
  /** Absent when the call has no result row. */
  readonly output?: string;
  /** Of the whole shell line. Absent when it is not known, as for a command left running. */
  readonly exitCode?: number;
  /** The row records an error or a non-zero exit. */
  readonly failed: boolean;
  readonly messageIndex: number;
  /** The session of the child that made it. Absent for the top agent. */
  readonly child?: string;
}

export interface Transcript {
  readonly format: string;
  /** T2 only if every call can be seen. */
  readonly tier: Exclude<EvidenceTier, "T3">;
  /** Why the tier is lower, or what else a reader should know. */
  readonly caveats: readonly string[];
  /** The first thing that the user asked. */
  readonly prompt?: string;
  /** The top agent's final text. */
  readonly answer: string;
  readonly answerIndex: number;
  /** How the answer's shape was forced, if it was. */
  readonly forcedOutput?: AtomicClaim["structuredOutputMechanism"];
  /** Of the whole tree, in the order that they were made. */
  readonly calls: readonly TranscriptCall[];
  /** Something was written or run, even if `calls` cannot show it. */
  readonly hadEffects: boolean;
  /** Empty when the format records none. */
  readonly costs: readonly ModelCost[];
  /** `delegate_task`, `moa`. */
  readonly expensiveTools: readonly string[];
  /** In epoch milliseconds. */
  readonly startedAt?: number;
  /** The commit that the work started from. */
  readonly commit?: string;
  readonly cwd?: string;
}

/** The bridge's shape of a claim. */
export interface AtomicClaim {
  readonly id: string;
  readonly kind: ClaimKind;
  readonly text: string;
  readonly source: { readonly messageIndex: number; readonly toolName?: string; readonly toolCallId?: string };
  /** Only ever a tool's result row. */
  readonly embeddedEvidence?: string;
  readonly suggestedOracle?: "tool_result" | "file_path_in_result" | "git_in_result" | "manual";
  readonly structuredOutputMechanism?:
    | "response_format"
    | "strict_tool"
    | "verify_claims_tool"
    | "plugin_complete_structured";
}
