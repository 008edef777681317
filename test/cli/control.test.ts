import { expect, test } from "vitest";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";

test("steer reaches a running task, and respond goes on in its session", async () => {
  const heard = (turn) => say(turn.told.match(/use tabs|and then\?/g).join(" "));
  const world = await createWorld({
    agents: { "": [shell("touch started; until [ -e go ]; do sleep 0.02; done"), heard] },
  });
  const run = world.start(["run", "Go", "--json"]);
  await until("the command", () => world.exists("started"));
  const [{ task_id, session_id }] = (await world.cli(["list", "--json"])).json;
  expect((await world.cli(["steer", task_id, "use tabs"])).code).toBe(0);
  world.write("go", "");
  expect((await run.done).json.result).toBe("use tabs");

  const [late, moved] = await Promise.all([
    world.cli(["steer", task_id, "x"]),
    world.cli(["-w", "respond", task_id, "x"]),
  ]);
  expect([late.code, moved.code]).toEqual([2, 2]);
  const next = await world.cli(["respond", task_id, "-", "--json"], { input: "and then?" });
  expect(next.json).toMatchObject({ session_id, result: "use tabs and then?" });
});

test("stop prints the partial answer, and a timeout exits 124", async () => {
  const world = await createWorld({
    agents: { "": [{ text: "Half way.", ...call("read_file", { path: "x" }) }, hang] },
  });
  const run = world.start(["run", "Go"]);
  await until("the second request", () => world.turns.length > 1);
  const [{ task_id }] = (await world.cli(["list", "--json"])).json;
  expect(await world.cli(["stop", task_id])).toMatchObject({ code: 0, stdout: "Half way.\n" });
  expect((await run.done).code).toBe(130);
  expect((await world.cli(["run", "Go", "--timeout", "0.2s"])).code).toBe(124);
});

test("--schema reads a file with a BOM, and -w names the worktree", async () => {
  const files = { "s.json": '\ufeff{ "type": "object" }\r\n', "bad.json": "{" };
  const world = await createWorld({ files, agents: { "": [say('{"n":7}')] } });
  const [good, bad] = await Promise.all(
    ["s.json", "bad.json"].map((file) => world.cli(["-w", "run", "Go", "--schema", file, "--json"])),
  );
  expect(good.json.output).toEqual({ n: 7 });
  expect(good.stderr).toContain(good.json.worktree.branch);
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining("bad.json") });
});
