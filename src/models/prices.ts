import type { Price, Usage } from "../core/model.ts";
import type { ModelFacts } from "./wire.ts";

export function priceAt(price: Price, usage: Usage): number {
  const { promptTokens, completionTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const perMillion =
    Math.max(0, promptTokens - cacheReadTokens - cacheWriteTokens) * price.input +
    cacheReadTokens * (price.cacheRead ?? price.input) +
    cacheWriteTokens * (price.cacheWrite ?? price.input) +
    completionTokens * price.output;
  return perMillion / 1e6;
}

const HOSTED_URL =
  /^https:\/\/([^/]+\.)?(openai|anthropic|openrouter|deepseek|googleapis|groq|mistral|x|z|together|fireworks|cerebras|cohere|moonshot|minimax|novita|perplexity|huggingface|azure|amazonaws)\.(com|ai|co|io|cn|xyz)(\/|$)/;
/** Models whose weights are closed, so that whatever serves them is a proxy. `deepseek-r1:8b` may well be free. */
const HOSTED_NAME = /^(?:[\w-]+\/)?((?:gpt-\d|o\d(?:-|$)|claude-|gemini-|grok-|deepseek-(?:chat|reasoner))[^:]*)$/;

type Catalogue = (usage: Usage) => Promise<{ usd: number; window: number | undefined } | undefined>;

/** Looks a model up in the offline price list. That takes 60 ms to load, so a model that cannot be in it gets none. */
export function catalogueFor({ name, provider, baseUrl }: ModelFacts): Catalogue | undefined {
  const family = HOSTED_NAME.exec(name)?.[1];
  const isNamedProvider = !baseUrl || provider === "openrouter";
  const host = isNamedProvider ? { providerId: provider } : HOSTED_URL.test(baseUrl) && { providerApiUrl: baseUrl };
  if (!host && !family) return undefined;
  let list: typeof import("@pydantic/genai-prices") | undefined;
  return async ({ promptTokens, completionTokens, cacheReadTokens = 0, cacheWriteTokens = 0 }) => {
    list ??= await import("@pydantic/genai-prices");
    const tokens = {
      // The list throws if the parts exceed the whole, as they do where a proxy counts cached tokens apart.
      input_tokens: Math.max(promptTokens, cacheReadTokens + cacheWriteTokens),
      output_tokens: completionTokens,
      cache_read_tokens: cacheReadTokens,
      cache_write_tokens: cacheWriteTokens,
    };
    const found = (host && list.calcPrice(tokens, name, host)) || (family && list.calcPrice(tokens, family));
    return found ? { usd: found.total_price, window: found.model.context_window } : undefined;
  };
}
