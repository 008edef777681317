import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { CLI, call, createWorld, hang, say, until } from "../support/world.ts";

const counting = { "": [(turn) => say(`answer ${turn.step + 1}\x1b[2J`)] };

/** A chat whose stdin stays open. */
function talkTo(world, [program, ...args] = [process.execPath]) {
  const child = spawn(program, [...args, CLI, "chat"], { cwd: world.dir, env: world.env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const done = once(child, "close").then(() => output);
  return { child, output, done, type: (line) => child.stdin.write(`${line}\n`) };
}

test("piped lines are turns of one session, until /new", async () => {
  const world = await createWorld({ agents: counting });
  const { code, stdout, stderr } = await world.cli(["chat"], {
    input: "one\r\n\r\n/etc/hosts too\r\n/cost\r\n/new\r\nthree",
  });
  expect([code, stdout]).toEqual([0, "answer 1\nanswer 2\nanswer 1\n"]);
  expect(stderr).toContain("This session: 220 tokens");
  const [, session] = /--resume (\S+)/.exec(stderr);
  expect((await world.cli(["chat", "--resume", session], { input: "more\n" })).stdout).toBe("answer 3\n");
});

test("-q answers on stdout and names the session on stderr", async () => {
  const world = await createWorld({ agents: counting });
  const first = await world.cli(["chat", "-Q", "-q", "one", "--oneshot", "--max-turns", "5"]);
  expect([first.code, first.stdout]).toEqual([0, "answer 1\n"]);
  expect(world.turns[0].tools).not.toContain("clarify");
  const [, session_id] = /^session_id: (\S+)$/m.exec(first.stderr);
  const second = await world.cli(["chat", "-q", "two", "--resume", session_id, "--json"]);
  expect(second.json).toMatchObject({ session_id, result: expect.stringContaining("answer 2") });
});

test("the next line answers a question", async () => {
  const question = call("clarify", { question: "Which?", choices: ["red", "blue"] });
  const world = await createWorld({ agents: { "": [question, (turn) => say(JSON.stringify(turn.results))] } });
  const { stdout, stderr } = await world.cli(["chat"], { input: "Paint it\n2\n" });
  expect(stderr).toMatch(/Which\?.*2\. blue/s);
  expect(stdout).toMatch(/:"blue"/);
});

test.each(["/stop", "/new", "/exit"])(
  "a message spares children, and %s ends them with their partial output",
  async (line) => {
    const world = await createWorld({
      agents: {
        Piece: [{ text: "Half way.", ...call("read_file", { path: "x" }) }, hang],
        Whole: [call("delegate_task", { goal: "Piece" }), say("Started."), say("Still going.")],
      },
    });
    const chat = talkTo(world);
    chat.type("Whole\nAny news?");
    await until("both", () => chat.output.stdout.includes("Still going.") && world.turnsOf("Piece").length > 1);
    expect(chat.output.stderr).not.toContain("Half way.");
    chat.child.stdin.end(`${line}\n`);
    expect(await chat.done).toMatchObject({
      stdout: "Started.\nStill going.\n",
      stderr: expect.stringContaining("Half way."),
    });
    expect((await world.cli(["list", "--all", "--json"])).json.map((task) => task.status)).toEqual([
      "interrupted",
      "interrupted",
    ]);
  },
);

test("/bg does not hold the chat up, and the end of a pipe waits for it", async () => {
  const slow = async () => (await until("the chat's answer", () => chat.output.stdout)) && say("slow");
  const world = await createWorld({ agents: { Long: [slow], Short: [say("quick")] } });
  const chat = world.start(["chat"], { input: "/bg Long\nShort\n" });
  expect(await chat.done).toMatchObject({ code: 0, stdout: "quick\nslow\n" });
});

test("--resume takes over a chat that was killed", async () => {
  const world = await createWorld({ agents: { "": [() => (world.turns.length > 1 ? say("done") : hang())] } });
  const chat = talkTo(world);
  chat.type("Go");
  await until("the first request", () => world.turns.length);
  chat.child.kill("SIGKILL");
  await chat.done;
  const [{ task_id }] = (await world.cli(["list", "--json"])).json;
  expect(await world.cli(["chat", "--resume", task_id])).toMatchObject({ code: 0, stdout: "done\n" });
});

test("on a terminal a paste is one message, Ctrl-C stops the agent, and Ctrl-D leaves", async () => {
  const world = await createWorld({ agents: { "": [hang] } });
  const chat = talkTo(world, ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", process.execPath]);
  await until("the prompt", () => chat.output.stdout.includes("›"));
  chat.child.stdin.write("See \x1b[200~one\r\ttwo\x1b[201~\\\rthree\r");
  await until("the live tree", () => world.turns.length && chat.output.stdout.includes("thinking"));
  expect(world.turns[0].told).toContain("See one\n\ttwo\nthree");
  chat.child.stdin.write("\x03");
  await until("the stop", () => chat.output.stdout.includes("interrupted"));
  chat.child.stdin.write("\x04");
  expect((await chat.done).stdout).toContain("chat --resume");
});
