import { readFile } from "node:fs/promises";
import { Agent } from "@earendil-works/pi-agent-core";
import { contentText, createModels, createProvider } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { INSTRUCTIONS, READ_FILE, runAll } from "../job.mjs";
import { scriptedModels } from "../pi-models.mjs";

const { model, models } = scriptedModels({ createModels, createProvider, openAICompletionsApi });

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
