import { resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { apply, fold } from "../../src/core/fold.ts";
import { createMask } from "../../src/core/secrets.ts";
import { createAcpWorker } from "../../src/workers/acp/worker.ts";
import { launchers, uniqueSleep } from "../support/launchers.ts";
import { until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

const KEY = "dummy-key-for-tests-71c0e5";

function setUp(
  script,
  { tools = ["terminal", "read_file", "write_file"], program, limits, images, sandbox = launchers.length > 0 } = {},
) {
  const world = toolWorld({ grants: { sandbox } });
  const args = [resolve("test/support/acp-agent.mjs"), JSON.stringify(script)];
  const worker = createAcpWorker({
    program: { name: "coder", command: process.execPath, args, env: { KEY }, writable: [], ...program },
    mask: createMask([KEY]),
    limits,
  });
  const spec = { brief: { text: "The brief" }, tools, images, grants: world.grants };
  const state = fold([{ type: "task.submitted", spec, seq: 1, at: Date.now() }]);
  const streamed = [];
  const stopper = new AbortController();
  const record = async (...events) => {
    for (const event of events) apply(state, { ...event, seq: state.seq + 1, at: Date.now() });
  };
  const task = {
    id: "task",
    state,
    workspace: world.workspace,
    record,
    records: { get: async (_, key) => (key === "stored-a-b-0" ? { value: { base64: "AAAA" } } : undefined) },
    signal: stopper.signal,
    released: new AbortController().signal,
    async beforeEffect() {},
    progress: (text = "") => streamed.push(text),
  };
  onTestFinished(() => worker.release(task));
  return {
    ...world,
    state,
    streamed,
    run: () => worker.run(task),
    release: () => worker.release(task),
    correct: (text) => record({ type: "message.sent", cause: "correction", text }),
    stop: () => record({ type: "stop.requested", reason: "interrupted", why: "Stopped." }).then(() => stopper.abort()),
    resume() {
      task.signal = new AbortController().signal;
      return record({ type: "task.settled", outcome: { exit_reason: "interrupted" } }, { type: "task.resumed" });
    },
    answer: () => state.conversation.messages.at(-1).text,
  };
}

test("commands are journaled, masked, with their exit codes", async () => {
  const acp = setUp({ turns: { "": [{ run: "echo $KEY; exit 3" }, { run: "true" }, { usd: 0.5 }, { say: "done" }] } });
  expect(await acp.run()).toEqual({ reason: "completed" });
  const results = acp.state.conversation.messages.filter(({ name }) => name === "terminal");
  expect(results.map(({ text }) => JSON.parse(text).exit_code)).toEqual([3, 0]);
  expect(results[0].text).not.toContain(KEY);
  expect([acp.answer(), acp.state.costs[0].estimatedUsd]).toEqual(["done", 0.5]);
});

test("a call outside the toolsets is refused", async () => {
  const acp = setUp({ turns: { "": [{ run: "touch made" }] } }, { tools: ["read_file"] });
  await acp.run();
  expect([acp.answer(), acp.exists("made")]).toEqual(["reject_once", false]);
});

test("file requests stay in the workspace, even with no sandbox", async () => {
  const steps = [
    { run: "echo old >a; ln -s .. up" },
    { write: "a", content: "new" },
    { read: "a" },
    { write: "up/b", content: "x" },
  ];
  const acp = setUp({ turns: { "": steps } }, { sandbox: false });
  await acp.run();
  expect(acp.answer()).toMatch(/^new.*outside the task's workspace/);
  expect(acp.exists("../b")).toBe(false);
});

test.each([
  ["the same process", false, false, { prompts: 2, text: "Mend it" }],
  ["a loaded session", true, true, { prompts: 1, wasLoaded: true, text: "Mend it" }],
  ["a new session", true, false, { text: expect.stringMatching(/The brief.*You: first.*Mend it/s) }],
])("a correction reaches %s", async (_, restarts, loads, expected) => {
  const acp = setUp({ loads, turns: { Mend: [{ echo: true }], "": [{ say: "first" }] } });
  await acp.run();
  if (restarts) await acp.release();
  await acp.correct("Mend it");
  await acp.run();
  expect(JSON.parse(acp.answer())).toMatchObject(expected);
});

test.each([false, true])("a stop leaves no process (the agent ignores it: %s)", async (ignoresCancel) => {
  const { sleep, running } = uniqueSleep();
  const acp = setUp({ ignoresCancel, turns: { "": [{ spawn: sleep }, { hang: true }] } }, { limits: { graceMs: 200 } });
  const ending = acp.run();
  await until("the sleep", running);
  await acp.stop();
  expect((await ending).reason).toBe("interrupted");
  await until("its end", () => !running(), 2000);
});

test("a permission that is asked for after a stop is answered as cancelled", async () => {
  const steps = [
    { run: "touch began; until [ -e go ]; do sleep .02; done" },
    { run: "touch made" },
    { stop: "cancelled" },
  ];
  const acp = setUp({ turns: { "": steps } });
  const ending = acp.run();
  await until("the command", () => acp.exists("began"));
  await acp.stop();
  acp.write("go", "");
  expect([(await ending).reason, acp.answer(), acp.exists("made")]).toEqual(["interrupted", "cancelled", false]);
});

test.each([
  [{ stop: "max_tokens" }, "error"],
  [{ exit: 2 }, "error"],
  [{ hang: true }, "timeout"],
])("%j is no completion, after a crash either", async (step, reason) => {
  const acp = setUp({ turns: { "": [{ say: "half" }, step] } }, { limits: { silenceMs: 700 } });
  expect([(await acp.run()).reason, acp.answer(), (await acp.run()).reason]).toEqual([reason, "half", reason]);
});

const SIGN_IN = `read x; echo '{"jsonrpc":"2.0","id":0,"error":{"code":-32000,"message":"Authentication required"}}'; sleep 60`;

test.each([
  ["exec no-such-agent", /Install/],
  ["echo unknown option >&2; exit 1", /code 1.*unknown option/s],
  ["echo Welcome; sleep 60", /not ACP.*Welcome/],
  ["echo waiting >&2; sleep 60", /no answer.*waiting/s],
  [SIGN_IN, /Sign in/],
])("an agent that does `%s` fails in its own words", async (line, words) => {
  const acp = setUp({}, { program: { command: "sh", args: ["-c", line] }, limits: { startMs: 700 } });
  expect(await acp.run()).toMatchObject({ reason: "error", error: expect.stringMatching(words) });
});

test("a stopped turn keeps its words, and goes on when it is resumed", async () => {
  const acp = setUp({
    turns: { "Go on": [{ say: "whole" }], "": [{ say: "half" }, { spawn: "touch began" }, { hang: true }] },
  });
  const ending = acp.run();
  await until("the turn", () => acp.exists("began"));
  await acp.stop();
  expect([(await ending).reason, acp.answer()]).toEqual(["interrupted", "half"]);
  await acp.resume();
  expect([(await acp.run()).reason, acp.answer()]).toEqual(["completed", "whole"]);
});

test("a key that is split between chunks is masked as it streams, and a command may be only a title", async () => {
  const content = [{ type: "content", content: { type: "text", text: "Command exited with code: 3" } }];
  const steps = [
    { report: { kind: "execute", title: "make", content } },
    { say: KEY.slice(0, 9) },
    { say: `${KEY.slice(9)} d` },
  ];
  const { run, streamed, state } = setUp({ turns: { "": steps } }, { sandbox: false });
  await run();
  expect(streamed.join("")).toBe("[secret masked by depute] d");
  expect(state.conversation.messages.slice(1, 3)).toMatchObject([
    { calls: [{ name: "terminal", arguments: '{"command":"make"}' }] },
    { text: expect.stringContaining('"exit_code":3') },
  ]);
});

test.each([
  ["resume", { wasLoaded: true }],
  [false, { wasLoaded: false, image: "AAAA" }],
])("an agent that starts again, with `loads` %s, has its session or its images back", async (loads, told) => {
  const images = ["data:image/png;base64,stored-a-b"];
  const { run, release, correct, state } = setUp(
    { loads, turns: { "": [{ echo: true }] } },
    { images, sandbox: false },
  );
  await run();
  await release();
  await correct("Again");
  await run();
  expect(JSON.parse(state.conversation.messages.at(-1).text)).toMatchObject(told);
});
