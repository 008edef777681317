import { sizeOfAll } from "../core/conversation.ts";
import type { Message } from "../core/message.ts";
import type { ModelRequest } from "../core/model.ts";
import { Failure } from "./failure.ts";
import type { WireReply } from "./wire.ts";

const ASKING_MS = 3000;
const DENSEST_CHARS_PER_TOKEN = 2;

/** No tokenizer joins two words, or a word and a number, so a text has at least this many tokens. */
const leastTokens = (text: string) => text.match(/\p{L}+|\d+/gu)?.length ?? 0;

/** Templates differ in what they keep of the model's own messages, so those do not count. */
const leastTokensOf = (messages: readonly Message[]) =>
  messages.reduce((sum, { role, text }) => sum + (role === "assistant" ? 0 : leastTokens(text)), 0);

/** The window that the model is loaded with, which is often far below the model's own. */
async function loadedWindow(baseUrl: string, name: string): Promise<number | undefined> {
  try {
    const url = baseUrl.replace(/\/v1(\/.*)?$/, "/api/ps");
    const response = await fetch(url, { signal: AbortSignal.timeout(ASKING_MS) });
    const { models } = (await response.json()) as { models: { name: string; context_length?: number }[] };
    return models.find((model) => [name, `${name}:latest`].includes(model.name))?.context_length;
  } catch {
    // An old version or a proxy does not say. The counts still show a cut.
    return undefined;
  }
}

/**
 * Ollama drops what does not fit its window, the brief first, and answers as if it had read it all. The function that
 * this returns refuses such a reply as an overflow, and adds the window to any other.
 */
export function ollamaCheck(baseUrl: string, name: string) {
  let asking: Promise<number | undefined> | undefined;
  /** The count of the request that ended with this message. */
  const counted = new WeakMap<Message, { readonly tokens: number; readonly before: readonly Message[] }>();

  /** Near the window the last count is the better guide. Elsewhere, a count that fell is only a template's doing. */
  function leastPrompt({ system, messages }: ModelRequest, window = Number.POSITIVE_INFINITY): number {
    const step = messages.findLastIndex(({ role }) => role === "assistant");
    const [ending, added] = [messages[step - 1], messages.slice(step)];
    const last = ending && counted.get(ending);
    const isNearWindow = last && last.tokens + sizeOfAll(added) / DENSEST_CHARS_PER_TOKEN > window;
    return isNearWindow && last.before.every((message, index) => message === messages[index])
      ? last.tokens + leastTokensOf(added)
      : leastTokens(system) + leastTokensOf(messages);
  }

  return async (request: ModelRequest, reply: WireReply): Promise<WireReply> => {
    asking ??= loadedWindow(baseUrl, name);
    const window = await asking;
    const [tokens, ending] = [reply.usage?.promptTokens, request.messages.at(-1)];
    if (tokens && tokens < leastPrompt(request, window)) {
      const cause = `Ollama cut the prompt to ${tokens} tokens, to fit its context length${window ? ` of ${window}` : ""}`;
      request.onRetry?.(cause, 0);
      throw new Failure("overflow", `${cause}, which OLLAMA_CONTEXT_LENGTH sets`);
    }
    if (tokens && ending) counted.set(ending, { tokens, before: [...request.messages] });
    return { ...reply, window };
  };
}
