// A bare loop with no library, streaming, validation, retries or storage.
import { readFile } from "node:fs/promises";
import { json } from "node:stream/consumers";
import { API_KEY, INSTRUCTIONS, MODEL, READ_FILE, runAll, url } from "../job.mjs";

// Importing node:http would also load undici on newer Nodes, through its lazy WebSocket export.
const { request } = process.getBuiltinModule("node:http");

const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const tools = [{ type: "function", function: { ...READ_FILE, parameters } }];
const headers = { authorization: `Bearer ${API_KEY}`, "content-type": "application/json" };

async function complete(messages) {
  const response = await new Promise((resolve, reject) => {
    request(`${url}/chat/completions`, { method: "POST", headers }, resolve)
      .on("error", reject)
      .end(JSON.stringify({ model: MODEL, messages, tools }));
  });
  const { error, choices } = await json(response);
  if (error) throw new Error(error.message);
  return choices[0].message;
}

await runAll(async (goal) => {
  const messages = [
    { role: "system", content: INSTRUCTIONS },
    { role: "user", content: goal },
  ];
  for (;;) {
    const reply = await complete(messages);
    if (!reply.tool_calls) return reply.content;
    messages.push(reply);
    for (const call of reply.tool_calls) {
      const content = await readFile(JSON.parse(call.function.arguments).path, "utf8");
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
});
