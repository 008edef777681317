import { expect, test } from "vitest";
import { EventStream } from "../../src/workers/command/stream.ts";
import { createWorld, until } from "../support/world.ts";

const withProgram = (script, more = {}) =>
  createWorld({
    files: { "work.sh": `#!/bin/sh\n${script}\n` },
    config: { workers: { script: { type: "command", command: "./work.sh", ...more } } },
  });

test("a brief given as an argument stays text", async () => {
  const world = await withProgram('printf %s "$1"', { args: ["{brief}"] });
  const goal = "Say '$(touch boom)' and `touch boom`";
  expect([(await world.run(goal, { worker: "script" })).result, world.exists("boom")]).toEqual([goal, false]);
});

test("a correction to a program with no memory carries the brief and its answer", async () => {
  const world = await withProgram("cat > told; echo first try");
  await world.run("Write it", { worker: "script", acceptance: ["`a.txt` exists"], maxLoops: 1 });
  expect(world.read("told")).toMatch(/Write it.*first try.*a\.txt does not exist/s);
});

test.each([
  ["exit 0", /printed no answer/],
  ["printf '\\377\\376\\375a'; echo oops >&2", /not text\.\noops/],
  ["echo half; echo broken >&2; exit 3", /code 3\.\nbroken/],
])("`%s` fails the task", async (script, error) => {
  const task = await (await withProgram(script)).run("Work", { worker: "script" });
  expect([task.status, task.error]).toEqual(["failed", expect.stringMatching(error)]);
});

test("a stopped program's words are no answer: a resume runs it again", async () => {
  const world = await withProgram("[ -e begun ] && echo whole && exit; echo half; touch begun; sleep 60");
  const depute = await world.open();
  const task = await depute.submit({ goal: "Work", worker: "script" });
  await until("the program", () => world.exists("begun"));
  expect(await task.stop()).toMatchObject({ status: "interrupted", result: "half" });
  expect((await (await depute.resume(task.id)).result()).result).toBe("whole");
});

test("stream-json becomes evidence and cost once, across kill -9, and its session is resumed", async () => {
  const row = (fields) => `echo '${JSON.stringify({ session_id: "s-1", ...fields })}'`;
  const use = { type: "tool_use", id: "t1", name: "Bash", input: { command: "make" } };
  const world = await withProgram(
    [
      'echo "ran $*" >> log',
      row({ type: "system", subtype: "init", model: "m" }),
      row({ type: "assistant", message: { id: "m1", role: "assistant", content: [use] } }),
      row({
        type: "user",
        message: { role: "user", content: [{ type: "tool_result", tool_use_id: "t1", content: "ok" }] },
      }),
      "until [ -e go ]; do sleep 0.05; done",
      row({ type: "assistant", message: { id: "m2", role: "assistant", content: [{ type: "text", text: "Built." }] } }),
      row({
        type: "result",
        subtype: "success",
        result: "Built.",
        total_cost_usd: 0.25,
        usage: { input_tokens: 7, output_tokens: 3 },
      }),
    ].join("\n"),
    { resume_args: ["--resume", "{session}"] },
  );
  const runner = world.start(["run", "Work", "--worker", "script"]);
  const depute = await world.open();
  const { task_id } = await until("the task", async () => (await depute.list())[0]);
  const task = await depute.task(task_id);
  for await (const event of task.events()) if (event.type === "tool.finished") break;
  await runner.crash();
  world.write("go", "");

  const { result, cost, session_id } = await task.result();
  const claims = await depute.decompose({ sessionId: session_id });
  expect([result, cost.estimatedUsd, claims.filter(({ kind }) => kind === "tool_execution").length]).toEqual([
    "Built.",
    0.25,
    1,
  ]);
  await (await task.respond("More")).result();
  expect(world.read("log")).toBe("ran \nran --resume s-1\n");
});

test("a brief can be an option's value", async () => {
  const world = await withProgram('printf %s "$1"', { args: ["--prompt={brief}"] });
  expect((await world.run("Say $&", { worker: "script" })).result).toBe("--prompt=Say $&");
});

test("a program that never answers times out with its own stderr", async () => {
  const world = await withProgram("echo log in first >&2; sleep 60");
  const { json } = await world.cli(["run", "Work", "--worker", "script", "--timeout", "2", "--json"]);
  expect(json.error).toMatch(/time limit.*log in first/s);
});

test("a call in the middle of a long stream is evidence like any other", async () => {
  const row = (fields) => `'${JSON.stringify({ session_id: "s-1", ...fields })}'`;
  const said = (role, block) => `echo ${row({ type: role, message: { role, content: [block] } })}`;
  const filler = (count) =>
    `yes ${row({ type: "system", subtype: "status", text: "x".repeat(10_000) })} | head -n ${count}`;
  const world = await withProgram(
    [
      `echo ${row({ type: "system", subtype: "init" })}`,
      filler(900),
      said("assistant", { type: "tool_use", id: "t1", name: "Bash", input: { command: "make" } }),
      said("user", { type: "tool_result", tool_use_id: "t1", content: "ok" }),
      filler(50),
      `echo ${row({ type: "result", subtype: "success", result: "Built." })}`,
    ].join("\n"),
  );
  const task = await world.run("Work", { worker: "script" });
  const claims = await (await world.open()).decompose({ sessionId: task.session_id });
  expect([task.result, claims.filter(({ kind }) => kind === "tool_execution").length]).toEqual(["Built.", 1]);
});

test.each([
  ["a running total", 700],
  ["that run alone", 400],
])("a resumed session that reports %s is charged once for each request", (_, input_tokens) => {
  const stream = new EventStream();
  const rows = [
    { type: "system", subtype: "init" },
    { type: "assistant", message: { id: "m1", model: "m", content: [], usage: { input_tokens: 400 } } },
    { type: "result", subtype: "success", total_cost_usd: 1, usage: { input_tokens } },
  ];
  for (const row of rows) stream.push(`${JSON.stringify(row)}\n`);
  const earlier = { model: "m", provider: "anthropic", promptTokens: 300, completionTokens: 0, estimatedUsd: 0.5 };
  expect(stream.charges([earlier])).toMatchObject([{ usage: { promptTokens: 400 } }]);
});
