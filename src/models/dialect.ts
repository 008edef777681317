import type { ModelSettings } from "../core/model.ts";

/** The ways in which "OpenAI-compatible" servers differ. Guessed from the settings, then learnt from refusals. */
export interface Dialect {
  readonly tokenField: "max_tokens" | "max_completion_tokens";
  readonly tokenFieldSwapped?: boolean;
  /** `always` sends an empty reasoning_content where a message has none. */
  readonly reasoning: "echo" | "always" | "never";
  /** Optional fields that the server has refused. */
  readonly omits: readonly OptionalField[];
  /** Anthropic's models cache only what is marked. */
  readonly marksCache: boolean;
  readonly openRouter: boolean;
  /** Gemini refuses a call that lacks its signature, as one from another model does. */
  readonly signsCalls?: boolean;
}

const OPTIONAL_FIELDS = ["stream_options", "tool_choice", "reasoning_effort", "extra_content"] as const;
export type OptionalField = (typeof OPTIONAL_FIELDS)[number];

export function dialectOf({ name, provider, baseUrl }: ModelSettings): Dialect {
  const openRouter = provider === "openrouter" || baseUrl.includes("//openrouter.ai/");
  // Ollama and others ignore the newer name without a word, so only OpenAI's own hosts get it unasked.
  const openAi = /\/\/(api\.openai\.com|[^/]+\.openai\.azure\.com)\//.test(baseUrl);
  return {
    tokenField: openAi ? "max_completion_tokens" : "max_tokens",
    reasoning: "echo",
    omits: [],
    marksCache: openRouter && /anthropic\/|claude/.test(name),
    openRouter,
  };
}

const UNKNOWN_FIELD =
  /unsupported|not supported|does not support|unknown|unrecogni[sz]ed|unexpected|extra[_ ](input|field|forbidden)|not (permitted|allowed)|additional propert/i;
const BAD_VALUE = /supported values|invalid value|one of|input should be/i;
const DEMANDED = /missing|required|must be (passed|provided|included)/i;

/** The dialect that avoids this refusal, if there is one. No change is ever undone, so the tries are few. */
export function amended(dialect: Dialect, refusal: string): Dialect | undefined {
  if (/missing a .?thought_signature/.test(refusal))
    return dialect.signsCalls ? undefined : { ...dialect, signsCalls: true };
  const field = OPTIONAL_FIELDS.find((name) => refusal.includes(name) && !dialect.omits.includes(name));
  // A misspelt effort is for the user to mend.
  if (field === "reasoning_effort" && BAD_VALUE.test(refusal)) return undefined;
  if (field) return { ...dialect, omits: [...dialect.omits, field] };
  const unknown = UNKNOWN_FIELD.test(refusal);
  if (unknown && !dialect.tokenFieldSwapped && refusal.includes(dialect.tokenField)) {
    const tokenField = dialect.tokenField === "max_tokens" ? "max_completion_tokens" : "max_tokens";
    return { ...dialect, tokenField, tokenFieldSwapped: true };
  }
  if (dialect.reasoning === "never" || !/reasoning_(content|details)|['"`.]reasoning\b/.test(refusal)) return undefined;
  if (unknown || !DEMANDED.test(refusal)) return { ...dialect, reasoning: "never" };
  return dialect.reasoning === "echo" ? { ...dialect, reasoning: "always" } : undefined;
}

/** vLLM, OpenRouter and DeepSeek count the longest reply against the window, so a prompt that fits can be refused. */
const COUNTS_THE_REPLY = /context length.*you requested.*\d (output tokens|in the (output|completion))/is;

export const refusesTokenLimit = (refusal: string): boolean =>
  COUNTS_THE_REPLY.test(refusal) ||
  (/max_(completion_)?tokens/.test(refusal) &&
    /too large|at most|less than|valid range|maximum (allowed|value)/i.test(refusal));
