import { expect, test } from "vitest";
import { TurnJournal } from "../../src/workers/acp/journal.ts";
import { withRecap } from "../../src/workers/turn.ts";

const user = (text) => ({ role: "user", text });
const answer = { role: "assistant", text: "Done.", calls: [] };
const called = { role: "assistant", text: "", calls: [{ name: "terminal", arguments: "make" }] };
const stateOf = (messages, spec = {}) => ({ spec, notes: {}, callIds: new Set(), conversation: { messages } });

test("a recap has the instructions, the skills, the whole brief and the work, and the new turn once", () => {
  const brief = "Build it. ".repeat(10_000);
  const spec = { instructions: "Be brief.", skills: [{ name: "make", path: "/skills/make", text: "Use -j2." }] };
  const messages = [user(brief), called, { role: "tool", text: "ok" }, answer, user("Again.")];
  expect(withRecap(stateOf(messages, spec), { text: "Again." }).split("\n\n")).toEqual([
    "Be brief.",
    "# Skill: make (its files are in /skills/make)\nUse -j2.",
    "# The session so far",
    `User: ${brief}`,
    "You called terminal: make\nResult: ok\nYou: Done.",
    "# Now",
    "Again.",
  ]);
});

test.each([
  ["a session's only request is kept", [user("Work")], { promptTokens: 100, completionTokens: 10 }],
  ["a turn with calls is unknown", [user("Work"), called], null],
  ["a later turn is unknown", [user("Work"), answer, user("More")], null],
])("an ACP agent's closing count of %s", (_, messages, usage) => {
  const journal = new TurnJournal({ state: stateOf(messages) }, String);
  expect(journal.bill({ usage: { inputTokens: 100, outputTokens: 10 } }).charge.usage).toEqual(usage);
});
