// A scripted model on loopback for the programs that speak only their makers' own protocols.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { say } from "../scripts/scripted-model.mjs";

function anthropicEvents({ text, calls: [call] = [] }, id, model) {
  const block = call ? { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} } : { type: "text", text: "" };
  const delta = call
    ? { type: "input_json_delta", partial_json: JSON.stringify(call.args) }
    : { type: "text_delta", text };
  const usage = { input_tokens: 100, output_tokens: 10 };
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function responsesEvents({ text, calls: [call] = [] }, id) {
  const item = call
    ? { type: "function_call", call_id: `call_${id}`, name: call.name, arguments: JSON.stringify(call.args) }
    : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] };
  const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

function geminiEvents({ text, calls: [call] = [] }) {
  const content = { role: "model", parts: [call ? { functionCall: call } : { text }] };
  const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };
  return [{ candidates: [{ content, finishReason: "STOP" }], usageMetadata }];
}

const PROTOCOLS = [
  [/^\/v1\/messages(\?|$)/, anthropicEvents],
  [/^\/v1\/responses$/, responsesEvents],
  [/^\/v1beta\/.*:streamGenerateContent/, geminiEvents],
];

/** Like `scriptFor`. A reply has text or one call. */
export async function vendorScriptFor(replies) {
  const turns = [];
  let count = 0;
  const server = createServer(async (request, response) => {
    const [, eventsOf] = PROTOCOLS.find(([path]) => path.test(request.url)) ?? [];
    const body = await json(request).catch(() => undefined);
    if (!eventsOf || !body) return response.writeHead(404).end();
    const reply = body.tools?.length ? replies[Math.min(turns.push({ body }), replies.length) - 1] : say("Greeting");
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of eventsOf(reply, ++count, body.model)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, turns };
}
