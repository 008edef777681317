import { homedir } from "node:os";
import { join } from "node:path";
import { API_KEY, CONTEXT_TOKENS, goals, library, MODEL, runAll, url } from "../job.mjs";

const { openDepute } = await import(library);

const depute = await openDepute({
  home: join(homedir(), ".depute"),
  config: {
    model: { default: MODEL, provider: "custom", base_url: url, api_key: API_KEY, context_length: CONTEXT_TOKENS },
    engine: { max_running: goals.length },
  },
});

await runAll(async (goal) => {
  const task = await depute.submit({ goal, cwd: process.cwd(), toolsets: ["file"] });
  const ended = await task.result();
  if (ended.status !== "completed") throw new Error(JSON.stringify(ended));
  return ended.result;
});
await depute.close();
