export type Json = string | number | boolean | null | readonly Json[] | { readonly [key: string]: Json };

export interface ToolCall {
  /** Unique within its session. */
  readonly id: string;
  readonly name: string;
  /** Always the text of a JSON object, so that the history stays valid for every provider. */
  readonly arguments: string;
  /** Why the call must not run: its arguments were malformed or cut off. Written for the model. */
  readonly fault?: string;
}

export interface UserMessage {
  readonly role: "user";
  readonly text: string;
  /** `data:` or `https:` URLs. */
  readonly images?: readonly string[];
}

export interface AssistantMessage {
  readonly role: "assistant";
  readonly text: string;
  readonly calls: readonly ToolCall[];
  /** What the provider wants back unchanged, such as reasoning or thought signatures. Only models/ looks inside. */
  readonly echo?: Json;
}

export interface ToolMessage {
  readonly role: "tool";
  readonly callId: string;
  readonly name: string;
  readonly text: string;
}

/** A message never changes, so a model client may cache its bytes by identity. */
export type Message = UserMessage | AssistantMessage | ToolMessage;
