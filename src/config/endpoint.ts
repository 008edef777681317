import { DeputeError } from "../core/errors.ts";
import type { ModelSettings } from "../core/model.ts";
import type { Env } from "./env-file.ts";
import type { ModelConfig } from "./schema.ts";
import { closestName } from "./spelling.ts";

const HOSTED = {
  anthropic: { url: "https://api.anthropic.com/v1", model: "claude-sonnet-4-6", serves: /^(?:anthropic\/)?claude/ },
  openai: { url: "https://api.openai.com/v1", model: "gpt-5.4", serves: /^(?:openai\/)?(?:gpt|o\d|codex|ft:)/ },
  openrouter: { url: "https://openrouter.ai/api/v1", model: "anthropic/claude-sonnet-4.6", serves: /\// },
} as const;
type Hosted = keyof typeof HOSTED;
const PROVIDERS: readonly Hosted[] = ["anthropic", "openai", "openrouter"];

const LOCAL_URLS = new Map([
  ["ollama", "http://127.0.0.1:11434/v1"],
  ["lmstudio", "http://127.0.0.1:1234/v1"],
]);

/** Where a model is served. */
export interface Endpoint {
  readonly provider: ModelSettings["provider"];
  readonly baseUrl: string;
  /** The variable whose key belongs at this address. */
  readonly keyVariable?: string;
  readonly needsKey: boolean;
  readonly defaultModel?: string;
}

export const invalidConfig = (message: string) => new DeputeError("invalid_config", message);

const keyVariableOf = (provider: string) => `${provider.toUpperCase().replace(/\W/g, "_")}_API_KEY`;
const urlVariableOf = (provider: Hosted) => `${provider.toUpperCase()}_BASE_URL`;

function cleanUrl(url: string, source: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw invalidConfig(`${source} is not an http or https URL. Write it like http://127.0.0.1:11434/v1.`);
  }
  return url.replace(/\/+$/, "").replace(/\/(?:chat\/completions|responses|messages)$/, "");
}

function hostedUrl(provider: Hosted, env: Env): string {
  const variable = urlVariableOf(provider);
  return cleanUrl(env[variable] || HOSTED[provider].url, variable);
}

const sameOrigin = (a: string, b: string | undefined) =>
  b !== undefined && URL.canParse(b) && new URL(a).origin === new URL(b).origin;

/** With no provider or address given, the keys in the environment decide, along with the model's name. */
function detectProvider(name: string | undefined, env: Env): Hosted {
  const fitting = PROVIDERS.filter((provider) => name !== undefined && HOSTED[provider].serves.test(name));
  const redirected = PROVIDERS.filter((provider) => env[urlVariableOf(provider)]);
  const hasKey = (provider: Hosted) => env[keyVariableOf(provider)];
  const candidates = fitting.length > 0 ? [...fitting, ...redirected] : [...redirected, ...PROVIDERS];
  const provider = candidates.find(hasKey) ?? redirected[0] ?? fitting[0];
  if (provider) return provider;
  throw invalidConfig(
    "No model is configured. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, " +
      "or set model.default and model.base_url in config.yaml for a server of your own.",
  );
}

function hostedEndpoint(provider: Hosted, baseUrl: string, env: Env): Endpoint {
  const official = sameOrigin(baseUrl, HOSTED[provider].url);
  const redirected = sameOrigin(baseUrl, env[urlVariableOf(provider)]);
  return {
    provider: official || provider !== "openai" ? provider : "custom",
    baseUrl,
    keyVariable: official || redirected ? keyVariableOf(provider) : undefined,
    needsKey: official,
    defaultModel: HOSTED[provider].model,
  };
}

export const namedProvider = ({ provider }: ModelConfig) =>
  provider?.toLowerCase() === "auto" ? undefined : provider?.toLowerCase();

export function findEndpoint(entry: ModelConfig, section: string, env: Env): Endpoint {
  const named = namedProvider(entry);
  const url = entry.base_url ? cleanUrl(entry.base_url, `${section}.base_url`) : LOCAL_URLS.get(named ?? "");
  const hosted = PROVIDERS.find((provider) => provider === named);
  const meant = named && !hosted && closestName(named, [...PROVIDERS, "custom"]);
  if (meant && meant !== named) throw invalidConfig(`${section}.provider is unknown: did you mean "${meant}"?`);

  if (url === undefined) {
    const redirected = named === "custom" && env.OPENAI_BASE_URL ? "openai" : undefined;
    const provider = named ? (hosted ?? redirected) : detectProvider(entry.default, env);
    if (provider) return hostedEndpoint(provider, hostedUrl(provider, env), env);
    throw invalidConfig(
      `${section}.provider is not one of ${PROVIDERS.join(", ")}, so it needs an address. ` +
        `Set ${section}.base_url to its OpenAI-compatible URL.`,
    );
  }

  const owner = PROVIDERS.find((one) => sameOrigin(url, HOSTED[one].url));
  if (hosted && owner && hosted !== owner) {
    throw invalidConfig(`${section}.provider is ${hosted}, but ${section}.base_url is ${owner}'s. Remove one of them.`);
  }
  const provider = hosted ?? owner ?? PROVIDERS.find((one) => sameOrigin(url, env[urlVariableOf(one)]));
  if (provider) return hostedEndpoint(provider, url, env);
  const keyVariable = named && named !== "custom" ? keyVariableOf(named) : undefined;
  return { provider: "custom", baseUrl: url, keyVariable, needsKey: false };
}
