import { isRecord, parseJson } from "../core/json.ts";
import type { AssistantMessage, ToolCall } from "../core/message.ts";
import type { ModelRequest, ModelSettings, Usage } from "../core/model.ts";

/** What is known of a model, whether configured or passed in by a program. */
export type ModelFacts = Pick<ModelSettings, "name" | "contextLength" | "maxTokens" | "price" | "timeoutMs"> & {
  readonly provider: string;
  readonly baseUrl?: string;
};

/** One try at a request. Cheaper than an AbortController, which every request would pay for. */
export interface Attempt {
  readonly maxTokens: number | undefined;
  /** Puts off the deadline. */
  progress(text: string): void;
  /** Says how to hang up. Replaces the previous one, and runs at once if the attempt is over. */
  onCancel(hangUp: () => void): void;
}

export interface WireReply {
  readonly message: AssistantMessage;
  readonly cutOff: boolean;
  readonly usage: Usage | null;
  /** What the provider says that it charged. */
  readonly usd?: number;
  /** The window that the server says it has. */
  readonly window?: number;
}

/** Speaks one protocol. Retries, deadlines and prices are not its business. */
export type Wire = (request: ModelRequest, attempt: Attempt) => Promise<WireReply>;

/** Half an emoji, left by cutting text, makes strict servers refuse the whole request. */
export const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, "\uFFFD");

export interface RawCall {
  id: string;
  name: string;
  arguments: string;
}

const CUT_OFF =
  "This call did not run: your reply hit the output limit before its arguments ended. Do the work in smaller pieces.";
const MALFORMED = "This call did not run: its arguments were not one valid JSON object. Send it again, corrected.";

export function toToolCalls(calls: readonly RawCall[], cutOff: boolean): ToolCall[] {
  return calls.map(({ id, name, arguments: text }, index) => {
    const call = { id, name: name || "unnamed", arguments: "{}" };
    const value = parseJson(text);
    if (isRecord(value)) return { ...call, arguments: text };
    // Some servers encode the arguments twice.
    if (typeof value === "string" && isRecord(parseJson(value))) return { ...call, arguments: value };
    if (cutOff && index === calls.length - 1) return { ...call, fault: CUT_OFF };
    return text.trim() === "" || value === null ? call : { ...call, fault: MALFORMED };
  });
}
