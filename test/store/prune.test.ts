import { expect, test } from "vitest";
import { connectToSqlite } from "../../src/store/connection.ts";
import { journalOf } from "../../src/store/open.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { createWorld } from "../support/world.ts";
import { pruneSuite } from "./prune-suite.ts";

const journal = pruneSuite(async (home) => ({
  store: await openSqliteStore(journalOf(home)),
  sql: await connectToSqlite(journalOf(home)),
}));

test("the newest task and the newest event stay, so that row numbers keep rising", async () => {
  const { start, end, old, prune } = await journal();
  await old();
  const slow = await start();
  await old();
  await end(slow);
  expect(await prune()).toMatchObject({ tasks: 1, kept: { newest: 2 } });
});

test("the command prunes real tasks, and refuses an age that could be misread", async () => {
  const { cli, run, home, exists } = await createWorld();
  for (const age of [[], ["--older-than", "30"], ["--older-than", "6M"], ["--older-than=-1d"]]) {
    expect((await cli(["prune", ...age])).stderr).toContain("--older-than needs an age");
  }
  expect((await cli(["prune", "--older-than", "30d", "--json"])).json.tasks).toBe(0);
  expect(exists(journalOf(home))).toBe(false);
  await run("first");
  await run("second");
  expect((await cli(["prune", "--older-than", "0s"])).stdout).toMatch(/^Removed 1 task in 1 session/);
  expect((await run("third")).status).toBe("completed");
});
