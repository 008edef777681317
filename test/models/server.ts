import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createMask } from "../../src/core/secrets.ts";
import { createModel } from "../../src/models/index.ts";

export const KEY = "dummy-key-for-models-4be1";
export const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];

export const delta = (value, finish = null) => ({ choices: [{ index: 0, delta: value, finish_reason: finish }] });
export const fragment = (index, id, name, args) =>
  delta({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
export const events = (chunks) => chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
export const open = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
export const stream =
  (...chunks) =>
  (response) =>
    open(response).end(`${events(chunks)}data: [DONE]\n\n`);
export const say = (content) => stream(delta({ content }, "stop"));
export const refuse = (status, error, headers) => (response) =>
  response.writeHead(status, headers).end(JSON.stringify({ error: error.message ? error : { message: error } }));

export const request = (more) => ({
  system: "Be brief.",
  messages: [{ role: "user", text: "Hi" }],
  tools: TOOLS,
  signal: new AbortController().signal,
  ...more,
});

/** A model whose server gives these answers in turn. The last one repeats. */
export async function serve({ onTestFinished }, answers, { env = {}, pages = {}, ...settings } = {}) {
  const seen = [];
  const server = createServer(async (incoming, response) => {
    if (incoming.method === "GET") return response.end(JSON.stringify(pages[incoming.url]));
    const body = await json(incoming);
    seen.push({ body, url: incoming.url, headers: incoming.headers, socket: incoming.socket });
    answers[Math.min(seen.length, answers.length) - 1](response, body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address();
  const origin = `http://127.0.0.1:${port}`;
  const defaults = { name: "m", provider: "custom", api: "chat_completions", baseUrl: `${origin}/v1`, apiKey: KEY };
  const another = (more, otherEnv = env) =>
    createModel({ ...defaults, ...settings, ...more }, { env: otherEnv, mask: createMask([KEY]) });
  const model = another();
  return { model, another, seen, origin, port, close, ask: (more) => model.reply(request(more)) };
}

/** The next request of a conversation, with the reply as it would come back from the journal. */
export const after = ({ message }) => ({
  messages: [
    { role: "user", text: "Hi" },
    JSON.parse(JSON.stringify(message)),
    ...message.calls.map(({ id, name }) => ({ role: "tool", callId: id, name, text: "{}" })),
  ],
});
