import { describe, expect, test } from "vitest";
import { until } from "../support/world.ts";
import { KINDS } from "./contract-kinds.ts";

describe.each(Object.entries(KINDS))("the %s worker", (_, arrange) => {
  async function start(scenario, acceptance) {
    const { world, worker, open, hasBegun, isBusy } = await arrange(scenario);
    const depute = await world.open(open);
    const task = await depute.submit({ goal: "Do the job", acceptance, worker, sandbox: false });
    async function ended() {
      const result = await task.result();
      await until("its work to end", async () => !(await isBusy?.()));
      return result;
    }
    return { world, task, ended, hasBegun };
  }

  test("answers, and leaves an unknown cost unknown", async () => {
    const { ended } = await start("answer");
    expect(await ended()).toMatchObject({ status: "completed", result: "Done.", cost: { estimatedUsd: null } });
  });

  test("is corrected until its work passes", async () => {
    const { ended, world } = await start("mend", ["`a.txt` exists"]);
    expect(await ended()).toMatchObject({ status: "completed", report: { status: "verified" } });
    expect(world.exists("a.txt")).toBe(true);
  });

  test("stops", async () => {
    const { task, ended, hasBegun } = await start("hang");
    await until("the work to begin", hasBegun);
    await task.stop();
    expect(await ended()).toMatchObject({ status: "interrupted" });
  });

  test("fails in its own words", async () => {
    const { ended } = await start("fail");
    expect(await ended()).toMatchObject({ status: "failed", error: expect.stringContaining("out of order") });
  });
});
