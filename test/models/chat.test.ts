import dns from "node:dns";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { after, delta, events, fragment, KEY, open, refuse, request, say, serve, stream } from "./server.ts";

describe.concurrent("requests", () => {
  test("a growing, rewritten or shortened conversation is sent as it is, on one socket", async (t) => {
    const { ask, seen } = await serve(t, [say("ok")]);
    const [a, b, c, d] = ["a", "é".repeat(9000), "c😀", "d"].map((text) => ({ role: "user", text }));
    const steps = [[a], [a, b], [a, b, c], [a, d, c], [a], [a, b], [d]];
    for (const messages of steps) await ask({ messages }).then(() => sleep(5));
    expect(seen.map(({ body }) => body.messages.slice(1).map((message) => message.content))).toEqual(
      steps.map((messages) => messages.map((message) => message.text)),
    );
    expect(new Set(seen.map(({ socket }) => socket)).size).toBe(1);
    expect(seen[0]).toMatchObject({ url: "/v1/chat/completions", headers: { authorization: `Bearer ${KEY}` } });
  });

  test("images, the lower token limit and textOnly are sent, and half an emoji is not", async (t) => {
    const { ask, seen } = await serve(t, [say("ok")], { maxTokens: 50 });
    const url = "data:image/png;base64,AAAA";
    await ask({
      system: "",
      messages: [{ role: "user", text: "\ud83d", images: [url] }],
      maxTokens: 99,
      textOnly: true,
    });
    const content = [{ text: "\uFFFD" }, { type: "image_url", image_url: { url } }];
    expect(seen[0].body).toMatchObject({ messages: [{ content }], max_tokens: 50, tool_choice: "none" });
  });

  test("plain JSON is taken for an answer, though a character is split between packets", async (t) => {
    const call = { function: { name: "read", arguments: "{}" } };
    const body = Buffer.from(JSON.stringify({ choices: [{ message: { content: "é", tool_calls: [call, call] } }] }));
    const at = body.indexOf("é") + 1;
    const { ask } = await serve(t, [
      (response) => response.write(body.subarray(0, at), () => setTimeout(() => response.end(body.subarray(at)), 20)),
    ]);
    expect((await ask()).message).toMatchObject({ text: "é", calls: [{ name: "read" }, { name: "read" }] });
  });

  test("refused fields are dropped or renamed once, for all requests in flight", async (t) => {
    const picky = (response, body) => {
      if (body.stream_options) return refuse(422, "Extra inputs are not permitted: stream_options")(response);
      if (body.max_tokens) return refuse(400, "Unsupported parameter: 'max_tokens'")(response);
      if (body.max_completion_tokens > 99) return refuse(400, "max_completion_tokens is too large")(response);
      return say("ok")(response);
    };
    const { ask, seen } = await serve(t, [picky]);
    await Promise.all([ask({ maxTokens: 9 }), ask({ maxTokens: 9 }), ask({ maxTokens: 999 })]);
    seen.length = 0;
    await ask({ maxTokens: 9 });
    expect(seen.map(({ body }) => body.max_completion_tokens)).toEqual([9]);
  });

  test("reasoning and signatures go back unchanged after a resume, until they are refused", async (t) => {
    const extra_content = { google: { thought_signature: "sk-looks-like-a-key" } };
    const thinking = stream(
      delta({ reasoning_content: "hm" }),
      delta({ tool_calls: [{ id: "1", function: { name: "read" }, extra_content }] }, "stop"),
    );
    const refusal = refuse(400, "property 'reasoning_content' is unsupported");
    const { ask, another, seen } = await serve(t, [thinking, refusal, say("ok")]);
    await another().reply(request(after(await ask())));
    expect(seen[1].body.messages[2]).toMatchObject({ reasoning_content: "hm", tool_calls: [{ extra_content }] });
    expect(seen[2].body.messages[2]).not.toHaveProperty("reasoning_content");
  });

  test("a server that demands reasoning gets an empty one where there was none", async (t) => {
    const { ask, seen } = await serve(t, [say("a"), refuse(400, "Missing `reasoning_content` field"), say("b")]);
    await ask(after(await ask()));
    expect(seen[2].body.messages[2].reasoning_content).toBe("");
  });

  test("OpenRouter gets cache marks for Claude, on the system text and the last message only", async (t) => {
    const { ask, seen } = await serve(t, [say("ok")], { provider: "openrouter", name: "anthropic/claude-sonnet-4.5" });
    await ask();
    await ask(after({ message: { role: "assistant", text: "", calls: [{ id: "1" }] } }));
    const marked = seen[1].body.messages.map(({ content }) => Boolean(content?.[0]?.cache_control));
    expect(marked).toEqual([true, false, false, true]);
  });
});

const limited = (by) => ({ message: "Over the limit", metadata: { limit_source: `openrouter_${by}` } });

describe.concurrent("failures", () => {
  test.for([
    [
      "a cut socket",
      (response) =>
        open(response).write(events([delta({ content: "o" }), fragment(0, "1", "x", "{")]), () => response.destroy()),
    ],
    ["an error in the stream", stream(delta({ content: "o" }), { error: { message: "upstream died", code: 502 } })],
    ["a finish that names calls but has none", stream(delta({}, "tool_calls"))],
    ["a 500", refuse(500, "oops")],
    ["OpenRouter's 402 for too much in flight", refuse(402, limited("in_flight_budget"), { "retry-after": "0" })],
    [
      "llama.cpp's shared cache running full",
      stream({ error: { code: 500, message: "Context size has been exceeded." } }),
    ],
  ])("%s is retried, and leaves nothing in the reply", async ([, first], t) => {
    const { ask } = await serve(t, [first, say("ok")]);
    const onRetry = vi.fn();
    expect((await ask({ onRetry })).message).toEqual({ role: "assistant", text: "ok", calls: [] });
    expect(onRetry).toHaveBeenCalledOnce();
  });

  test.for([
    [refuse(401, `Unknown key ${KEY}`), /HTTP 401: Unknown key \[secret.*Check the API key/],
    [refuse(400, `\u001b[2J${"x".repeat(585)}${KEY}`), /400: \[2Jx+\[secret/],
    [refuse(429, { message: "No more", code: "insufficient_quota" }), /429: No more. Add credit/],
    [refuse(429, { message: "Capped", code: "project_spend_limit_exceeded" }), /429: Capped. Add credit/],
    [refuse(402, limited("credits")), /402: Over the limit. Add credit/],
    [refuse(403, limited("key_limit")), /403: Over the limit. Add credit/],
    [refuse(429, "Daily limit", { "retry-after": "86400" }), /Daily limit. Resume/],
    [refuse(500, "image input is not supported"), /500: image input/],
    [refuse(400, "Invalid value for reasoning_effort"), /400: Invalid value/],
    [refuse(404, "no such model"), /404: no such model.*base_url/],
    [refuse(308, "", { location: "/v2" }), /moved to \/v2/],
    [stream(delta({ content: "o" }), { error: { message: "bad", type: "invalid_request_error" } }), /failed: bad/],
  ])("a lasting error is explained at once: %#", async ([answer, words], t) => {
    const { ask, seen } = await serve(t, [answer]);
    await expect(ask()).rejects.toMatchObject({ code: "model_failed", message: expect.stringMatching(words) });
    expect(seen).toHaveLength(1);
  });

  test.for([
    "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens",
    "prompt is too long: 9000 tokens > 8192 maximum",
    "input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192",
    "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
    "This model's maximum prompt length is 8,192 but the request contains 9000 tokens.",
    { message: "the request exceeds the available context size, try increasing it", n_ctx: 8192 },
    { message: "Provider returned error", metadata: { raw: "prompt is too long: 9000 tokens > 8192 maximum" } },
  ])("an overflow teaches the window: %j", async (error, t) => {
    const { ask, model } = await serve(t, [refuse(400, error)], { contextLength: 200_000 });
    await expect(ask()).rejects.toMatchObject({ code: "context_overflow" });
    expect(model.contextLength).toBe(8192);
  });

  test("a kept socket that the server has closed costs no retry", async (t) => {
    const { ask } = await serve(t, [say("a"), (response) => response.destroy(), say("b")]);
    const onRetry = vi.fn();
    await ask().then(() => sleep(20));
    expect((await ask({ onRetry })).message.text).toBe("b");
    expect(onRetry).not.toHaveBeenCalled();
  });

  test("a refused connection says what to check", async (t) => {
    const { ask, close } = await serve(t, []);
    close();
    await expect(ask()).rejects.toThrow(/ECONNREFUSED.*server is running/);
  });

  test("comments do not put off the deadline", async (t) => {
    const comments = (response) => {
      const timer = setInterval(() => response.write(": waiting\n\n"), 10);
      open(response).on("close", () => clearInterval(timer));
    };
    const { ask } = await serve(t, [comments], { timeoutMs: 200 });
    const onProgress = vi.fn();
    await expect(ask({ onProgress })).rejects.toThrow(/no progress for 0.2 s/);
    expect(onProgress).not.toHaveBeenCalled();
  });

  test("a stop hangs up and rejects with its reason", async (t) => {
    const { ask, seen } = await serve(t, [(response) => open(response).write(events([delta({ content: "o" })]))]);
    const stop = new AbortController();
    await expect(ask({ signal: stop.signal, onProgress: () => stop.abort("stopped") })).rejects.toBe("stopped");
    if (!seen[0].socket.closed) await once(seen[0].socket, "close");
  });

  test("eight agents on two models get through a server that takes two at a time", async (t) => {
    let busy = 0;
    const narrow = (response) => {
      if (busy === 2) return refuse(429, "Slow down", { "retry-after": "0.1" })(response);
      busy++;
      return setTimeout(() => busy-- && say("ok")(response), 60);
    };
    const { model, another, seen } = await serve(t, [narrow]);
    const models = [model, another({ name: "n" })];
    const replies = await Promise.all(Array.from({ length: 8 }, (_, i) => models[i % 2].reply(request())));
    expect(replies.map(({ message }) => message.text)).toEqual(Array(8).fill("ok"));
    expect(seen.length).toBeLessThan(24);
  });
});

test("headers may take six minutes, and progress puts off the deadline", async (t) => {
  const waiting = [];
  const { ask } = await serve(t, [(response) => waiting.push(response)]);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  t.onTestFinished(() => vi.useRealTimers());
  const onProgress = vi.fn();
  const reply = ask({ onProgress });
  while (waiting.length === 0) await sleep(5);
  vi.advanceTimersByTime(6 * 60_000);
  open(waiting[0]).write(events([delta({ reasoning: "hm" })]));
  while (onProgress.mock.calls.length === 0) await sleep(5);
  vi.advanceTimersByTime(6 * 60_000);
  waiting[0].end(events([delta({ content: "ok" }, "stop")]));
  expect((await reply).message.text).toBe("ok");
});

test("a proxy is used, except for NO_PROXY and loopback", async (t) => {
  const proxy = await serve(t, [say("proxied")]);
  const { another, port } = await serve(t, [say("direct")]);
  const lookup = vi
    .spyOn(dns, "lookup")
    .mockImplementation((_host, _options, found) => found(null, [{ address: "127.0.0.1", family: 4 }]));
  t.onTestFinished(() => lookup.mockRestore());
  const via = async (host, env) => {
    const model = another({ baseUrl: `http://${host}:${port}/v1` }, { HTTP_PROXY: proxy.origin, ...env });
    return (await model.reply(request())).message.text;
  };
  expect(await via("api.model.test")).toBe("proxied");
  expect(await via("api.model.test", { NO_PROXY: "other.test, .model.test" })).toBe("direct");
  expect(await via("127.0.0.1")).toBe("direct");
});

test("a price is the configured one, else the provider's, else the list's, else unknown", async (t) => {
  const usage = { prompt_tokens: 1e6, completion_tokens: 0, prompt_tokens_details: { cached_tokens: 5e5 } };
  const answer = (more) => stream(delta({}, "stop"), { usage: { ...usage, ...more } });
  const { another } = await serve(t, [answer({ cost: 7 }), answer({ cost: 7 }), answer()]);
  const usd = async (model) => (await model.reply(request())).charge.usd;
  expect(await usd(another({ price: { input: 2, output: 9, cacheRead: 1 } }))).toBe(1.5);
  expect(await usd(another({ name: "gpt-4o" }))).toBe(7);
  const listed = another({ name: "claude-sonnet-4-5" });
  expect(await usd(listed)).toBeGreaterThan(0);
  expect(listed.contextLength).toBe(200_000);
  expect(await usd(another({ name: "deepseek-r1:8b" }))).toBeNull();
});
