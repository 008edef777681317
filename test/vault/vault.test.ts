import { utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { createWorld, hang, say, until } from "../support/world.ts";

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
