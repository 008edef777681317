import { resolveModel, type Settings } from "../config/index.ts";
import type { Model } from "../core/model.ts";
import type { Mask } from "../core/secrets.ts";
import { adaptModel, createModel, type LanguageModel } from "../models/index.ts";

/** The name under which the configuration keeps the model of children that ask for none. */
export const CHILD_MODEL = "delegation";

/** Returns the function that gives a model by name, made once. It throws for one that is unknown or has no key. */
export function modelShelf(settings: Settings, mask: Mask, own?: LanguageModel): (name?: string) => Model {
  const { config, env } = settings;
  const models = new Map<string | undefined, Model>();
  if (own) models.set(undefined, adaptModel(own, { env, mask, contextLength: config.model.context_length }));
  return (name) => {
    const model = models.get(name) ?? createModel(resolveModel(settings, name), { env, mask });
    models.set(name, model);
    return model;
  };
}
