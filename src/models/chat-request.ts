import type { AssistantMessage, Message } from "../core/message.ts";
import type { ModelRequest, ModelSettings } from "../core/model.ts";
import type { ToolSpec } from "../core/tool.ts";
import type { ChatEcho } from "./chat-reply.ts";
import type { Dialect, OptionalField } from "./dialect.ts";
import { wellFormed } from "./wire.ts";

/** Siblings share a system text, so a few suffice. */
const SYSTEM_TEXTS_KEPT = 64;

/** Builds request bodies in pieces, serialising each tool list, system text and message once. */
export function chatEncoder({ name, reasoningEffort: effort }: ModelSettings, dialect: Dialect) {
  const sends = (field: OptionalField) => !dialect.omits.includes(field);
  const options = {
    model: name,
    stream: true,
    ...(sends("stream_options") && { stream_options: { include_usage: true } }),
    ...(effort &&
      sends("reasoning_effort") &&
      (dialect.openRouter ? { reasoning: { effort } } : { reasoning_effort: effort })),
  };
  const heads = new WeakMap<readonly ToolSpec[], Buffer>();
  const systems = new Map<string, Buffer>();
  const conversations = new WeakMap<Message, ConversationBytes>();
  const serialise = (message: Message, marked = false) => `,${JSON.stringify(toChat(message, dialect, marked))}`;

  function headOf(specs: readonly ToolSpec[]): Buffer {
    const tools = specs.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    const json = JSON.stringify(tools.length > 0 ? { ...options, tools } : options);
    return Buffer.from(`${json.slice(0, -1)},"messages":[`);
  }
  const systemOf = (text: string) =>
    Buffer.from(JSON.stringify({ role: "system", content: contentOf(text, dialect.marksCache) }));
  const newConversation = () => new ConversationBytes(serialise);

  return ({ system, messages, tools, textOnly }: ModelRequest, maxTokens: number | undefined): Buffer[] => {
    if (systems.size > SYSTEM_TEXTS_KEPT) systems.clear();
    const pieces = [cached(heads, tools, headOf)];
    if (system) pieces.push(cached(systems, system, systemOf));
    const [first] = messages;
    const marked = dialect.marksCache ? messages.at(-1) : undefined;
    if (first) {
      const bytes = cached(conversations, first, newConversation).of(marked ? messages.slice(0, -1) : messages);
      const [opening, ...rest] = marked ? [...bytes, Buffer.from(serialise(marked, true))] : bytes;
      // Each message starts with a comma.
      if (opening) pieces.push(system ? opening : opening.subarray(1), ...rest);
    }
    const limit = maxTokens ? `,"${dialect.tokenField}":${maxTokens}` : "";
    const choice = textOnly && tools.length > 0 && sends("tool_choice") ? ',"tool_choice":"none"' : "";
    pieces.push(Buffer.from(`]${limit}${choice}}`));
    return pieces;
  };
}

function cached<K, V>(cache: { get(key: K): V | undefined; set(key: K, value: V): void }, key: K, make: (key: K) => V) {
  let value = cache.get(key);
  if (value === undefined) {
    value = make(key);
    cache.set(key, value);
  }
  return value;
}

/** A write costs more for each piece, so a long conversation's pieces are joined now and then. */
const MOST_PIECES = 16;

/** One conversation's messages as bytes, so that a step costs only what it adds. No piece ever changes. */
class ConversationBytes {
  readonly #serialise: (message: Message) => string;
  #messages: Message[] = [];
  #pieces: Buffer[] = [];

  constructor(serialise: (message: Message) => string) {
    this.#serialise = serialise;
  }

  of(messages: readonly Message[]): readonly Buffer[] {
    if (this.#messages.some((message, index) => message !== messages[index])) {
      this.#messages = [];
      this.#pieces = [];
    }
    if (this.#pieces.length >= MOST_PIECES) this.#pieces = [Buffer.concat(this.#pieces)];
    let json = "";
    for (const message of messages.slice(this.#messages.length)) {
      json += this.#serialise(message);
      this.#messages.push(message);
    }
    if (json) this.#pieces.push(Buffer.from(json));
    return this.#pieces;
  }
}

const textPart = (text: string, marked: boolean) => ({
  type: "text",
  text,
  ...(marked && { cache_control: { type: "ephemeral" } }),
});

const contentOf = (text: string, marked: boolean) =>
  marked && text ? [textPart(wellFormed(text), true)] : wellFormed(text);

function toChat(message: Message, dialect: Dialect, marked: boolean): object {
  switch (message.role) {
    case "user": {
      if (!message.images?.length) return { role: "user", content: contentOf(message.text, marked) };
      const images = message.images.map((url) => ({ type: "image_url", image_url: { url } }));
      return { role: "user", content: message.text ? [textPart(wellFormed(message.text), marked), ...images] : images };
    }
    case "tool":
      return { role: "tool", tool_call_id: message.callId, content: contentOf(message.text, marked) };
    case "assistant":
      return assistantToChat(message, dialect);
  }
}

/** What Gemini takes in place of a signature. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

function assistantToChat({ text, calls, echo }: AssistantMessage, dialect: Dialect): object {
  const { reasoning, extra, callExtras } = (echo ?? {}) as ChatEcho;
  const signed = !dialect.omits.includes("extra_content");
  const toolCalls = calls.map(({ id, name, arguments: text }, index) => ({
    id,
    type: "function",
    function: { name, arguments: text },
    extra_content: (signed && callExtras?.[index]) || (dialect.signsCalls && index === 0 ? UNSIGNED : undefined),
  }));
  return {
    role: "assistant",
    content: wellFormed(text) || (calls.length > 0 ? null : ""),
    tool_calls: calls.length > 0 ? toolCalls : undefined,
    extra_content: signed ? extra : undefined,
    ...(dialect.reasoning === "always" && { reasoning_content: "" }),
    ...(dialect.reasoning !== "never" && reasoning),
  };
}
