// An OpenAI-compatible endpoint on loopback whose replies come from a function. The tests, the benchmark and the tour use it.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const say = (text) => ({ text });
export const call = (name, args) => ({ calls: [{ name, args }] });
export const shell = (command) => call("terminal", { command });

const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : content);

/**
 * `respond(turn)` returns `{ text, calls, finish, usage, delayMs }`, a refusal `{ status, error, headers }`, or a
 * promise that never settles. A turn holds the request's `body` and `headers`, and what scripts usually ask of it.
 */
export async function startScriptedModel(respond) {
  let callCount = 0;
  let replyCount = 0;
  const server = createServer(async (request, response) => {
    if (request.url === "/v1/models") return listModels(response);
    const body = await json(request).catch(() => undefined);
    if (!body?.messages) return response.writeHead(404).end();
    const from = (...roles) => body.messages.filter((message) => roles.includes(message.role));
    const reply = await respond({
      body,
      headers: request.headers,
      step: from("assistant").length,
      tools: body.tools?.map((tool) => tool.function.name) ?? [],
      told: from("system", "developer", "user").map(textOf).join("\n"),
      get results() {
        return from("tool").map((message) => JSON.parse(textOf(message)));
      },
    });
    if (reply.delayMs) await sleep(reply.delayMs);
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify({ error: { message: reply.error } }));
    }
    const calls = reply.calls?.map(({ id, name, args }) => ({
      id: id ?? `call_${++callCount}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args ?? {}) },
    }));
    const finish = reply.finish ?? (calls ? "tool_calls" : "stop");
    const usage = reply.usage ?? { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
    const id = `reply-${++replyCount}`;
    (body.stream ? stream : send)(response, { id, model: body.model, text: reply.text, calls, finish, usage });
  });
  server.keepAliveTimeout = 120_000;
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 8192 }), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function listModels(response) {
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify({ object: "list", data: [{ id: "scripted", object: "model" }] }));
}

function send(response, { id, model, text = null, calls, finish, usage }) {
  const choice = { index: 0, finish_reason: finish, message: { role: "assistant", content: text, tool_calls: calls } };
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify({ id, object: "chat.completion", created: 0, model, choices: [choice], usage }));
}

/** Text and arguments go out in pieces, as a real provider sends them. */
function stream(response, { id, model, text = "", calls = [], finish, usage }) {
  const pieces = (whole, size) => whole.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
  const deltas = [
    { role: "assistant", content: "" },
    ...pieces(text, 16).map((content) => ({ content })),
    ...calls.flatMap(({ function: { name, arguments: args }, ...head }, index) => [
      { tool_calls: [{ index, ...head, function: { name, arguments: "" } }] },
      ...pieces(args, 64).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason: finish }] },
    { choices: [], usage },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const chunk of chunks) {
    response.write(`data: ${JSON.stringify({ id, object: "chat.completion.chunk", created: 0, model, ...chunk })}\n\n`);
  }
  response.end("data: [DONE]\n\n");
}
