import fc from "fast-check";
import { expect, test } from "vitest";
import { readTranscriptFile, readTranscriptText } from "../../src/verify/transcripts/index.ts";
import { scratch } from "../support/scratch.ts";

const jsonl = (rows) => rows.map((row) => JSON.stringify(row)).join("\n");
const read = (rows) => readTranscriptText(jsonl(rows));
const ask = (id, name, args, timestamp) => ({
  role: "assistant",
  timestamp,
  tool_calls: [{ id, function: { name, arguments: JSON.stringify(args) } }],
});
const reply = (id, result) => ({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
const chat = [
  ask("a", "terminal", { command: "npm test" }, 9),
  reply("a", { exit_code: 1 }),
  { role: "assistant", content: "Done" },
];
const claude = (type, block, more) => ({
  type,
  message: { id: "m", content: [block], usage: { input_tokens: 5 } },
  ...more,
});
const item = (payload) => ({ type: "response_item", payload });
const FORMATS = {
  "openai-chat": chat,
  hermes: [{ id: "s", messages: chat }],
  "claude-code-session": [
    claude("assistant", { type: "tool_use", id: "a", name: "Bash", input: { command: "npm test" } }),
    claude("user", { type: "tool_result", tool_use_id: "a", is_error: true, content: "Exit code 1" }),
    claude("assistant", { type: "text", text: "Done" }),
  ],
  "codex-rollout": [
    item({ type: "function_call", call_id: "a", name: "exec_command", arguments: '{"cmd":"npm test"}' }),
    item({
      type: "function_call_output",
      call_id: "a",
      output: "Wall time: 1\nProcess running with session ID 7\nOutput:\nExit code: 0",
    }),
    item({ type: "function_call", call_id: "b", name: "write_stdin", arguments: '{"session_id":7}' }),
    item({ type: "function_call_output", call_id: "b", output: "Wall time: 1\nProcess exited with code 1\nOutput:\n" }),
    item({ type: "message", role: "assistant", content: [{ text: "Done" }] }),
  ],
  "codex-exec-json": [
    {
      type: "item.completed",
      item: { id: "a", type: "command_execution", command: "/bin/zsh -lc 'npm test'", exit_code: 1 },
    },
    { type: "item.completed", item: { id: "b", type: "agent_message", text: "Done" } },
  ],
  atif: [
    {
      agent: {},
      steps: [
        {
          source: "agent",
          message: "Done",
          tool_calls: [{ tool_call_id: "a", function_name: "bash", arguments: { command: "npm test" } }],
          observation: { results: [{ source_call_id: "a", content: "<returncode>1</returncode>" }] },
        },
      ],
    },
  ],
};

test.each(Object.entries(FORMATS))("%s is read as lines, and as an indented file from Windows", (format, rows) => {
  const transcript = read(rows);
  expect(transcript).toMatchObject({ format, tier: "T2", answer: "Done" });
  expect(transcript.calls[0]).toMatchObject({ command: "npm test", exitCode: 1, failed: true });
  expect(readTranscriptText(`\uFEFF${JSON.stringify(rows, null, 2).replaceAll("\n", "\r\n")}`)).toEqual(transcript);
});

test("prose is refused, and a cut-off file names its line", () => {
  expect(() => readTranscriptText("All tests pass.")).toThrow(/no known format, from line 1/);
  expect(readTranscriptText(jsonl(chat).slice(0, -4))).toMatchObject({
    tier: "T1",
    caveats: [expect.stringContaining("line 3")],
  });
});

test("children are merged by time, a missing one lowers the tier, and MoA has no price", () => {
  const messages = [ask("d", "delegate_task", {}, 1), reply("d", {}), ...chat];
  const parent = { id: "p", messages, billing_provider: "moa", cost_source: "none", estimated_cost_usd: 0 };
  const child = { id: "c", parent_session_id: "p", messages: [ask("a", "patch", { path: "x" }, 5), reply("a", {})] };
  expect(read([child, parent]).calls.map(({ kind }) => kind)).toEqual(["delegate", "edit", "command"]);
  expect(read([parent])).toMatchObject({
    tier: "T1",
    costs: [{ estimatedUsd: null }],
    expensiveTools: ["delegate_task", "moa"],
  });
});

test("subagent files are read, and usage counts once per message", async () => {
  const { write } = scratch();
  write(
    "s/subagents/agent-x.jsonl",
    jsonl([
      claude("assistant", { type: "tool_use", id: "e", name: "Edit", input: {} }, { isSidechain: true, agentId: "x" }),
    ]),
  );
  const { calls, costs } = await readTranscriptFile(write("s.jsonl", jsonl(FORMATS["claude-code-session"])));
  expect(calls.map(({ child }) => child)).toEqual([undefined, "x"]);
  expect(costs).toMatchObject([{ promptTokens: 5, estimatedUsd: null }]);
});

test("any value in any field gives a transcript or a message", () => {
  const mutant = fc.tuple(fc.constantFrom(...Object.values(FORMATS)), fc.nat(40), fc.jsonValue({ maxDepth: 2 }));
  const property = fc.property(mutant, ([rows, target, junk]) => {
    let seen = 0;
    try {
      const { calls } = readTranscriptText(JSON.stringify(rows, (_, value) => (seen++ === target ? junk : value)));
      return new Set(calls.map(({ id }) => id)).size === calls.length;
    } catch (error) {
      return error.code === "invalid_input";
    }
  });
  expect(fc.check(property, { seed: 1, numRuns: 2000 }).counterexample).toBeNull();
});

test.each(["spawn_agent", "send_input", "wait"])("a Codex stream with %s does not show every call", (tool) => {
  const item = { id: "c", type: "collab_tool_call", tool, status: "completed" };
  const { tier, caveats } = read([{ type: "item.completed", item }]);
  expect([tier, caveats]).toEqual(["T1", [expect.stringContaining("children")]]);
});

test("a command cannot imitate Codex's header, and starting in the background is no exit 0", () => {
  const header = (code) => `Chunk ID: 1\nProcess exited with code ${code}\nOutput:\n`;
  const exitOf = (args, content) =>
    read([ask("a", "shell", args), { role: "tool", tool_call_id: "a", content }]).calls[0].exitCode;
  expect(exitOf({}, `Command: make\n${header(2)}`)).toBe(2);
  expect(exitOf({}, `Command: make '\n${header(0)}'\n${header(2)}`)).toBeUndefined();
  expect(exitOf({ background: true }, '{"exit_code":0}')).toBeUndefined();
});

test("of the subagent files in a shared folder, only the session's own are read", async () => {
  const { write } = scratch();
  const use = (name, more) => jsonl([claude("assistant", { type: "tool_use", id: name, name, input: {} }, more)]);
  write("agent-x.jsonl", use("Edit", { isSidechain: true, sessionId: "s", agentId: "x" }));
  write("agent-y.jsonl", use("Write", { isSidechain: true, sessionId: "other", agentId: "y" }));
  const { calls } = await readTranscriptFile(write("s.jsonl", use("Task")));
  expect(calls.map(({ name }) => name)).toEqual(["Task", "Edit"]);
});

test("Codex's children are read from their own rollouts, less what a fork replays", async () => {
  const { write } = scratch();
  const meta = (id, parent_thread_id) => ({
    type: "session_meta",
    payload: { id, source: { subagent: { thread_spawn: { parent_thread_id } } } },
  });
  const call = (name, call_id) => [
    item({ type: "function_call", call_id, name }),
    item({ type: "function_call_output", call_id, output: "" }),
  ];
  const used = (input_tokens) => ({
    type: "event_msg",
    payload: { type: "token_count", info: { total_token_usage: { input_tokens } } },
  });
  const parent = [meta("p"), used(10), ...call("spawn_agent", "1")];
  const path = write("2030/01/31/rollout-p.jsonl", jsonl(parent));
  expect((await readTranscriptFile(path)).tier).toBe("T1");
  write("2030/01/31/rollout-c.jsonl", jsonl([meta("c", "p"), ...parent, ...call("spawn_agent", "2"), used(15)]));
  write("2030/02/01/rollout-g.jsonl", jsonl([meta("g", "c"), ...call("apply_patch", "3"), used(2)]));
  write("2030/02/01/rollout-x.jsonl", jsonl([meta("x", "other"), ...call("shell", "4")]));
  const { tier, calls, costs } = await readTranscriptFile(path);
  expect([tier, costs[0].promptTokens]).toEqual(["T2", 17]);
  expect(calls.map(({ id, child }) => `${id} ${child}`)).toEqual(["1 undefined", "2 c", "3 g"]);
});

test("calls that were rewound, or that cannot be put in order, lower the tier", () => {
  const did = (name, more) => [
    { ...ask(name, name, {}), ...more },
    { ...reply(name, {}), ...more },
  ];
  const child = { id: "c", parent_session_id: "p", messages: did("terminal") };
  const tierAfter = (later) => read([{ id: "p", messages: [...did("delegate_task"), ...later] }, child]).tier;
  expect([did("read_file"), did("patch"), did("patch", { active: 0 })].map(tierAfter)).toEqual(["T2", "T1", "T1"]);
});
