import fc from "fast-check";
import { expect, test } from "vitest";
import { ChatReply } from "../../src/models/chat-reply.ts";
import { Failure } from "../../src/models/failure.ts";
import { delta, events, fragment as f } from "./server.ts";

const RUNS = Number(process.env.DEPUTE_FUZZ_RUNS ?? 200);

function parse(...pieces) {
  const reply = new ChatReply(() => {});
  for (const piece of pieces) reply.feed(piece);
  return reply.end();
}
const replyOf = (chunks, finish = "stop") => parse(events([...chunks, delta({}, finish)]));
const [A, B] = ['{"a":1}', '{"b":2}'];
const _ = undefined;

test.each([
  ["no index", [f(_, "1", "x", A), f(_, "2", "x", B)], `x${A} x${B}`],
  ["index 0 for both", [f(0, "1", "x", ""), f(0, _, _, A), f(0, "2", "x", ""), f(0, _, _, B)], `x${A} x${B}`],
  ["no id", [f(0, _, "x", A), f(1, _, "x", B)], `x${A} x${B}`],
  ["neither id nor index", [f(_, _, "x", A), f(_, _, "x", B), f(_, _, "y", "")], `x${A} x${B} y{}`],
  ["one id for both", [f(0, "1", "x", A), f(1, "1", "x", B)], `x${A} x${B}`],
  ["one id and one index", [f(0, "1", "x", A), f(0, "1", "x", ""), f(0, _, _, B)], `x${A} x${B}`],
  ["interleaving", [f(0, "1", "x", '{"a"'), f(1, "2", "y", B), f(0, _, _, ":1}")], `x${A} y${B}`],
  ["a repeated name", [f(0, "1", "x", '{"a":'), f(0, "1", "x", "{}}"), f(0, "1", "x", "")], 'x{"a":{}}'],
  ["a name in pieces", [f(0, "1", "re", ""), f(0, _, "ad", A)], `read${A}`],
  ["a new id on each fragment", [f(0, "1", "x", '{"a"'), f(0, "2", _, ":1}")], `x${A}`],
  ["a placeholder", [f(0, "1", "x", "{}"), f(0, _, _, A)], `x${A}`],
  ["empty arguments", [f(0, "1", "x", "")], "x{}"],
  ["arguments as an object", [f(0, "1", "x", { a: 1 })], `x${A}`],
  ["arguments encoded twice", [f(0, "1", "x", JSON.stringify(A))], `x${A}`],
])("calls come out right with %s", (_name, chunks, expected) => {
  const { calls } = replyOf(chunks).message;
  expect(calls.map((call) => call.name + call.arguments + (call.fault ?? "")).join(" ")).toBe(expected);
});

test.each([
  ['{"a":', "stop", /valid JSON/],
  ["[1]", "stop", /valid JSON/],
  ['{"a":', "length", /output limit/],
  ["", "length", /output limit/],
])("arguments %j that end with %s must not run", (args, finish, why) => {
  const { message, cutOff } = replyOf([f(0, "1", "x", A), f(1, "2", "x", args)], finish);
  expect(message.calls[0].fault).toBeUndefined();
  expect(message.calls[1]).toMatchObject({ arguments: "{}", fault: expect.stringMatching(why) });
  expect(cutOff).toBe(finish === "length");
});

test("the last real usage counts once, and none is unknown", () => {
  const usage = (prompt_tokens, completion_tokens) => ({ choices: [], usage: { prompt_tokens, completion_tokens } });
  expect(replyOf([usage(9, 1), usage(9, 5), { usage: null }, usage(0, 0)]).usage).toEqual({
    promptTokens: 9,
    completionTokens: 5,
  });
  expect(replyOf([usage(0, 0)]).usage).toBeNull();
  const thinking = { usage: { prompt_tokens: 9, completion_tokens: 1, total_tokens: 50 } };
  expect(replyOf([thinking]).usage.completionTokens).toBe(41);
});

test("a signed reasoning block is put back together", () => {
  const detail = (more) =>
    delta({ reasoning: "x", reasoning_details: [{ type: "reasoning.text", index: 0, ...more }] });
  expect(replyOf([detail({ text: "a" }), detail({ text: "b" }), detail({ signature: "s" })]).message.echo).toEqual({
    reasoning: { reasoning_details: [{ type: "reasoning.text", index: 0, text: "ab", signature: "s" }] },
  });
});

test.each([
  [events([f(0, "1", "x", A)]), /closed before/],
  ["", /closed before/],
  [events([delta({}, "tool_calls")]), /incomplete/],
  ["<html>Sign in</html>", /not a chat completion/],
  ['error: {"message":"slot died"}\n\n', /slot died/],
  ['{"error":"model is loading"}', /model is loading/],
])("%j is no reply", (body, why) => expect(() => parse(body)).toThrow(why));

test("any way of cutting a reply into events, and those into packets, gives the same message", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const args = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })).map((value) => JSON.stringify(value));
  const style = fc.record({
    indexed: fc.boolean(),
    ids: fc.constantFrom("distinct", "same", "none"),
    repeats: fc.boolean(),
    newline: fc.constantFrom("\n", "\r\n"),
  });
  function cut(text, lengths) {
    const pieces = [];
    for (let at = 0; at < text.length; at += pieces.at(-1).length)
      pieces.push(text.slice(at, at + lengths[pieces.length % lengths.length]));
    return pieces;
  }
  const text = fc.string({ unit: "binary" });
  const property = fc.property(text, fc.array(args, { maxLength: 4 }), style, sizes, sizes, (said, all, how, a, b) => {
    const calls = all.map((json, i) => ({
      id: { distinct: `c${i}`, same: "c", none: "" }[how.ids],
      name: "x",
      arguments: json,
    }));
    const fragments = calls.flatMap(({ id, name, arguments: json }, i) =>
      cut(json, a).map((piece, n) => f(how.indexed ? i : 0, ...(n === 0 || how.repeats ? [id, name] : [_, _]), piece)),
    );
    const chunks = [...cut(said, a).map((content) => delta({ content })), ...fragments, delta({}, "stop")];
    const body = `: hello\n\n${events(chunks)}data: [DONE]`.replaceAll("\n", how.newline);
    expect(parse(...cut(body, b)).message).toEqual({ role: "assistant", text: said, calls });
  });
  fc.assert(property, { seed: 2, numRuns: RUNS });
});

test.each(["content_filter: RECITATION", "SAFETY"])("a reply that ends with %s is no answer", (reason) =>
  expect(() => replyOf([delta({ content: "Half" })], reason)).toThrow(/content filter/),
);

test("a stream that is cut short or holds junk gives the whole reply or a failure, never a part", () => {
  const chunks = [delta({ content: "Hel" }), delta({ content: "lo" }), f(0, "1", "x", '{"a"'), f(0, _, _, ":1}")];
  const sent = [...chunks, delta({}, "tool_calls")].map((chunk) => events([chunk]));
  const whole = parse(...sent).message;
  const line = fc.tuple(fc.constantFrom("", ":", "data: ", "event: ", "error: ", "id"), fc.string({ unit: "binary" }));
  const junk = fc.array(fc.tuple(fc.nat(sent.length - 1), line), { maxLength: 2 });
  const property = fc.property(junk, fc.nat(900), fc.integer({ min: 1, max: 60 }), (lines, length, size) => {
    const pieces = [...sent];
    for (const [at, words] of lines) pieces[at] = `${words.join("")}\n${pieces[at]}`;
    const packets = pieces
      .join("")
      .slice(0, length)
      .match(new RegExp(`.{1,${size}}`, "gs"));
    let outcome: unknown;
    try {
      outcome = parse(...(packets ?? [])).message;
    } catch (error) {
      outcome = error;
    }
    if (!(outcome instanceof Failure)) expect(outcome).toEqual(whole);
  });
  fc.assert(property, { seed: 3, numRuns: RUNS });
});
