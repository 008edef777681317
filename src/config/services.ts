import { invalidConfig } from "./endpoint.ts";
import type { Settings } from "./settings.ts";
import { closestName } from "./spelling.ts";
import { VARIABLE } from "./tidy.ts";

const BACKENDS = ["searxng", "brave", "tavily"] as const;

export interface SearchService {
  readonly backend: (typeof BACKENDS)[number];
  readonly baseUrl: string;
  readonly apiKey?: string;
}

const HOSTED = {
  brave: { url: "https://api.search.brave.com/res/v1", keys: ["BRAVE_SEARCH_API_KEY", "BRAVE_API_KEY"] },
  tavily: { url: "https://api.tavily.com", keys: ["TAVILY_API_KEY"] },
};

function serviceOf(backend: SearchService["backend"], { config, env }: Settings, named: boolean): SearchService[] {
  const { base_url, api_key } = named ? config.web : { base_url: undefined, api_key: undefined };
  if (backend === "searxng") {
    const baseUrl = base_url ?? env.SEARXNG_URL;
    return baseUrl ? [{ backend, baseUrl }] : [];
  }
  const { url, keys } = HOSTED[backend];
  // A key from the environment never follows to another base_url.
  const apiKey = api_key ?? (base_url ? undefined : keys.map((name) => env[name]?.trim()).find(Boolean));
  if (apiKey !== undefined && apiKey.search(VARIABLE) >= 0) return [];
  return apiKey || base_url ? [{ backend, baseUrl: base_url ?? url, apiKey }] : [];
}

/** The search service that is named, or else the first that the environment has. */
export function findSearchService(settings: Settings): SearchService | undefined {
  const { backend, search_backend, base_url, api_key } = settings.config.web;
  const name = (search_backend ?? backend)?.toLowerCase().replace(/-free$/, "");
  const meant = name ? closestName(name, BACKENDS) : undefined;
  if (meant && meant !== name) throw invalidConfig(`web.backend is unknown: did you mean "${meant}"?`);
  const named = BACKENDS.find((one) => one === name);
  if (named) return serviceOf(named, settings, true)[0];
  if (!name && (base_url || api_key)) throw invalidConfig(`Set web.backend to one of ${BACKENDS.join(", ")}.`);
  // Any other name is a service that only Hermes has.
  return BACKENDS.flatMap((one) => serviceOf(one, settings, false))[0];
}

/** Never quotes the URL, which may be a secret. */
export function serviceUrl(written: string, setting: string): URL {
  const [unset] = written.matchAll(VARIABLE);
  if (unset) throw invalidConfig(`${setting} needs ${unset[1]}. The user must set it in the environment or in .env.`);
  if (/^https?:\/\//i.test(written) && URL.canParse(written)) return new URL(written);
  throw invalidConfig(`${setting} is not an http or https URL. The user must correct it.`);
}
