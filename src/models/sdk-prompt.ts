import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { type StoredImages, wholeUrl } from "../core/images.ts";
import type { AssistantMessage, Message } from "../core/message.ts";
import type { ModelRequest } from "../core/model.ts";
import { wellFormed } from "./wire.ts";

/** One part of a reply. The text and the calls are in the message, so only their place is kept. */
export interface EchoPart {
  readonly type: "reasoning" | "text" | "call";
  text?: string;
  providerOptions?: SharedV3ProviderOptions;
}

/** Journaled with the message. A signature is good only with the provider that made it. */
interface SdkEcho {
  readonly provider?: string;
  readonly parts?: readonly EchoPart[];
}

type AssistantContent = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

/** Other providers ignore it. */
const CACHED = { anthropic: { cacheControl: { type: "ephemeral" } } };

export function promptBuilder(provider: string): (request: ModelRequest) => LanguageModelV3Prompt {
  const converted = new WeakMap<Message, LanguageModelV3Message>();
  function convert(message: Message, images: StoredImages | undefined): LanguageModelV3Message {
    const result = converted.get(message) ?? toSdk(message, provider, images);
    converted.set(message, result);
    return result;
  }
  return ({ system, messages, images }) => {
    const prompt = messages.map((message) => convert(message, images)).filter(({ content }) => content.length > 0);
    // Marks the end of this request and of the one before: Anthropic looks back only 20 blocks for a hit.
    const previousEnd = prompt.findLastIndex(({ role }) => role === "assistant") - 1;
    const marked = prompt.map((message, index) =>
      index === previousEnd || index === prompt.length - 1 ? { ...message, providerOptions: CACHED } : message,
    );
    return system ? [{ role: "system", content: wellFormed(system), providerOptions: CACHED }, ...marked] : marked;
  };
}

function toSdk(message: Message, provider: string, stored: StoredImages | undefined): LanguageModelV3Message {
  const text = wellFormed(message.text);
  switch (message.role) {
    case "user": {
      const images = message.images?.map((url) => toImage(wholeUrl(url, stored))) ?? [];
      return { role: "user", content: text ? [{ type: "text", text }, ...images] : images };
    }
    case "tool": {
      const { callId: toolCallId, name: toolName } = message;
      return {
        role: "tool",
        content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value: text } }],
      };
    }
    case "assistant":
      return { role: "assistant", content: assistantContent({ ...message, text }, provider) };
  }
}

function toImage(url: string): LanguageModelV3FilePart {
  const [header, mediaType] = /^data:([^;,]+)[^,]*,/.exec(url) ?? [];
  if (header && mediaType) return { type: "file", mediaType, data: url.slice(header.length) };
  return { type: "file", mediaType: "image/*", data: new URL(url) };
}

function assistantContent({ text, calls, echo }: AssistantMessage, provider: string): AssistantContent {
  const stored = (echo ?? {}) as SdkEcho;
  const echoed = (stored.provider === provider && stored.parts) || [];
  // The second half places whatever the echo did not.
  const layout: EchoPart[] = [...echoed, { type: "text" }, ...calls.map(() => ({ type: "call" as const }))];
  const content: AssistantContent = [];
  const unplaced = [...calls];
  let textPlaced = text.trim() === "";
  for (const { type, text: thought = "", providerOptions } of layout) {
    const call = type === "call" && unplaced.shift();
    if (call) {
      const input: unknown = JSON.parse(call.arguments);
      content.push({ type: "tool-call", toolCallId: call.id, toolName: call.name, input, providerOptions });
    } else if (type === "reasoning") {
      content.push({ type, text: thought, providerOptions });
    } else if (type === "text" && !textPlaced) {
      content.push({ type, text, providerOptions });
      textPlaced = true;
    }
  }
  // Reasoning that led to nothing is refused.
  return content.every(({ type }) => type === "reasoning") ? [] : content;
}
