// The scripted model as pi-ai wants it. pi and pi-durable each pass in the version of pi-ai that they depend on.
import { API_KEY, CONTEXT_TOKENS, MODEL, url } from "./job.mjs";

export function scriptedModels({ createModels, createProvider, openAICompletionsApi }) {
  const model = {
    id: MODEL,
    name: MODEL,
    api: "openai-completions",
    provider: "custom",
    baseUrl: url,
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: CONTEXT_TOKENS,
    maxTokens: 4096,
  };
  const models = createModels();
  models.setProvider(
    createProvider({
      id: "custom",
      auth: { apiKey: { name: "Key", resolve: async () => ({ auth: { apiKey: API_KEY } }) } },
      models: [model],
      api: openAICompletionsApi(),
    }),
  );

  return { model, models };
}
