import { describe, expect, test } from "vitest";
import { httpFailure } from "../../src/models/failure.ts";
import { delta, refuse, say, serve, stream } from "./server.ts";

const ollama = (prompt_tokens) =>
  stream(delta({ content: "ok" }, "stop"), {
    system_fingerprint: "fp_ollama",
    choices: [],
    usage: { prompt_tokens, completion_tokens: 1 },
  });
const pages = { "/api/ps": { models: [{ name: "m:latest", context_length: 4096 }] } };
const user = (words) => ({ role: "user", text: "word ".repeat(words) });
const step = (words) => [
  { role: "assistant", text: "", calls: [{ id: "1", name: "read", arguments: "{}" }] },
  { role: "tool", callId: "1", name: "read", text: "word ".repeat(words) },
];

describe.concurrent("what particular servers do", () => {
  test("Ollama: the window is the one that the model is loaded with", async (t) => {
    const { ask, model } = await serve(t, [ollama(20)], { pages });
    await ask();
    expect(model.contextLength).toBe(4096);
  });

  test.for([pages, {}])("Ollama: a reply to a prompt that was cut is an overflow", async (pages, t) => {
    const { ask } = await serve(t, [ollama(2050)], { pages });
    await expect(ask({ messages: [user(5000)] })).rejects.toMatchObject({
      code: "context_overflow",
      message: expect.stringContaining("OLLAMA_CONTEXT_LENGTH"),
    });
  });

  test("Ollama: so is one whose count grew by less than was added, since the brief was dropped", async (t) => {
    const { ask } = await serve(t, [ollama(3500), ollama(3900), ollama(4000)], { pages });
    const messages = [user(300)];
    await ask({ messages });
    messages.push(...step(300));
    await ask({ messages });
    messages.push(...step(300));
    await expect(ask({ messages })).rejects.toMatchObject({ code: "context_overflow" });
  });

  test("Ollama: a template that leaves out the tools after a call has cut nothing", async (t) => {
    const { ask } = await serve(t, [ollama(1500), ollama(700)], { pages });
    const messages = [user(300)];
    await ask({ messages });
    expect((await ask({ messages: [...messages, ...step(300)] })).message.text).toBe("ok");
  });

  test.for([
    "you requested 8192 output tokens and your prompt contains at least 193 input tokens",
    "you requested about 8400 tokens (208 of text input, 8192 in the output)",
    "you requested 8400 tokens (208 in the messages, 8192 in the completion)",
  ])("a prompt that fits is not failed for its output limit: %s", async (words, t) => {
    const tooLong = refuse(400, `This model's maximum context length is 8192 tokens. However, ${words}.`);
    const { ask, seen } = await serve(t, [tooLong, say("ok")]);
    await ask({ maxTokens: 8192 });
    expect(seen.map(({ body }) => body.max_tokens)).toEqual([8192, undefined]);
  });

  test("Gemini: another model's calls are sent with the word that stands for a signature", async (t) => {
    const { ask, seen } = await serve(t, [refuse(400, "Function call is missing a thought_signature."), say("ok")]);
    await ask({ messages: [user(1), ...step(1)] });
    expect(seen[1].body.messages[2].tool_calls[0].extra_content.google.thought_signature).toMatch(/^skip_/);
  });

  test("a 500 is not retried before its Retry-After", async (t) => {
    const { ask } = await serve(t, [refuse(500, "Later", { "retry-after": "20" })]);
    const stop = new AbortController();
    await expect(ask({ signal: stop.signal, onRetry: (_, waitMs) => stop.abort(waitMs) })).rejects.toSatisfy(
      () => stop.signal.reason === 20_000,
    );
  });
});

test.each([
  [429, "Please try again in 1m30.5s.", "throttled", 90_500],
  [429, "Please try again in 120ms.", "throttled", 120],
  [429, "Please retry after 20 seconds.", "throttled", 20_000],
  [429, '{"details":[{"retryDelay": "34s"}]}', "throttled", 34_000],
  [503, "Loading model", "throttled", undefined],
  [503, "server busy, please try again.", "throttled", undefined],
  [400, "API key not valid. Please pass a valid API key.", "denied", undefined],
])("%i %s is %s", (status, text, kind, retryAfterMs) =>
  expect(httpFailure(status, text)).toMatchObject({ kind, retryAfterMs }),
);
