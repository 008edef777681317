import type { Model, ModelSettings } from "../core/model.ts";
import { createMask, type Mask } from "../core/secrets.ts";
import { chatWire } from "./chat.ts";
import type { Env } from "./http.ts";
import { modelOver } from "./model.ts";
import type { LanguageModel } from "./sdk.ts";
import type { Wire } from "./wire.ts";

export type { LanguageModel };

export interface ModelOptions {
  /** Read for proxy settings only. */
  readonly env: Env;
  readonly mask: Mask;
}

export type AdaptOptions = Partial<ModelOptions> &
  Pick<ModelSettings, "contextLength" | "maxTokens" | "price" | "timeoutMs">;

export function createModel(settings: ModelSettings, { env, mask }: ModelOptions): Model {
  const wire =
    settings.api === "chat_completions"
      ? chatWire(settings, env)
      : onDemand(async () => (await import("./sdk-providers.ts")).providerWire(settings, env));
  const maskOwnKey = createMask([settings.apiKey ?? ""]);
  return modelOver(wire, settings, (text) => mask(maskOwnKey(text)));
}

/** Gives any AI SDK language model the same retries, deadline, errors and prices as a configured one. */
export function adaptModel(model: LanguageModel, { env, mask = (text) => text, ...limits }: AdaptOptions = {}): Model {
  const wire = onDemand(async () => (await import("./sdk.ts")).sdkWire(model));
  return modelOver(wire, { ...limits, name: model.modelId, provider: model.provider.replace(/\..*/, "") }, mask);
}

function onDemand(load: () => Promise<Wire>): Wire {
  let wire: Promise<Wire> | undefined;
  return async (request, attempt) => {
    wire ??= load();
    return await (await wire)(request, attempt);
  };
}
