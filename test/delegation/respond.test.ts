import { expect, test } from "vitest";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";

test("a follow-up is a new task that remembers the session", async () => {
  const world = await createWorld({ agents: { "": [(turn) => say(`turn ${turn.step}`)] } });
  const depute = await world.open();
  const task = await depute.submit({ goal: "Hello" });
  const first = await task.result();
  await (await task.respond("Again")).result();
  const third = await (await (await depute.task(first.session_id)).respond("And again")).result();
  expect(third).toMatchObject({ result: "turn 2", session_id: first.session_id, cost: { totalTokens: 110 } });
});

test("a session runs one task at a time", async () => {
  const world = await createWorld({ agents: { "": [hang] } });
  const task = await (await world.open()).submit({ goal: "Hello" });
  await expect(task.respond("Again")).rejects.toMatchObject({ code: "conflict" });
});

test("a follow-up to a stopped task pairs every call with a result", async () => {
  const calls = [...shell("touch started; sleep 60").calls, ...shell("touch never").calls];
  const world = await createWorld({ agents: { "": [{ calls }, say("done")] } });
  const depute = await world.open();
  const task = await depute.submit({ goal: "Work" });
  await until("the command", () => world.exists("started"));
  await task.stop();
  await (await task.respond("Never mind")).result();
  expect(world.turns[1].results).toMatchObject([
    { exit_code: 130 },
    { error: expect.stringMatching(/before this call/) },
  ]);
  expect(world.exists("never")).toBe(false);
  await expect(depute.resume(task.id)).rejects.toMatchObject({ code: "conflict" });
});

test("bullets left unmet still hold for the follow-up, and met ones do not", async () => {
  const write = call("write_file", { path: "a.txt", content: "a" });
  const world = await createWorld({ agents: { "": [say("Done."), write, say("Now it is.")] } });
  const task = await (await world.open()).submit({ goal: "Write it", acceptance: ["`a.txt` exists"], maxLoops: 0 });
  expect((await task.result()).report.confidence).toBe("FEEDBACK");
  expect((await (await task.respond("Really write it")).result()).report.confidence).toBe("PERFECT");
  expect((await (await task.respond("Thanks")).result()).report).toBeNull();
});

test("an untrusted follow-up loses the tools that the configuration has since taken away", async () => {
  const world = await createWorld();
  const { task_id } = await world.run("Hello", { untrusted: true });
  const narrowed = await world.open({ config: { toolsets: ["web"] } });
  await (await (await narrowed.task(task_id)).respond("Again", { untrusted: true })).result();
  expect(world.turns[1].tools).toEqual(["web_extract"]);
});
