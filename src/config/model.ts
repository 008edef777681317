import { DeputeError } from "../core/errors.ts";
import type { ModelSettings } from "../core/model.ts";
import { type Endpoint, findEndpoint, invalidConfig, namedProvider } from "./endpoint.ts";
import type { Env } from "./env-file.ts";
import type { Config, ModelConfig } from "./schema.ts";
import type { Settings } from "./settings.ts";
import { VARIABLE } from "./tidy.ts";

const API_MODES = new Map<string, ModelSettings["api"]>([
  ["chat_completions", "chat_completions"],
  ["responses", "responses"],
  ["codex_responses", "responses"],
  ["anthropic_messages", "anthropic_messages"],
]);

/** Fills an entry's gaps from `base`. What belongs to an address or to one model stays with it. */
function inherit(entry: ModelConfig, base: ModelConfig): ModelConfig {
  const { provider, base_url, api_key, api_key_env, api_mode, price, ...general } = base;
  const sameUrl = (a: string, b = "") => a.replace(/\/+$/, "") === b.replace(/\/+$/, "");
  const moved = entry.base_url
    ? !sameUrl(entry.base_url, base_url)
    : namedProvider(entry) !== undefined && namedProvider(entry) !== namedProvider(base);
  if (moved) return { ...general, ...entry };
  return {
    ...general,
    base_url,
    api_mode,
    ...(entry.api_key || entry.api_key_env ? {} : { api_key, api_key_env }),
    ...((entry.default ?? base.default) === base.default ? { price } : {}),
    ...entry,
    provider: namedProvider(entry) ?? provider,
  };
}

function findEntry(config: Config, name: string | undefined, env: Env): [string, ModelConfig] {
  const { model, models, delegation } = config;
  // A key written for a detected provider must not go to the one that another model's name suggests.
  const pinned = () =>
    (model.api_key || model.api_key_env) && !model.base_url && !namedProvider(model)
      ? { ...model, base_url: findEndpoint(model, "model", env).baseUrl }
      : model;
  const named = (key: string) => inherit(models[key] ?? {}, pinned());

  if (name === undefined) return ["model", model];
  if (name === "delegation") {
    const { model: wanted, provider, base_url, api_key, api_mode, reasoning_effort } = delegation;
    const isKey = wanted !== undefined && Object.hasOwn(models, wanted);
    const fields = { default: isKey ? undefined : wanted, provider, base_url, api_key, api_mode, reasoning_effort };
    const entry = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
    return [name, inherit(entry, isKey ? named(wanted) : pinned())];
  }
  if (Object.hasOwn(models, name)) return [`models.${name}`, named(name)];
  if (name === model.default) return ["model", model];
  const key = Object.keys(models).find((one) => models[one]?.default === name);
  if (key !== undefined) return [`models.${key}`, named(key)];
  if (name === delegation.model) return findEntry(config, "delegation", env);

  const own = model.default ?? findEndpoint(model, "model", env).defaultModel;
  if (name === own) return ["model", model];
  const configured = new Set([own ?? [], Object.keys(models), delegation.model ?? []].flat());
  throw new DeputeError(
    "invalid_input",
    `The model ${JSON.stringify(name)} is not configured. Choose from: ${[...configured].join(", ")}; ` +
      "or add it under `models` in config.yaml.",
  );
}

function findKey(entry: ModelConfig, endpoint: Endpoint, section: string, { env, home }: Settings): string | undefined {
  const variable = entry.api_key_env ?? endpoint.keyVariable;
  const key = entry.api_key ?? ((variable && env[variable]?.trim()) || undefined);
  if (!key && (endpoint.needsKey || entry.api_key_env)) {
    const which = endpoint.keyVariable && !entry.api_key_env ? variable : `the variable in ${section}.api_key_env`;
    throw invalidConfig(`There is no key for ${section}. Set ${which} in the environment or in ${home}/.env.`);
  }
  if (key && /[^ -~]/.test(key)) {
    throw invalidConfig(`The key for ${section} holds a line break or a character that is not ASCII. Paste it again.`);
  }
  return key;
}

function findApi({ api_mode }: ModelConfig, { provider }: Endpoint, section: string): ModelSettings["api"] {
  if (api_mode === undefined || api_mode === "auto") {
    return provider === "anthropic" ? "anthropic_messages" : provider === "openai" ? "responses" : "chat_completions";
  }
  const api = API_MODES.get(api_mode);
  if (!api) throw invalidConfig(`${section}.api_mode must be chat_completions, responses or anthropic_messages.`);
  return api;
}

/** Hermes writes names as OpenRouter does, whichever provider serves them. */
function nativeName(name: string, { provider, needsKey }: Endpoint): string {
  if (!needsKey || provider === "openrouter") return name;
  const bare = name.replace(`${provider}/`, "");
  return provider === "anthropic" ? bare.replaceAll(".", "-") : bare;
}

/**
 * The default model, or the one called `name`: a key of `models`, a configured model's own name, or `delegation`
 * for the model that children use.
 */
export function resolveModel(settings: Settings, name?: string): ModelSettings {
  const [section, entry] = findEntry(settings.config, name, settings.env);
  for (const [field, value] of Object.entries(entry)) {
    const [unset] = typeof value === "string" ? value.matchAll(VARIABLE) : [];
    if (!unset) continue;
    throw invalidConfig(
      `${section}.${field} needs ${unset[1]}. Set it in the environment or in ${settings.home}/.env.`,
    );
  }

  const endpoint = findEndpoint(entry, section, settings.env);
  const apiKey = findKey(entry, endpoint, section, settings);
  const wanted = entry.default ?? endpoint.defaultModel;
  if (!wanted) throw invalidConfig("The model has no name. Set model.default in config.yaml, or DEPUTE_MODEL.");
  const api = findApi(entry, endpoint, section);
  const { price } = entry;
  // Anthropic's own clients take the address without the version.
  const lacksVersion = api === "anthropic_messages" && !endpoint.baseUrl.endsWith("/v1");
  return {
    name: nativeName(wanted, endpoint),
    provider: endpoint.provider,
    api,
    baseUrl: lacksVersion ? `${endpoint.baseUrl}/v1` : endpoint.baseUrl,
    apiKey,
    contextLength: entry.context_length || undefined,
    maxTokens: entry.max_tokens || undefined,
    reasoningEffort: entry.reasoning_effort,
    price: price && {
      input: price.input,
      output: price.output,
      cacheRead: price.cache_read,
      cacheWrite: price.cache_write,
    },
    timeoutMs: entry.timeout ? entry.timeout * 1000 : undefined,
  };
}
