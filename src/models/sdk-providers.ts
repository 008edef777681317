import { Readable } from "node:stream";
import { type StoredImages, spliceImages } from "../core/images.ts";
import type { ModelSettings } from "../core/model.ts";
import { type Env, type Post, postTo, until } from "./http.ts";
import { sdkWire } from "./sdk.ts";
import type { Wire } from "./wire.ts";

/** Anthropic's Messages or OpenAI's Responses, through the provider's AI SDK package. */
export async function providerWire(settings: ModelSettings, env: Env): Promise<Wire> {
  const wireOver = await (settings.api === "responses" ? responses(settings) : anthropic(settings));
  let post: Post | undefined;
  const postFor = (url: URL) => (post ??= postTo(url, env));
  const usual = wireOver(fetchWith(postFor));
  // The SDK sees only stand-ins, since it would build the whole request as one string.
  return ({ images, ...request }, attempt) => (images ? wireOver(fetchWith(postFor, images)) : usual)(request, attempt);
}

type WireOver = (send: typeof fetch) => Wire;

// An undefined key would make an SDK take one from the environment, and send it to a host that it is not for.

async function responses({ name, baseUrl, apiKey = "", reasoningEffort }: ModelSettings): Promise<WireOver> {
  const { createOpenAI } = await import("@ai-sdk/openai");
  const baseURL = baseUrl.replace(/\/+$/, "");
  const openai = {
    // The journal holds the conversation, so nothing depends on what the provider stores.
    store: false,
    strictJsonSchema: false,
    // Unless forced, the SDK drops the effort for a name that it does not know, such as an Azure deployment's.
    ...(reasoningEffort && { reasoningEffort, ...(!/^gpt-[34]/.test(name) && { forceReasoning: true }) }),
  };
  return (fetch) => sdkWire(createOpenAI({ apiKey, baseURL, fetch }).responses(name), { openai });
}

async function anthropic({ name, baseUrl, apiKey = "", reasoningEffort: effort }: ModelSettings): Promise<WireOver> {
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const baseURL = baseUrl.replace(/(\/v1)?\/*$/, "/v1");
  const options =
    effort && effort !== "none" ? { anthropic: { effort: effort === "minimal" ? "low" : effort } } : undefined;
  return (fetch) => sdkWire(createAnthropic({ apiKey, baseURL, fetch })(name), options);
}

/** Node's own fetch ignores proxies, and gives up on headers after five minutes. */
function fetchWith(postFor: (url: URL) => Post, images?: StoredImages): typeof fetch {
  return async (url, { headers: sent, body: json, signal } = {}) => {
    const post = postFor(new URL(String(url)));
    const pieces = spliceImages([Buffer.from(String(json))], images);
    const { status, headers, body } = await post(Object.fromEntries(new Headers(sent)), pieces, until(signal));
    return new Response(Readable.toWeb(body) as ReadableStream, {
      status,
      headers: Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}
