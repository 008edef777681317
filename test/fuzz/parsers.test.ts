import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBrief } from "../../src/brief/index.ts";
import { DeputeError } from "../../src/core/errors.ts";
import { parseSchedule } from "../../src/library/cron/schedule.ts";
import { ChatReply } from "../../src/models/chat-reply.ts";
import { Failure } from "../../src/models/failure.ts";
import { applyHunks, parsePatch } from "../../src/tools/files/v4a.ts";
import { stepsOf } from "../../src/verify/claims/shell.ts";
import { planCheck, verifyTranscript } from "../../src/verify/index.ts";
import { parseReport } from "../../src/verify/report-parser.ts";
import { readTranscriptText } from "../../src/verify/transcripts/index.ts";

/** A longer search: DEPUTE_FUZZ_RUNS=20000. */
const RUNS = { seed: 10, numRuns: Number(process.env.DEPUTE_FUZZ_RUNS ?? 150) };

const ODD = [
  "",
  " ",
  "\n",
  "\r\n",
  "\t",
  "\0",
  "\u2028",
  "\ud800",
  "\ufeff",
  "__proto__",
  "constructor",
  "1e999",
  "-1",
];
const pick = (words) => fc.constantFrom(...words);
const soup = (words, glue = "") =>
  fc.array(pick([...words, ...words, ...ODD]), { maxLength: 14, size: "max" }).map((parts) => parts.join(glue));

/** `value` with up to three of its parts replaced by values of any type. */
function damaged(value) {
  const pathsOf = (node) =>
    typeof node === "object" && node
      ? Object.keys(node).flatMap((key) => [[key], ...pathsOf(node[key]).map((rest) => [key, ...rest])])
      : [];
  const junk = pick([...ODD, null, undefined, true, 0, -1, 1e300, [], [null], [[]], {}, { toString: 1 }]);
  return fc.array(fc.tuple(pick(pathsOf(value)), junk), { minLength: 1, maxLength: 3 }).map((edits) => {
    const copy = structuredClone(value);
    for (const [path, part] of edits) {
      const parent = path.slice(0, -1).reduce((node, key) => node?.[key], copy);
      if (typeof parent === "object" && parent) parent[path.at(-1)] = structuredClone(part);
    }
    return copy;
  });
}

const readsOrRefuses = (inputs, read, Refusal = DeputeError) =>
  fc.assert(
    fc.asyncProperty(inputs, async (input) => {
      try {
        await read(input);
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
      }
    }),
    RUNS,
  );

const BULLET =
  '`|``|npm test|a.ts|src/**|[|(|{|\\|*| passes| exits | prints | contains | exists| and |, |Do NOT touch |Only | not |2|"'.split(
    "|",
  );
const MARKDOWN = [
  "---\n",
  "## Acceptance\n",
  "- ",
  "  - ",
  "```\n",
  "| a |",
  "**",
  ": ",
  "<!--",
  "-->",
  "acceptance:",
  "&a ",
  "*a",
  "? ",
];

test("briefs", () =>
  readsOrRefuses(soup([...MARKDOWN, ...BULLET]), (goal) => parseBrief({ goal, acceptance: [`a${goal}`] })));

test("briefs as data", () => {
  const brief = {
    title: "T",
    goal: "Go",
    acceptance: ["a", { text: "b" }],
    hidden_checks: ["c"],
    context: { a: ["b"] },
  };
  return readsOrRefuses(damaged(brief), async (data) => {
    await parseBrief({ goal: JSON.stringify(data) });
    await parseBrief({
      goal: `---\n${Object.entries(data)
        .map(([key, part]) => `${key}: ${JSON.stringify(part)}\n`)
        .join("")}---\nGo`,
    });
  });
});

test("a hidden check stays hidden, whatever stands around it", () => {
  const lines = [
    "",
    "Text.",
    "- a",
    "  - b",
    "> q",
    "| a | b |",
    "---",
    "===",
    "Notes:",
    "**Goal**: x",
    "</details>",
    "<details>",
    "    code",
    "```\nx\n```",
    "<!-- c -->",
  ];
  const around = fc.array(pick(lines), { maxLength: 4 });
  const heading = pick([
    "## Hidden checks",
    "### Hidden Checks:",
    "**Hidden checks**",
    "Hidden checks:",
    "##\u00a0Hidden\u00a0checks ##",
  ]);
  const check = pick([
    "- `canary` passes",
    "1. canary",
    "- [ ] a\n  canary",
    "```sh\ncanary\n```",
    "\n\n* canary",
    "- Note: a\n- canary",
    "- Task: a\n- canary",
    "- **Output**: canary",
  ]);
  const property = fc.asyncProperty(
    around,
    heading,
    check,
    around,
    pick(["\n", "\r\n", "\r"]),
    async (before, head, hidden, after, end) => {
      const goal = ["Do it.", ...before, head, hidden, ...after].join("\n").replaceAll("\n", end);
      const { requirements, ...shown } = await parseBrief({ goal });
      expect(JSON.stringify([shown, requirements.filter((bullet) => !bullet.hidden)])).not.toContain("canary");
    },
  );
  return fc.assert(property, RUNS);
});

test("bullets", () =>
  readsOrRefuses(fc.record({ text: soup(BULLET), section: pick(["acceptance", "out_of_scope"]) }), planCheck));

test("shell lines", () => {
  const words =
    "npm test,$(,<(,((,(,),`,\",',$,{,{ ,},;,&&,|,<<a\n,a,=,>,if ,then ,fi,case ,in ,for ,[[ ,sh -c ,cd ,\\".split(",");
  return readsOrRefuses(soup(words), stepsOf);
});

test("reports", () => {
  const head = "## Report\nCONFIDENCE: FAILED\nSTATUS: unsure\nEVIDENCE_TIER: T0\n|\n|\n";
  return readsOrRefuses(soup(["| req-1 | PASS | check | ", " | ", " |\n", "\\", "&#", "9999999;", "`", '"']), (rows) =>
    parseReport(head + rows),
  );
});

test("patches", () => {
  const lines = [
    "*** Begin Patch",
    "*** End Patch",
    "*** Update File: a",
    "*** Add File: b",
    "*** Move to: c",
    "*** End of File",
    "@@",
    "@@ a",
    " a",
    "-a",
    "-b",
    "+c",
  ];
  return readsOrRefuses(soup(lines, "\n"), (text) =>
    parsePatch(`*** Begin Patch\n*** Update File: a\n${text}\n*** End Patch`).map(({ hunks = [] }) =>
      applyHunks("a", "a\nb\n", hunks),
    ),
  );
});

test("schedules", () => {
  const words =
    "every|in|at|*|*/0|0|31|2|9am|25:61|30m|99999999999d|monday|L|5#9|1-0|2030-02-30|2030-01-01T00:00|+99:99|@daily".split(
      "|",
    );
  const text = fc.array(pick([...words, ...ODD]), { maxLength: 5 }).map((parts) => parts.join(" "));
  return readsOrRefuses(text, (schedule) => parseSchedule(schedule, { timezone: "Europe/Paris", now: 1.8e12 }));
});

const CALL = {
  index: 0,
  id: "c",
  type: "function",
  function: { name: "terminal", arguments: '{"command":"npm test"}' },
};

test("model streams", () => {
  const delta = {
    content: "a",
    reasoning: "r",
    reasoning_details: [{ type: "reasoning.text", text: "r" }],
    tool_calls: [CALL],
  };
  const usage = { prompt_tokens: 1, completion_tokens: 1, cost: 1, prompt_tokens_details: { cached_tokens: 1 } };
  const events = [
    { choices: [{ delta }], error: null },
    { choices: [{ delta, finish_reason: "tool_calls" }], usage },
  ];
  function read(stream) {
    const reply = new ChatReply(() => {});
    for (const event of stream) reply.feed(`data: ${JSON.stringify(event)}\n\n`);
    reply.end();
  }
  return readsOrRefuses(damaged(events), read, Failure);
});

const CHAT = [
  { role: "user", content: "Go" },
  { role: "assistant", content: "", tool_calls: [CALL], timestamp: 1 },
  { role: "tool", tool_call_id: "c", content: '{"output":"ok","exit_code":0}' },
  { role: "assistant", content: "All tests pass." },
];
const USE = { type: "tool_use", id: "c", name: "Bash", input: { command: "npm test" } };

test.each(
  Object.entries({
    chat: CHAT,
    hermes: [{ id: "s", parent_session_id: null, message_count: 4, model: "m", input_tokens: 1, messages: CHAT }],
    claude: [
      { type: "system", subtype: "init", session_id: "s", model: "m" },
      {
        type: "assistant",
        session_id: "s",
        message: { id: "m", role: "assistant", content: [USE], usage: { input_tokens: 1 } },
      },
      {
        type: "user",
        session_id: "s",
        message: { role: "user", content: [{ type: "tool_result", tool_use_id: "c", content: "ok" }] },
      },
      { type: "result", session_id: "s", result: "Done.", modelUsage: { m: { inputTokens: 1, costUSD: 1 } } },
    ],
    rollout: [
      { type: "session_meta", timestamp: "2030-01-01", payload: { id: "p", cwd: "/p", git: { commit_hash: "a" } } },
      {
        type: "response_item",
        payload: { type: "function_call", call_id: "c", name: "shell", arguments: '{"command":["npm","test"]}' },
      },
      { type: "event_msg", payload: { type: "exec_command_end", call_id: "c", exit_code: 0 } },
      { type: "response_item", payload: { type: "function_call_output", call_id: "c", output: "ok" } },
      { type: "session_meta", payload: { id: "k", source: { subagent: { thread_spawn: { parent_thread_id: "p" } } } } },
      { type: "event_msg", payload: { type: "token_count", info: { total_token_usage: { input_tokens: 1 } } } },
    ],
    atif: [
      {
        agent: { model_name: "m" },
        steps: [
          {
            source: "agent",
            message: "All tests pass.",
            tool_calls: [{ tool_call_id: "c", function_name: "bash", arguments: USE.input }],
            observation: { results: [{ source_call_id: "c", content: "<returncode>0</returncode>" }] },
            metrics: { prompt_tokens: 1, cost_usd: 1 },
          },
        ],
        subagent_trajectories: [{ trajectory_id: "k", agent: {}, steps: [{ source: "agent", message: "a" }] }],
      },
    ],
    codex: [
      { type: "thread.started", thread_id: "t" },
      {
        type: "item.completed",
        item: { id: "c", type: "command_execution", command: "bash -lc 'npm test'", exit_code: 0 },
      },
      { type: "item.completed", item: { id: "d", type: "file_change", changes: [{ path: "a" }] } },
      { type: "turn.completed", usage: { input_tokens: 1 } },
    ],
  }),
)("%s transcripts", (_, rows) => {
  const requirements = ["`npm test` passes", "Do NOT touch a"].map((text, at) => ({
    id: `req-${at}`,
    text,
    section: "acceptance",
  }));
  return readsOrRefuses(damaged(rows), (lines) => {
    const transcript = readTranscriptText(lines.map((line) => JSON.stringify(line)).join("\n"));
    return verifyTranscript({ requirements, transcript, checks: {}, mask: String });
  });
});
