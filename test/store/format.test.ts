import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createWorld, say } from "../support/world.ts";

// A store as format 1 wrote it. It is never made again: every later version must open it, whole.
async function withFormat1() {
  const world = await createWorld({ agents: { "": [say("Whole.")] }, git: false });
  copyFileSync("test/fixtures/format-1.db", join(world.home, "journal.db"));
  const depute = await world.open();
  const [orphan, stopped, followUp, parent] = await depute.list();
  return { world, depute, orphan, stopped, followUp, parent };
}

test("format 1 keeps its tasks, reports, costs, keys and schedules", async () => {
  const { world, depute, orphan, stopped, followUp, parent } = await withFormat1();
  expect(parent).toMatchObject({
    result: "Wrote sum.txt.",
    loops: 1,
    files_changed: ["sum.txt"],
    report: { confidence: "PERFECT" },
    cost: { totalTokens: 880, estimatedUsd: expect.closeTo(0.0024, 6) },
  });
  expect(followUp).toMatchObject({ session_id: parent.session_id, follows_task_id: parent.task_id });
  expect([stopped.status, stopped.result, orphan.orphaned]).toEqual(["interrupted", "Half way.", true]);
  expect(await depute.exportSession(parent.session_id)).toHaveLength(3);

  const again = { goal: "PARENT: add the counts", acceptance: ["`sum.txt` contains `3`"], key: "sample-key" };
  expect((await depute.submit(again)).id).toBe(parent.task_id);
  expect(JSON.stringify((await world.cli(["cron", "list", "--json"])).json)).toMatch(/audit.*Europe\/Warsaw/);
});

test("format 1's unfinished tasks go on from where they stood", async () => {
  const { world, depute, orphan, stopped } = await withFormat1();
  for (const { task_id } of [stopped, orphan]) {
    expect((await (await depute.resume(task_id)).result()).result).toBe("Whole.");
  }
  expect(world.turns.map(({ step, told }) => [step, told.includes("Be brief.")])).toEqual([
    [1, false],
    [1, true],
  ]);
});
