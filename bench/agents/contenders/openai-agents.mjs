import { readFile } from "node:fs/promises";
import { Agent, OpenAIProvider, Runner, tool } from "@openai/agents";
import { z } from "zod";
import { API_KEY, INSTRUCTIONS, MODEL, maxSteps, READ_FILE, runAll, url } from "../job.mjs";

const read = tool({
  ...READ_FILE,
  parameters: z.object({ path: z.string() }),
  execute: ({ path }) => readFile(path, "utf8"),
});
const agent = new Agent({ name: "reader", model: MODEL, instructions: INSTRUCTIONS, tools: [read] });
const runner = new Runner({
  modelProvider: new OpenAIProvider({ baseURL: url, apiKey: API_KEY, useResponses: false }),
  tracingDisabled: true,
});

await runAll(async (goal) => (await runner.run(agent, goal, { maxTurns: maxSteps })).finalOutput);
