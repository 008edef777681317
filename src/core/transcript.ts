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

/** A row of a session, in the shape of Hermes's export. Unused fields are null. */
export interface HermesMessage {
  readonly id: number;
  readonly session_id: string;
  readonly role: "user" | "assistant" | "tool";
  readonly content: string;
  readonly tool_calls:
    | readonly {
        readonly id: string;
        readonly type: "function";
        readonly function: { readonly name: string; readonly arguments: string };
      }[]
    | null;
  readonly tool_call_id: string | null;
  readonly tool_name: string | null;
  readonly timestamp: number;
  readonly finish_reason: string | null;
  /** Ours: the call of the script that made this call. The model never saw the row. */
  readonly script_call_id?: string;
}

/** Times are in epoch seconds. */
export interface SessionSummary {
  readonly id: string;
  readonly parent_session_id: string | null;
  readonly title: string;
  readonly cwd: string;
  readonly model: string | null;
  readonly started_at: number;
  readonly ended_at: number | null;
  readonly api_call_count: number;
  readonly input_tokens: number;
  readonly output_tokens: number;
  readonly estimated_cost_usd: number | null;
  readonly cost_source: "estimated" | "none";
  readonly billing_provider: string | null;
  /** Ours: its tasks, oldest first. */
  readonly task_ids: readonly string[];
  /** Ours: the totals by model, without the children's. */
  readonly model_costs: readonly ModelCost[];
}

/** One line of a Hermes export. */
export interface HermesSession extends SessionSummary {
  readonly source: string;
  readonly end_reason: string | null;
  readonly message_count: number;
  readonly tool_call_count: number;
  readonly messages: readonly HermesMessage[];
}
