import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { BACKGROUND_CONTEXT as context } from "@earendil-works/chord/context";
import { AssistantEntry, createRegistry, defineExtension, defineTool, Harness } from "@earendil-works/pi-durable";
import { openNodeSqliteStorage } from "@earendil-works/pi-durable/storage/sqlite/node";
// It pins an older pi-ai than pi does. Importing the newer one would make it pay for loading both.
import { openAICompletionsApi } from "../../node_modules/@earendil-works/pi-durable/node_modules/@earendil-works/pi-ai/dist/api/openai-completions.lazy.js";
import {
  createModels,
  createProvider,
} from "../../node_modules/@earendil-works/pi-durable/node_modules/@earendil-works/pi-ai/dist/models.js";
import { INSTRUCTIONS, READ_FILE, runAll } from "../job.mjs";
import { scriptedModels } from "../pi-models.mjs";

const read = defineTool({
  ...READ_FILE,
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
  replay: "safe",
  execute: async ({ path }) => ({ output: [{ type: "text", text: await readFile(path, "utf8") }] }),
});
const registry = createRegistry();
registry.install(defineExtension({ name: "files", tools: [read] }));

const { model, models } = scriptedModels({ createModels, createProvider, openAICompletionsApi });
const storage = await openNodeSqliteStorage(join(homedir(), "session.sqlite"));
const harness = await Harness.open(storage, { models, registry }, context);
const agent = { model: { provider: model.provider, modelId: model.id }, instructions: INSTRUCTIONS };

await runAll(async (goal) => {
  const conversation = await harness.createConversation({ ownership: { kind: "ownerless" }, agent }, context);
  const submission = await conversation.submit({ type: "input", content: goal }, context);
  const settled = await submission.wait(context);
  if (settled.status !== "done") throw new Error(JSON.stringify(settled));
  const answer = await conversation.commit((tx) => tx.entry(AssistantEntry, settled.answer), context);
  return answer.model[0].content.map((part) => part.text).join("");
});
await harness.close(context);
