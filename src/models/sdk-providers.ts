import { Readable } from "node:stream";
import type { ModelSettings } from "../core/model.ts";
import { type Env, type Post, postTo } from "./http.ts";
import { sdkWire } from "./sdk.ts";
import type { Wire } from "./wire.ts";

/** Anthropic's Messages or OpenAI's Responses, through the provider's AI SDK package. */
export async function providerWire(settings: ModelSettings, env: Env): Promise<Wire> {
  const { name, reasoningEffort: effort } = settings;
  // An undefined key would make the SDK take one from the environment, and send it to a host that it is not for.
  const shared = { apiKey: settings.apiKey ?? "", fetch: fetchWith(env) };
  const base = settings.baseUrl.replace(/\/+$/, "");
  if (settings.api === "responses") {
    const { createOpenAI } = await import("@ai-sdk/openai");
    // The journal holds the conversation, so nothing depends on what the provider stores.
    const openai = { store: false, strictJsonSchema: false, reasoningEffort: effort };
    return sdkWire(createOpenAI({ ...shared, baseURL: base }).responses(name), { openai });
  }
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const model = createAnthropic({ ...shared, baseURL: base.endsWith("/v1") ? base : `${base}/v1` })(name);
  const thinks = effort && effort !== "none";
  return sdkWire(model, thinks ? { anthropic: { effort: effort === "minimal" ? "low" : effort } } : undefined);
}

/** Node's own fetch ignores proxies, and gives up on headers after five minutes. */
function fetchWith(env: Env): typeof fetch {
  let post: Post | undefined;
  return async (url, { headers: sent, body: json, signal } = {}) => {
    post ??= postTo(new URL(String(url)), env);
    const { status, headers, body } = await post(Object.fromEntries(new Headers(sent)), [Buffer.from(String(json))], {
      onCancel: (hangUp) => (signal?.aborted ? hangUp() : signal?.addEventListener("abort", hangUp)),
    });
    return new Response(Readable.toWeb(body) as ReadableStream, {
      status,
      headers: Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}
