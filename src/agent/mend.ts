import type { AssistantMessage, ToolCall } from "../core/message.ts";

const WRITTEN_CALL = /<tool_call>(.*?)<\/tool_call>/gs;
const LEADING_THOUGHT = /^\s*<think>.*?<\/think>\s*/s;

/** Makes good what small models and their servers get wrong about calls. `earlier` holds the ids already used. */
export const mendCalls = (message: AssistantMessage, earlier: ReadonlySet<string>): AssistantMessage =>
  withUniqueIds(message.calls.length > 0 ? message : withWrittenCalls(withoutThought(message)), earlier);

/** A server with no parser for its model's reasoning leaves it in the text, where it would pass for the answer. */
function withoutThought(message: AssistantMessage): AssistantMessage {
  const [thought] = LEADING_THOUGHT.exec(message.text) ?? [];
  return thought ? { ...message, text: message.text.slice(thought.length) } : message;
}

/** A server that does not know its model's template hands calls back as text. Prose that quotes one is left alone. */
function withWrittenCalls(message: AssistantMessage): AssistantMessage {
  const { text } = message;
  if (!text.trimStart().startsWith("<tool_call>") || text.replace(WRITTEN_CALL, "").trim()) return message;
  return { role: "assistant", text: "", calls: [...text.matchAll(WRITTEN_CALL)].map(([, json]) => readCall(json)) };
}

function readCall(json = ""): ToolCall {
  try {
    const { name, arguments: input } = JSON.parse(json);
    if (typeof name === "string" && input?.constructor === Object)
      return { id: "", name, arguments: JSON.stringify(input) };
  } catch {
    // Reported below, like a call of the wrong shape.
  }
  return { id: "", name: "unknown", arguments: "{}", fault: 'A call is JSON: {"name": "…", "arguments": {…}}.' };
}

/** Some servers send no ids, and some start from `call_0` in every reply. */
function withUniqueIds(message: AssistantMessage, earlier: ReadonlySet<string>): AssistantMessage {
  const used = new Set<string>();
  const calls = message.calls.map((call) => {
    let { id } = call;
    // Nine letters and digits is the one shape that every provider accepts.
    for (let n = earlier.size; !id || earlier.has(id) || used.has(id); n++) id = `c${String(n).padStart(8, "0")}`;
    used.add(id);
    return id === call.id ? call : { ...call, id };
  });
  return calls.every((call, index) => call === message.calls[index]) ? message : { ...message, calls };
}
