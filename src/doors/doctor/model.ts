import { resolveModel, type Settings } from "../../config/index.ts";
import { messageOf } from "../../core/errors.ts";
import type { ModelSettings } from "../../core/model.ts";
import { proxyFor } from "../../core/proxy.ts";
import * as z from "../../core/schema.ts";
import { type Observation, ok, problem, some, warning } from "./finding.ts";

const PATIENCE_MS = 5000;

/** A request that needs the key and spends no tokens. It follows no redirect, so the key goes nowhere else. */
async function probe({ baseUrl, provider, api, apiKey }: ModelSettings, { env }: Settings) {
  const { Agent, ProxyAgent, request } = await import("undici");
  // OpenRouter lists its models to anyone.
  const url = new URL(`${baseUrl}/${provider === "openrouter" ? "key" : "models"}`);
  const proxy = proxyFor(url, env);
  const dispatcher = proxy ? new ProxyAgent({ uri: proxy, proxyTunnel: false }) : new Agent();
  const login = url.username && `Basic ${btoa(decodeURIComponent(`${url.username}:${url.password}`))}`;
  const headers =
    api === "anthropic_messages"
      ? { "x-api-key": apiKey, "anthropic-version": "2023-06-01" }
      : { authorization: apiKey ? `Bearer ${apiKey}` : login || undefined };
  try {
    const { statusCode, body } = await request(url, { headers, dispatcher, signal: AbortSignal.timeout(PATIENCE_MS) });
    const list = z.object({ data: z.array(z.object({ id: z.string() })) });
    const served = list.safeParse(await body.json().catch(() => null)).data?.data.map(({ id }) => id);
    return { status: statusCode, served };
  } finally {
    await dispatcher.destroy();
  }
}

/** The default model, or the one that `name` stands for in the configuration. */
export async function checkModel(settings: Settings, name?: string): Promise<Observation> {
  const model = resolveModel(settings, name);
  const where = `${model.name} at ${new URL(model.baseUrl).origin}`;
  const answer = await probe(model, settings).catch((error) => messageOf(error) || "no connection");
  if (typeof answer === "string") {
    return problem(`${where} cannot be reached: ${answer}.`, "Start its server, or correct base_url in config.yaml.");
  }
  const { status, served } = answer;
  if (status === 401) {
    const fix = `Set a valid key in ${settings.home}/.env or config.yaml. A variable in the environment overrides .env.`;
    return problem(`${where} ${model.apiKey ? "refuses the key" : "wants a key"}.`, fix);
  }
  if (status === 404 || status === 405) return ok(`${where} answers. It lists no models, so the key is untested.`);
  if (status >= 300) {
    return warning(`${where} answers HTTP ${status}.`, "If tasks fail too, check base_url and the key's permissions.");
  }
  // Hosted providers take aliases that they do not list.
  if (
    model.provider === "custom" &&
    served &&
    !served.some((id) => id.replace(/:latest$/, "") === model.name || id === model.name)
  ) {
    return warning(
      `${where} is not among the models listed there.`,
      `Load it, or use one of: ${some(served) || "none yet"}.`,
    );
  }
  return ok(`${where} answers${model.apiKey ? ", and takes the key" : ""}.`);
}
