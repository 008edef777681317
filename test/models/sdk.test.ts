import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { adaptModel } from "../../src/models/index.ts";
import { sdkWire } from "../../src/models/sdk.ts";
import { after, events, KEY, open, refuse, request, serve } from "./server.ts";

const send = (chunks) => (response) => open(response).end(events(chunks));
const block = (index, content_block, ...deltas) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];
const usage = { input_tokens: 10, cache_read_input_tokens: 80, cache_creation_input_tokens: 10, output_tokens: 1 };
const MESSAGE = [
  { type: "message_start", message: { id: "m", model: "m", role: "assistant", content: [], usage } },
  ...block(
    0,
    { type: "thinking", thinking: "" },
    { type: "thinking_delta", thinking: "hm" },
    { type: "signature_delta", signature: "sig" },
  ),
  ...block(1, { type: "text", text: "" }, { type: "text_delta", text: "Looking" }),
  ...block(
    2,
    { type: "tool_use", id: "t1", name: "read", input: {} },
    { type: "input_json_delta", partial_json: '{"a":1}' },
  ),
  { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 5 } },
  { type: "message_stop" },
];
const ANTHROPIC = { api: "anthropic_messages", provider: "anthropic", name: "claude-sonnet-4-5" };

const item = (output_index, value) =>
  ["added", "done"].map((stage) => ({ type: `response.output_item.${stage}`, output_index, item: value }));
const RESPONSE = [
  { type: "response.created", response: { id: "r", created_at: 1, model: "gpt-5" } },
  ...item(0, { type: "reasoning", id: "rs_1", encrypted_content: "sealed", summary: [] }),
  ...item(1, { type: "function_call", id: "fc_1", call_id: "c1", name: "read", arguments: "{}", status: "completed" }),
  { type: "response.completed", response: { usage: { input_tokens: 9, output_tokens: 2 } } },
];
const RESPONSES = { api: "responses", provider: "openai", name: "gpt-5" };

const TOO_LONG = { type: "invalid_request_error", code: "context_length_exceeded", message: "Too long." };

describe.concurrent("through the AI SDK", { timeout: 20_000 }, () => {
  test("Anthropic: the prompt is cached, and thinking goes back signed", async (t) => {
    const { ask, seen } = await serve(t, [send(MESSAGE)], ANTHROPIC);
    const reply = await ask({ messages: [{ role: "user", text: "Hi", images: ["data:image/png;base64,AAAA"] }] });
    expect(reply.charge.usage).toEqual({
      promptTokens: 100,
      completionTokens: 5,
      cacheReadTokens: 80,
      cacheWriteTokens: 10,
    });
    expect(reply.charge.usd).toBeGreaterThan(0);
    expect(seen[0]).toMatchObject({ url: "/v1/messages", headers: { "x-api-key": KEY } });
    expect(seen[0].body.messages[0].content[1].source).toMatchObject({ media_type: "image/png", data: "AAAA" });
    await ask(after(reply));
    const cache_control = { type: "ephemeral" };
    const said = [{ thinking: "hm", signature: "sig" }, { text: "Looking" }, { id: "t1", input: { a: 1 } }];
    expect(seen[1].body).toMatchObject({
      system: [{ cache_control }],
      messages: [
        { content: [{ cache_control }] },
        { content: said },
        { content: [{ tool_use_id: "t1", cache_control }] },
      ],
    });
  });

  test("Responses: nothing is stored, and sealed reasoning goes back", async (t) => {
    const { ask, seen } = await serve(t, [send(RESPONSE)], RESPONSES);
    await ask(after(await ask()));
    expect(seen[1].body.store).toBe(false);
    expect(seen[1].body.input.slice(2)).toMatchObject([
      { encrypted_content: "sealed" },
      { type: "function_call", call_id: "c1" },
      { type: "function_call_output", call_id: "c1" },
    ]);
  });

  test("Responses: the effort is sent to a model whose name the SDK does not know", async (t) => {
    const { ask, seen } = await serve(t, [send(RESPONSE)], { ...RESPONSES, name: "deployed", reasoningEffort: "high" });
    await ask();
    expect(seen[0].body).toMatchObject({ reasoning: { effort: "high" }, include: ["reasoning.encrypted_content"] });
  });

  test.for([
    ["an error event", { type: "error", sequence_number: 1, error: TOO_LONG }],
    ["a failed response", { type: "response.failed", sequence_number: 1, response: { error: TOO_LONG } }],
  ])("Responses: an overflow in %s is one", async ([, event], t) => {
    const { ask } = await serve(t, [send([RESPONSE[0], event])], RESPONSES);
    await expect(ask()).rejects.toMatchObject({ code: "context_overflow" });
  });

  test.for([
    [ANTHROPIC, MESSAGE],
    [RESPONSES, RESPONSE],
  ])("a stored image takes the place of its stand-in", async ([settings, chunks], t) => {
    const { ask, seen } = await serve(t, [send(chunks)], settings);
    const messages = [{ role: "user", text: "Hi", images: ["data:image/png;base64,stored-a-b"] }];
    await ask({ messages, images: new Map([["stored-a-b", Buffer.from("AAAA")]]) });
    expect(JSON.stringify(seen[0].body)).toMatch(/[",]AAAA"/);
  });

  test("a stream that is cut anywhere gives the whole reply or a failure, never a part", async () => {
    const attempt = { progress() {}, onCancel() {} };
    const cases = fc.tuple(fc.boolean(), fc.nat(1400), fc.integer({ min: 1, max: 300 }));
    function read(isAnthropic, length, size) {
      const bytes = Buffer.from(events(isAnthropic ? MESSAGE : RESPONSE)).subarray(0, length);
      const packets = Array.from({ length: bytes.length / size + 1 }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const options = { apiKey: KEY, fetch: async () => new Response(ReadableStream.from(packets)) };
      const model = isAnthropic ? createAnthropic(options)(ANTHROPIC.name) : createOpenAI(options)(RESPONSES.name);
      return sdkWire(model)(request(), attempt).then(({ message }) => message);
    }
    const whole = [await read(false, 9999, 9999), await read(true, 9999, 9999)];
    const property = fc.asyncProperty(cases, async (input) => {
      const outcome = await read(...input).catch((failure) => failure.kind);
      expect([whole[Number(input[0])], "transient"]).toContainEqual(outcome);
    });
    await fc.assert(property, { seed: 4, numRuns: Number(process.env.DEPUTE_FUZZ_RUNS ?? 200) / 10 });
  });

  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
  test.for([
    ["a 529", refuse(529, "Overloaded"), ANTHROPIC],
    ["an error event", send([...MESSAGE.slice(0, 4), overloaded]), ANTHROPIC],
    ["a short stream", send(MESSAGE.slice(0, -2)), ANTHROPIC],
    [
      "a cut socket",
      (response) => open(response).write(events(MESSAGE.slice(0, 7)), () => response.destroy()),
      ANTHROPIC,
    ],
    ["a short response", send(RESPONSE.slice(0, -1)), RESPONSES],
  ])("%s is retried", async ([, first, settings], t) => {
    const { ask, seen } = await serve(t, [first, send(settings === ANTHROPIC ? MESSAGE : RESPONSE)], settings);
    expect((await ask()).message.calls).toHaveLength(1);
    expect(seen).toHaveLength(2);
  });

  test("errors are masked, and an overflow teaches the window", async (t) => {
    const tooLong = refuse(400, "prompt is too long: 9000 tokens > 8192 maximum");
    const { ask, model } = await serve(t, [refuse(401, `Bad key ${KEY}`), tooLong], ANTHROPIC);
    await expect(ask()).rejects.toThrow(/401: Bad key \[secret masked/);
    await expect(ask()).rejects.toMatchObject({ code: "context_overflow" });
    expect(model.contextLength).toBe(8192);
  });

  test("a program's own model is adapted", async (t) => {
    const { origin } = await serve(t, [send(MESSAGE)]);
    const model = adaptModel(createAnthropic({ baseURL: origin, apiKey: KEY })("claude-sonnet-4-5"));
    expect(await model.reply(request())).toMatchObject({
      message: { text: "Looking" },
      charge: { model: "claude-sonnet-4-5", provider: "anthropic", usd: expect.any(Number) },
    });
  });
});
