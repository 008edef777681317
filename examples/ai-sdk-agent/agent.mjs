// An AI SDK agent that cannot touch files itself, and hands the work to depute's children.
// Usage: node agent.mjs "Add a --json flag, with tests"
import { createOpenAI } from "@ai-sdk/openai";
import { stepCountIs, ToolLoopAgent } from "ai";
import { delegationTool, openDepute } from "depute";

const prompt = process.argv.slice(2).join(" ");
const { AGENT_MODEL } = process.env;
if (!prompt || !AGENT_MODEL) {
  console.error('Usage: AGENT_MODEL=MODEL OPENAI_API_KEY=KEY [OPENAI_BASE_URL=URL] node agent.mjs "What to do"');
  process.exit(2);
}

const model = createOpenAI().chat(AGENT_MODEL);
const depute = await openDepute({ model });
const agent = new ToolLoopAgent({
  model,
  instructions: "Delegate the work, with acceptance bullets. Report only what was verified, and say what was not.",
  tools: { delegate_task: delegationTool(depute, { toolsets: ["file", "terminal"] }) },
  stopWhen: stepCountIs(10),
});

const interrupt = new AbortController();
process.once("SIGINT", () => interrupt.abort());
try {
  const { text } = await agent.generate({ prompt, abortSignal: interrupt.signal });
  console.log(text);
} catch (error) {
  if (!interrupt.signal.aborted) throw error;
  process.exitCode = 130;
} finally {
  await depute.close();
}
