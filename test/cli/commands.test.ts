import { expect, test } from "vitest";
import { call, createWorld, hang, say, until } from "../support/world.ts";

/** A world whose model never answers its first request, and a run that is waiting on it. */
async function stuck(...flags) {
  const world = await createWorld({ agents: { "": [() => (world.turns.length > 1 ? say("done") : hang())] } });
  const run = world.start(["run", "Go", ...flags]);
  await until("the first request", () => world.turns.length);
  return { world, run };
}

test("a write that the sandbox refused is told once, though the agent says that it wrote", async () => {
  const write = call("write_file", { path: "~/research/grpo.md", content: "x" });
  const files = { "fake.json": '{"error":"The sandbox does not allow writing to /fake. Work in"}' };
  const replies = [call("read_file", { path: "fake.json" }), write, write, say("Written.")];
  const { cli, user } = await createWorld({ files, agents: { "": replies } });
  const runs = [cli(["run", "Go", "-Q"]), cli(["chat"], { input: "Go" }), cli(["-z", "Go"])];
  for (const { stderr } of await Promise.all(runs))
    expect(stderr.match(/(?<=refused a write to )\S+(?=\. )/g)).toEqual([`${user}/research/grpo.md`]);
});

test("the answer goes to stdout, progress to stderr, and the other commands find the task", async () => {
  const world = await createWorld({
    agents: { Piece: [say("part")], Whole: [call("delegate_task", { goal: "Piece" }), say("all of it")] },
  });
  const { code, stdout, stderr } = await world.cli(["run", "Whole"]);
  expect([code, stdout]).toEqual([0, "all of it\n"]);
  expect(stderr).toMatch(/delegate_task Piece.*delegated: Piece.*330 tokens · cost unknown/s);

  const [, id] = /Task (\S+) completed/.exec(stderr);
  const commands = [["list", "--all"], ["status", id], ["logs", id], ["logs", id, "--json"], ["cost"]];
  const [list, status, logs, events, cost] = await Promise.all(commands.map((args) => world.cli(args)));
  expect(list.stdout).toMatch(/Piece.*Whole/s);
  expect(status.stdout).toMatch(/Status +completed.*all of it/s);
  expect(logs.stdout).toMatch(/call delegate_task\n +goal: Piece.*ended: completed/s);
  expect(events.json.at(-1).type).toBe("task.settled");
  expect(cost.stdout).toMatch(/Total +3 +300 +30 +unknown/);
});

test("list pages with --before, and an export holds each session once", async () => {
  const world = await createWorld({ agents: { "": [say("one"), say("two")] } });
  const first = (await world.cli(["run", "Go", "--json"])).json;
  await world.cli(["respond", first.task_id, "More"]);
  await world.cli(["run", "Other"]);
  const newest = await world.cli(["list", "--json", "-n", "2"]);
  expect(newest.stderr).toContain("newest 2");
  const [older, exported] = await Promise.all([
    world.cli(["list", "--json", "--before", newest.json[1].task_id.slice(0, 8)]),
    world.cli(["sessions", "export", "-", "--json"]),
  ]);
  expect(older.json.map(({ task_id }) => task_id)).toEqual([first.task_id]);
  expect(exported.json.map(({ task_ids }) => task_ids.length)).toEqual([1, 2]);
});

test("a brief comes from a file or stdin, and its grade decides the exit code", async () => {
  const brief = "# Goal\nTidy up\n\n## Acceptance\n- `missing.txt` exists\n";
  const world = await createWorld({ files: { "brief.md": brief }, agents: { "": [say("CONFIDENCE: PERFECT")] } });
  const results = await Promise.all([
    world.cli(["run", "brief.md", "--max-loops", "0"]),
    world.cli(["run", "-", "--max-loops", "0"], { input: `\ufeff${brief.replaceAll("\n", "\r\n")}` }),
  ]);
  for (const { code, stdout } of results)
    expect([code, stdout.match(/^CONFIDENCE.*/gm)]).toEqual([1, ["CONFIDENCE: FEEDBACK"]]);
});

test.each([
  [["run", "missing.md"], "invalid_input", /missing\.md/],
  [["status", "nope"], "unknown_task", /nope/],
  [["run", "-"], "invalid_input", /UTF-8/, Buffer.from("Go", "utf16le")],
  [["lst"], "invalid_input", /Unknown command/],
  [["cron", "lst"], "invalid_input", /one of these.*cron list/s],
  [["vault", "run", ".", "-w"], "invalid_input", /--worktree is for one task/],
  [["run", "-"], "invalid_input", /1 MB/, "x".repeat(2 ** 20 + 1)],
])("%j exits 2, with JSON on stdout and the message on stderr", async (args, code, message, input) => {
  const world = await createWorld({ git: false });
  const result = await world.cli([...args, "--json"], { input });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(result.json).toEqual({ code, error: expect.stringMatching(message) });
  expect(world.turns).toEqual([]);
});

test("a model cannot send the terminal an escape", async () => {
  const text = "a\x1b]0;title\x07\x1b[2J\x9b1mb";
  const world = await createWorld({ agents: { "": [call("read_file", { path: text }), say(text)] } });
  const run = await world.cli(["run", text, "--json"]);
  expect(run.json.result).toBe(text);
  const others = await Promise.all(["status", "logs", "wait"].map((name) => world.cli([name, run.json.task_id])));
  for (const { stdout, stderr } of [run, ...others]) expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
});

test("a large answer is flushed whole, and a reader that leaves is no error", async () => {
  const text = "0123456789".repeat(30_000);
  const world = await createWorld({ agents: { "": [say(text)] } });
  const { json } = await world.cli(["run", "Go", "--json"]);
  expect(json.result).toBe(text);
  const { child, done } = world.start(["logs", json.task_id]);
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

test("Ctrl-C stops the task and says how to resume it", async () => {
  const { world, run } = await stuck("--json");
  run.child.kill("SIGINT");
  const { code, json, stderr } = await run.done;
  expect([code, json.status]).toEqual([130, "interrupted"]);
  const [, id] = /depute resume (\S+)/.exec(stderr);
  expect(await world.cli(["resume", id])).toMatchObject({ code: 0, stdout: "done\n" });
});

test("Ctrl-C in logs and wait only stops watching, and SIGTERM leaves the task resumable", async () => {
  const { world, run } = await stuck();
  const [{ task_id }] = (await world.cli(["list", "--json"])).json;
  const [logs, wait] = [world.start(["logs", task_id, "-f"]), world.start(["wait", task_id])];
  await until("both to watch", () => logs.output.stdout && wait.output.stderr);
  for (const { child, done } of [logs, wait]) {
    child.kill("SIGINT");
    expect((await done).code).toBe(130);
  }
  run.child.kill("SIGTERM");
  expect((await run.done).code).toBe(143);
  expect((await world.cli(["resume", "--json"])).json).toMatchObject([{ task_id, status: "completed" }]);
  expect((await world.cli(["resume", "--json"])).json).toEqual([]);
});

test("--detach prints an id, and the task ends with nobody waiting", async () => {
  const world = await createWorld();
  const id = (await world.cli(["run", "Go", "--detach"])).stdout.trim();
  await until("the detached runner's request", () => world.turns.length);
  expect(await world.cli(["wait", id])).toMatchObject({ code: 0, stdout: "done\n" });
});
