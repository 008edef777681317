import type { AssistantMessage, Message } from "./message.ts";
import type { ToolSpec } from "./tool.ts";

/** US dollars per million tokens. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

/** One model of the configuration, with every default and inherited field filled in. */
export interface ModelSettings {
  /** The provider's name for it. */
  readonly name: string;
  readonly provider: "openai" | "anthropic" | "openrouter" | "custom";
  readonly api: "chat_completions" | "responses" | "anthropic_messages";
  readonly baseUrl: string;
  readonly apiKey?: string;
  readonly contextLength?: number;
  readonly maxTokens?: number;
  readonly reasoningEffort?: string;
  readonly price?: Price;
  /** How long a request may go without progress. */
  readonly timeoutMs?: number;
}

export interface Usage {
  /** Cached tokens included. */
  readonly promptTokens: number;
  readonly completionTokens: number;
  readonly cacheReadTokens?: number;
  readonly cacheWriteTokens?: number;
}

/** What one request cost. `null` is unknown, never free. */
export interface Charge {
  readonly model: string;
  readonly provider: string;
  readonly usage: Usage | null;
  readonly usd: number | null;
  /** Given where an outside worker reports several requests as one. */
  readonly requests?: number;
}

export interface ModelRequest {
  readonly system: string;
  readonly messages: readonly Message[];
  /** The data of those images of the messages that are only stand-ins. */
  readonly images?: ReadonlyMap<string, Uint8Array>;
  /** The same array at every step, so that its bytes can be cached too. */
  readonly tools: readonly ToolSpec[];
  /** Keeps the tools in the prompt, but asks for text. */
  readonly textOnly?: boolean;
  readonly maxTokens?: number;
  readonly signal: AbortSignal;
  /** Real progress: text, or an empty string for reasoning and call fragments. Never called for a keep-alive. */
  readonly onProgress?: (text: string) => void;
  /** The attempt is given up, along with any text that it streamed. */
  readonly onRetry?: (cause: string, waitMs: number) => void;
}

export interface ModelReply {
  /** Call ids are the provider's: they may be empty or reused, which the agent mends. */
  readonly message: AssistantMessage;
  /** The reply hit the output limit. */
  readonly cutOff: boolean;
  readonly charge: Charge;
}

export interface Model {
  readonly name: string;
  /** In tokens: configured, looked up, learnt from a refusal, or else a cautious default. */
  readonly contextLength: number;
  /** The configured limit on a reply. */
  readonly maxTokens?: number;
  /** Retries what is transient. Rejects with `context_overflow`, `model_failed`, or the signal's reason. */
  reply(request: ModelRequest): Promise<ModelReply>;
  /** In US dollars; `null` when the model has no known price. */
  priceOf(usage: Usage): Promise<number | null>;
}
