import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { API_KEY, INSTRUCTIONS, MODEL, maxSteps, READ_FILE, runAll, url } from "../job.mjs";

const tools = [tool(({ path }) => readFile(path, "utf8"), { ...READ_FILE, schema: z.object({ path: z.string() }) })];
const model = new ChatOpenAI({ model: MODEL, apiKey: API_KEY, configuration: { baseURL: url } }).bindTools(tools);

async function callModel({ messages }) {
  const reply = await model.invoke([["system", INSTRUCTIONS], ...messages]);
  return { messages: [reply] };
}

const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", callModel)
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition, ["tools", END])
  .addEdge("tools", "model")
  .compile({ checkpointer: SqliteSaver.fromConnString(join(homedir(), "checkpoints.db")) });

await runAll(async (goal, index) => {
  const options = { configurable: { thread_id: String(index) }, recursionLimit: 2 * maxSteps };
  const { messages } = await graph.invoke({ messages: [["user", goal]] }, options);
  return messages.at(-1).text;
});
