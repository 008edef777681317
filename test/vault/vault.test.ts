import { closeSync, openSync, utimesSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, createWorld, hang, say, until } from "../support/world.ts";

async function vaultWith(briefs, reply = say("done")) {
  const world = await createWorld({ agents: { "": [reply] } });
  const dir = `${world.root}/vault`;
  for (const [name, text] of Object.entries(briefs)) utimesSync(world.write(`${dir}/tasks/${name}.md`, text), 1, 1);
  const states = async (options) => {
    const { json } = await world.cli(["vault", "status", dir, "--json"], options);
    return Object.fromEntries(json.map(({ name, state }) => [name, state]));
  };
  return { world, dir, states, run: () => world.start(["vault", "run", dir]) };
}

test("brief sits in vault forever: an orphan is taken up again, then reported failed", async () => {
  const { world, dir, states, run } = await vaultWith({ a: "Work" }, hang);
  for (const count of [1, 2, 3]) {
    const worker = run();
    await until("a request", () => world.turns.length === count);
    await worker.crash();
  }
  expect(await states()).toEqual({ a: "orphaned" });
  expect((await run().done).code).toBe(1);
  expect(world.read(`${dir}/reports/a-report.md`)).toContain("orphaned 3 times");
});

test("a brief that gets further after each crash is not given up", async () => {
  const step = (name) => () => call("write_file", { path: name, content: "x" });
  const replies = [step("a"), hang, step("b"), hang, step("c"), hang, () => say("done")];
  const { world, states, run } = await vaultWith({ a: "Work" }, () => replies.shift()());
  for (const count of [2, 4, 6]) {
    const worker = run();
    await until("a request", () => world.turns.length === count);
    await worker.crash();
  }
  await run().done;
  expect(await states()).toEqual({ a: "passed" });
});

test("worker report exists but orchestrator ignores it: an empty home reads the same states", async () => {
  const { world, dir, states, run } = await vaultWith({
    a: "Work\n\n**Report:** reports/same.md",
    b: "More\n\n**Report:** reports/same.md\n**After:** a",
    cycle: "Work\n\n**After:** cycle",
    escape: "Work\n\n**Report:** ../out.md",
    "a.sync-conflict-1": "Work",
  });
  await Promise.all([run().done, run().done]);
  const env = { DEPUTE_HOME: `${world.root}/empty` };
  expect(await states({ env })).toEqual({ a: "passed", b: "passed", cycle: "failed", escape: "failed" });
  expect(world.turns).toHaveLength(2);
  expect(world.read(`${dir}/reports/b-report.md`)).toContain("RESULT: passed");
});

test("a replaced worker writes no report", async () => {
  let answer = () => {};
  const reply = () => new Promise((resolve) => (answer = () => resolve(say("late"))));
  const { world, dir, run } = await vaultWith({ a: "Work" }, reply);
  const worker = run();
  await until("a request", () => world.turns.length === 1);
  const claim = { ...JSON.parse(world.read(`${dir}/claims/a.1.json`)), owner: "elsewhere", renewed: Date.now() };
  world.write(`${dir}/claims/a.2.json`, JSON.stringify(claim));
  answer();
  expect((await worker.done).stderr).toContain("taken a over");
  expect(world.exists(`${dir}/reports/a-report.md`)).toBe(false);
});

test.runIf(process.platform === "linux")("a brief that its writer still has open is not run in part", async () => {
  const { world, dir, run } = await vaultWith({ other: "Work" });
  const file = openSync(`${dir}/tasks/slow.md`, "w");
  writeSync(file, "The first half");
  const worker = run();
  await until("the other brief", () => world.exists(`${dir}/reports/other-report.md`));
  await sleep(1500);
  writeSync(file, " and the second");
  closeSync(file);
  await worker.done;
  expect(world.turns.map(({ told }) => /first half.*/.exec(told)?.[0])).toEqual([
    undefined,
    "first half and the second",
  ]);
});
