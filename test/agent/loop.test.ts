import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MASKED } from "../../src/core/secrets.ts";
import { call, createWorld, MODEL_KEY, say, shell } from "../support/world.ts";

const read = (path = "a.txt") => call("read_file", { path });
const lastTold = ({ body }) => body.messages.at(-1);

async function run(replies, { files = { "a.txt": "A", "b.txt": "B" }, config, ...options } = {}) {
  const world = await createWorld({ git: false, files, config, agents: { "": replies } });
  return { ...world, task: await world.run("The goal", { sandbox: false, ...options }) };
}

describe("endings", () => {
  test("an empty reply is asked for once more, then reported with the work so far", async () => {
    const { task, turns } = await run([{ ...read(), text: "Half way." }, say("")]);
    expect(task).toMatchObject({ status: "failed", exit_reason: "stalled", truncated: true, result: "Half way." });
    expect(turns).toHaveLength(3);
  });

  test("a report survives one more call and 'see above'", async () => {
    const report = "A finding. ".repeat(60);
    const { task } = await run([{ ...read(), text: report }, say("See above.")]);
    expect(task.result).toContain(report);
  });

  test("an answer cut by the length limit is continued, and in the end marked", async () => {
    const cut = { text: "ab", finish: "length" };
    expect((await run([cut, say("cd")])).task).toMatchObject({ result: "abcd", truncated: false });
    expect((await run([cut])).task).toMatchObject({ result: "abababab", truncated: true });
  });

  test("a confident wrap-up does not hide the limit, and a resume lifts it", async () => {
    const replies = [read(), read("b.txt"), say("All done!"), say("Now it is.")];
    const { task, open, turns } = await run(replies, { maxIterations: 2 });
    expect(task).toMatchObject({ status: "failed", exit_reason: "max_iterations", result: "All done!" });
    const resumed = await (await (await open()).resume(task.task_id)).result();
    expect(resumed).toMatchObject({ status: "completed", result: "Now it is." });
    expect(lastTold(turns[3]).role).toBe("user");
  });

  test("the same call and result get a warning, then a stop", async () => {
    const { task, turns } = await run([read()]);
    expect(lastTold(turns[3]).content).toMatch(/same calls/);
    expect([task.exit_reason, turns.length]).toEqual(["stalled", 5]);
  });
});

describe("calls", () => {
  test.each(["", "same"])("calls that all have the id %j are each run and paired", async (id) => {
    const calls = ["a.txt", "b.txt"].map((path) => ({ id, name: "read_file", args: { path } }));
    const { turns } = await run([{ calls }, { calls }, say("done")]);
    const { messages } = turns[2].body;
    const ids = messages.flatMap(({ tool_calls = [] }) => tool_calls.map((made) => made.id));
    expect(new Set(ids).size).toBe(4);
    expect(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(ids);
    expect(turns[2].results.map(({ content }) => content)).toEqual(["A", "B", "A", "B"]);
  });

  test("malformed arguments and unknown tools are told to the model", async () => {
    const { turns, exists } = await run([call("write_file", '{"path":"c.txt","content":"x'), call("fly"), say("done")]);
    expect(turns[2].results).toEqual([{ error: expect.any(String) }, { error: expect.stringContaining("no tool") }]);
    expect(exists("c.txt")).toBe(false);
  });
});

describe("a full window", () => {
  const config = { model: { context_length: 12_000 } };
  const isPaired = ({ body: { messages } }) =>
    String(messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id))) ===
    String(messages.flatMap(({ tool_call_id }) => tool_call_id ?? []));

  test("a huge result is trimmed, and the goal kept", async () => {
    const files = { "a.txt": "a line of text\n".repeat(1500).replaceAll("text", "text ".repeat(8)) };
    const { task, turns } = await run([read(), say("done")], { files, config, toolsets: ["file"] });
    expect(task.status).toBe("completed");
    expect(JSON.stringify(turns[1].body).length).toBeLessThan(48_000);
    expect([turns[1].told.includes("The goal"), isPaired(turns[1])]).toEqual([true, true]);
  });

  test("old steps are summarised, and the summary is paid for", async () => {
    let steps = 0;
    const reply = ({ tools }) => {
      if (tools.length === 0) return say("MY NOTES");
      return ++steps > 12 ? say("done") : { ...read(`${steps}.txt`), text: "thinking ".repeat(600) };
    };
    const { task, turns } = await run([reply], { config, toolsets: ["file"] });
    expect(task).toMatchObject({ status: "completed", cost: { totalTokens: 110 * turns.length } });
    expect(turns.at(-1).told).toMatch(/The goal.*MY NOTES/s);
    expect(turns.every(isPaired)).toBe(true);
  });

  test("a refusal shrinks the conversation, and fails the task when nothing shrinks", async () => {
    const tooLong = { status: 400, error: "This model's maximum context length is 4096 tokens." };
    const picky = ({ body }) => (JSON.stringify(body).length > 15_000 ? tooLong : say("done"));
    const files = { "a.txt": "a line of text, and then some more\n".repeat(1000) };
    expect((await run([read(), picky], { files })).task.status).toBe("completed");
    const { task, turns } = await run([tooLong]);
    expect([task.status, turns.length]).toEqual(["failed", 1]);
  });
});

describe("secrets", () => {
  async function stored({ open, task }) {
    const events = [];
    for await (const event of (await (await open()).task(task.task_id)).events()) events.push(event);
    return events;
  }

  test("a key that is printed in pieces, or lies in AGENTS.md, reaches no request or journal", async () => {
    const print = shell(`printf ${MODEL_KEY.slice(0, 9)}; sleep 0.05; printf %s ${MODEL_KEY.slice(9)}`);
    const world = await run([print, say("done")], { files: { "AGENTS.md": `Use ${MODEL_KEY}.` } });
    expect(world.turns[1].results[0].output).toContain(MASKED);
    expect(JSON.stringify([world.turns.map(({ body }) => body), await stored(world)])).not.toContain(MODEL_KEY);
  });

  test("a command sees only allowed variables", async () => {
    const world = await createWorld({ git: false, agents: { "": [shell("env"), say("done")] } });
    const depute = await world.open({ env: { ...world.env, DATABASE_URL: "postgres://dummy" } });
    await (await depute.submit({ goal: "List", sandbox: false })).result();
    expect(world.turns[1].results[0].output).toContain("PATH=");
    expect(world.turns[1].results[0].output).not.toContain("DATABASE_URL");
  });

  test("a masked file is not written back, and what only looks like a key is left alone", async () => {
    const text = `KEY=${MODEL_KEY}\nEXAMPLE=sk-not-a-real-key-0123456789\n`;
    const writeBack = ({ results }) => call("write_file", { path: "app.conf", content: results[0].content });
    const world = await run([read("app.conf"), writeBack, say("done")], { files: { "app.conf": text } });
    expect(world.turns[2].results).toMatchObject([
      { content: text.replace(MODEL_KEY, MASKED) },
      { error: expect.any(String) },
    ]);
    expect(world.read("app.conf")).toBe(text);
  });

  test("a key in a provider's error is masked", async () => {
    const world = await run([{ status: 401, error: `Bad key ${MODEL_KEY}` }]);
    expect(world.task.error).toContain(MASKED);
    expect(JSON.stringify(await stored(world))).not.toContain(MODEL_KEY);
  });
});

test("everyone gets the project's instructions, from the root down, and only the top agent gets SOUL.md", async () => {
  const world = await createWorld({
    files: { "AGENTS.md": "ROOT RULE", "app/AGENTS.md": "APP RULE", "CLAUDE.md": "OTHER RULE" },
    agents: { PARENT: [call("delegate_task", { goal: "CHILD" }), say("done")], CHILD: [say("done")] },
  });
  world.write(join(world.home, "SOUL.md"), "MY SOUL");
  await world.run("PARENT", { cwd: "app", sandbox: false });
  const [parent, child] = world.turns.map(({ told }) => told.match(/\w+ RULE|MY SOUL/g));
  expect(parent).toEqual(["MY SOUL", "ROOT RULE", "APP RULE"]);
  expect(child).toEqual(["ROOT RULE", "APP RULE"]);
});
