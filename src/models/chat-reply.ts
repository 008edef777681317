import { createParser } from "eventsource-parser";
import { isRecord, parseJson } from "../core/json.ts";
import type { Json } from "../core/message.ts";
import type { Usage } from "../core/model.ts";
import { addFragment, type CallFragment, type StreamedCall } from "./chat-calls.ts";
import { Failure, streamFailure } from "./failure.ts";
import { toToolCalls, type WireReply } from "./wire.ts";

/** Journaled with the message. */
export type ChatEcho = {
  /** Under the field names that the server used. */
  readonly reasoning?: { readonly [field: string]: Json };
  readonly extra?: Json;
  /** By position, since the agent may change a call's id. */
  readonly callExtras?: readonly Json[];
};

type ReasoningDetail = { [field: string]: Json };

interface Delta {
  readonly content?: string | readonly { readonly text?: unknown }[] | null;
  readonly refusal?: string | null;
  readonly reasoning?: unknown;
  readonly reasoning_content?: unknown;
  readonly reasoning_details?: readonly ReasoningDetail[] | null;
  readonly extra_content?: Json;
  readonly tool_calls?: readonly CallFragment[] | null;
}

interface ChatUsage {
  readonly prompt_tokens?: unknown;
  readonly completion_tokens?: unknown;
  readonly total_tokens?: unknown;
  readonly prompt_cache_hit_tokens?: unknown;
  readonly prompt_tokens_details?: { readonly cached_tokens?: unknown; readonly cache_write_tokens?: unknown } | null;
  readonly cost?: unknown;
  readonly is_byok?: boolean;
  readonly cost_details?: { readonly upstream_inference_cost?: number | null } | null;
}

interface Chunk {
  readonly object?: string;
  readonly system_fingerprint?: unknown;
  readonly error?: unknown;
  readonly usage?: ChatUsage | null;
  readonly choices?: readonly {
    readonly delta?: Delta | null;
    readonly message?: Delta | null;
    readonly finish_reason?: string | null;
    readonly error?: unknown;
    readonly usage?: ChatUsage | null;
  }[];
}

/** Gemini adds its cause to the usual word, or gives the cause alone. */
const FILTERED = /^content_filter|safety|recitation|blocklist|prohibited|spii/i;

/** Puts a reply together from the text of a response: a stream of events, or one JSON value. */
export class ChatReply {
  isFromOllama = false;
  readonly #progress: (text: string) => void;
  readonly #parser = createParser({
    onEvent: ({ event, data }) => this.#onEvent(event, data),
    onError: ({ field, value = "" }) => {
      // llama.cpp has sent errors in a field of its own.
      if (field === "error") this.#onEvent(field, value);
    },
  });
  /** The body so far, until it proves to be a stream. */
  #plain: string | undefined = "";
  #done = false;
  #finishReason = "";
  readonly #text: string[] = [];
  readonly #calls: StreamedCall[] = [];
  #reasoning: Record<string, string> | undefined;
  #details: ReasoningDetail[] | undefined;
  #extra: Json | undefined;
  #usage: Usage | null = null;
  #usd: number | undefined;

  constructor(progress: (text: string) => void) {
    this.#progress = progress;
  }

  get finished(): boolean {
    return this.#done || this.#finishReason !== "";
  }

  /** Returns whether the stream has said that it is done. */
  feed(text: string): boolean {
    if (this.#plain !== undefined) this.#plain += text;
    this.#parser.feed(text);
    return this.#done;
  }

  end(): WireReply {
    // The last event may lack its blank line.
    if (!this.#done) this.#parser.feed("\n\n");
    if (this.#plain !== undefined) this.#readPlain(this.#plain.trim());
    const reason = this.#finishReason;
    const text = this.#text.join("");
    const noCalls = this.#calls.length === 0;
    if (!this.finished) throw new Failure("transient", "the connection closed before the reply ended");
    if (/error|abort|insufficient_system_resource|malformed/i.test(reason) || (reason === "tool_calls" && noCalls))
      throw new Failure("transient", `the reply ended with "${reason}" and is incomplete`);
    if (FILTERED.test(reason))
      throw new Failure("refused", `the provider's content filter stopped the reply (${reason})`);
    const cutOff = reason === "length" || reason === "max_tokens" || reason === "model_length";
    const echo = this.#echo();
    return {
      message: { role: "assistant", text, calls: toToolCalls(this.#calls, cutOff), ...(echo && { echo }) },
      cutOff,
      usage: this.#usage,
      usd: this.#usd,
    };
  }

  #readPlain(body: string): void {
    const value = parseJson(body);
    if (isRecord(value) && (value.choices || value.error)) {
      this.#onChunk(value);
      this.#done = true;
    } else if (value !== undefined || /^[^{:]/.test(body)) {
      throw new Failure("not_found", `the answer is not a chat completion: ${body}`);
    }
  }

  #onEvent(event: string | undefined, data: string): void {
    this.#plain = undefined;
    if (this.#done || event === "ping" || !data) return;
    if (data.startsWith("[DONE]")) {
      this.#done = true;
      return;
    }
    const value = parseJson(data);
    if (event === "error") throw streamFailure(isRecord(value) ? (value.error ?? value) : data);
    if (isRecord(value)) this.#onChunk(value);
    else if (!this.finished) throw new Failure("transient", "the stream held an event that is not JSON");
  }

  #onChunk(chunk: Chunk): void {
    try {
      this.#readChunk(chunk);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      if (!this.finished) throw new Failure("transient", "the reply held a field of the wrong type");
    }
  }

  #readChunk(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const error = chunk.error || choice?.error || (chunk.object === "error" && chunk);
    if (error) throw streamFailure(error);
    const usage = chunk.usage ?? choice?.usage;
    if (usage) {
      this.#onUsage(usage);
      this.isFromOllama = chunk.system_fingerprint === "fp_ollama";
    }
    if (choice?.delta) {
      this.#onDelta(choice.delta);
    } else if (choice?.message && this.#text.length + this.#calls.length === 0) {
      const { message } = choice;
      this.#onDelta({ ...message, tool_calls: message.tool_calls?.map((call, index) => ({ ...call, index })) });
    }
    if (choice?.finish_reason) this.#finishReason = String(choice.finish_reason);
  }

  #onDelta(delta: Delta): void {
    const { content, tool_calls: fragments, reasoning_details: details } = delta;
    const text = (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content) || delta.refusal;
    const field = typeof delta.reasoning_content === "string" ? "reasoning_content" : "reasoning";
    const thought = delta[field];
    if (thought && typeof thought === "string") {
      this.#reasoning ??= {};
      this.#reasoning[field] = (this.#reasoning[field] ?? "") + thought;
    }
    if (details) for (const detail of details) this.#addDetail(detail);
    if (fragments) for (const fragment of fragments) addFragment(this.#calls, fragment);
    if (delta.extra_content) this.#extra = delta.extra_content;
    if (text && typeof text === "string") {
      this.#text.push(text);
      this.#progress(text);
    } else if (thought || details?.length || fragments?.length) {
      this.#progress("");
    }
  }

  /** OpenRouter streams a signed block in pieces, and wants it back whole. */
  #addDetail(detail: ReasoningDetail): void {
    this.#details ??= [];
    const last = this.#details.at(-1);
    if (!last || last.signature || last.type !== detail.type || last.index !== detail.index || detail.data) {
      this.#details.push(detail);
      return;
    }
    for (const [field, value] of Object.entries(detail)) {
      if (value) last[field] = field === "text" || field === "summary" ? `${last[field] ?? ""}${value}` : value;
    }
  }

  #onUsage(usage: ChatUsage): void {
    if (typeof usage.cost === "number" && usage.cost >= 0)
      this.#usd = usage.cost + ((usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0);
    // Zeros are a placeholder: no prompt is empty.
    const promptTokens = count(usage.prompt_tokens) || this.#usage?.promptTokens;
    // Gemini counts thinking in the total only.
    const completionTokens = Math.max(count(usage.completion_tokens), count(usage.total_tokens) - (promptTokens ?? 0));
    if (!promptTokens || (this.#usage && !completionTokens)) return;
    const cacheReadTokens = count(usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens);
    const cacheWriteTokens = count(usage.prompt_tokens_details?.cache_write_tokens);
    this.#usage = {
      promptTokens,
      completionTokens,
      ...(cacheReadTokens > 0 && { cacheReadTokens }),
      ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    };
  }

  #echo(): ChatEcho | undefined {
    const reasoning = this.#details ? { reasoning_details: this.#details } : this.#reasoning;
    const signed = this.#calls.some((call) => call.extra);
    if (!reasoning && !signed && !this.#extra) return undefined;
    return {
      ...(reasoning && { reasoning }),
      ...(this.#extra && { extra: this.#extra }),
      ...(signed && { callExtras: this.#calls.map((call) => call.extra ?? null) }),
    };
  }
}

const count = (value: unknown): number => (typeof value === "number" && value > 0 ? Math.round(value) : 0);
