import { expect, test } from "vitest";
import { mendCalls } from "../../src/agent/mend.ts";
import { createWorld, say } from "../support/world.ts";

const written = '<tool_call>{"name": "write_file", "arguments": {"path": "b.txt", "content": "hi"}}</tool_call>';

test("a call that the server handed back as text is run", async () => {
  const world = await createWorld({ agents: { "": [say(written), say("done")] } });
  expect(await world.run("Write it")).toMatchObject({ result: "done", files_changed: ["b.txt"] });
});

test("prose that quotes a call runs nothing", async () => {
  const world = await createWorld({ agents: { "": [say(`${written} is the format.`)] } });
  expect(await world.run("Explain it")).toMatchObject({ status: "completed", files_changed: [] });
});

test("reasoning that the server left in the text is no part of the answer, and hides no call", () => {
  const mend = (text) =>
    mendCalls({ role: "assistant", text: `<think>\nHm.\n</think>\n\n${text}`, calls: [] }, new Set());
  expect(mend("Four.").text).toBe("Four.");
  expect(mend('<tool_call>{"name":"read","arguments":{}}</tool_call>').calls).toMatchObject([{ name: "read" }]);
});
