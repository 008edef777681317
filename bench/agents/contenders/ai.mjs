import { readFile } from "node:fs/promises";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, ToolLoopAgent, tool } from "ai";
import { z } from "zod";
import { API_KEY, INSTRUCTIONS, MODEL, maxSteps, READ_FILE, runAll, url } from "../job.mjs";

const agent = new ToolLoopAgent({
  model: createOpenAICompatible({ name: "custom", baseURL: url, apiKey: API_KEY })(MODEL),
  instructions: INSTRUCTIONS,
  stopWhen: stepCountIs(maxSteps),
  tools: {
    [READ_FILE.name]: tool({
      description: READ_FILE.description,
      inputSchema: z.object({ path: z.string() }),
      execute: ({ path }) => readFile(path, "utf8"),
    }),
  },
});

await runAll(async (prompt) => (await agent.generate({ prompt })).text);
