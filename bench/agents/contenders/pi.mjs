import { readFile } from "node:fs/promises";
import { Agent } from "@earendil-works/pi-agent-core";
import { contentText, createModels, createProvider } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { API_KEY, CONTEXT_TOKENS, INSTRUCTIONS, MODEL, READ_FILE, runAll, url } from "../job.mjs";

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

const read = {
  ...READ_FILE,
  label: "Read file",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  execute: async (_id, { path }) => ({ content: [{ type: "text", text: await readFile(path, "utf8") }], details: {} }),
};

await runAll(async (goal) => {
  const agent = new Agent({
    initialState: { systemPrompt: INSTRUCTIONS, model, tools: [read] },
    streamFn: models.streamSimple.bind(models),
  });
  await agent.prompt(goal);
  const last = agent.state.messages.at(-1);
  if (last.errorMessage) throw new Error(last.errorMessage);
  return contentText(last.content);
});
