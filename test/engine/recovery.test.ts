import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { DeputeError } from "../../src/core/errors.ts";
import { Client } from "../../src/library/client.ts";
import { prepare } from "../../src/library/open.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { runner } from "../store/suite.ts";
import { uniqueSleep } from "../support/launchers.ts";
import { call, createWorld, hang, say, shell, until } from "../support/world.ts";

test("after kill -9 a child's command is adopted, and the parent hears of it once", async () => {
  const world = await createWorld({
    agents: {
      PARENT: [call("delegate_task", { goal: "CHILD" }), say("done")],
      CHILD: [
        shell("echo ran >> log; until [ -e go ]; do sleep 0.05; done; echo finished"),
        ({ results }) => say(results[0].output.trim()),
      ],
    },
  });
  const run = world.start(["run", "PARENT", "--no-sandbox"]);
  await until("the command", () => world.exists("log"));
  await run.crash();
  const depute = await world.open();
  expect(await depute.list()).toMatchObject([{ status: "running", orphaned: true }]);

  const [task] = await depute.resume();
  world.write("go", "");
  expect(await task.result()).toMatchObject({ status: "completed" });
  expect(world.read("log")).toBe("ran\n");
  expect(world.turns).toHaveLength(4);
  expect(world.turns[3].results).toMatchObject([{ results: [{ summary: "finished" }] }]);
});

test("a frozen runner loses its task, and writes nothing when it thaws", async () => {
  let answerLate = () => {};
  const late = new Promise((resolve) => (answerLate = resolve));
  const world = await createWorld({
    config: { engine: { lease_seconds: 1 } },
    agents: { "": [() => (world.turns.length === 1 ? late : say("from the heir"))] },
  });
  const run = world.start(["run", "Work", "--json", "--no-sandbox"]);
  await until("the request", () => world.turns.length === 1);
  // With the write lock held here, the runner cannot be frozen in the middle of a commit.
  const lock = new DatabaseSync(join(world.home, "journal.db"));
  lock.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
  run.child.kill("SIGSTOP");
  await until("the freeze", () => world.sh(`ps -o state= -p ${run.child.pid}`).startsWith("T"));
  lock.close();

  const depute = await world.open();
  const [{ task_id }] = await depute.list();
  expect(await (await depute.task(task_id)).result()).toMatchObject({ result: "from the heir" });
  answerLate(shell("touch stale"));
  run.child.kill("SIGCONT");
  expect((await run.done).json).toMatchObject({ result: "from the heir", cost: { totalTokens: 110 } });
  expect(world.exists("stale")).toBe(false);
});

test("five recoveries without progress fail the task, and a resume tries afresh", async () => {
  const world = await createWorld({ agents: { "": [() => (world.turns.length === 1 ? hang() : say("done"))] } });
  const first = await world.open();
  const { id } = await first.submit({ goal: "Work", toolsets: ["file"] });
  await until("the request", () => world.turns.length === 1);
  await first.close();
  const store = await openSqliteStore(join(world.home, "journal.db"));
  for (let crashes = 0; crashes < 5; crashes++) {
    await store.adopt([id], runner("doomed"));
    await store.claim("doomed", 1);
    await store.retire("doomed", "crashed");
  }
  await store.close();

  const depute = await world.open();
  const failed = await (await depute.resume(id)).result();
  expect(failed).toMatchObject({ status: "failed", error: expect.stringContaining("died 5 times") });
  expect(world.turns).toHaveLength(1);
  expect(await (await depute.resume(id)).result()).toMatchObject({ status: "completed" });
});

test("a write that fails is reported, and the task goes on once the store works again", async () => {
  const world = await createWorld({ git: false, config: { engine: { lease_seconds: 1 } } });
  const store = await openSqliteStore(join(world.home, "journal.db"));
  vi.spyOn(store, "append").mockRejectedValueOnce(new DeputeError("store_failed", "The disk is full."));
  const depute = new Client(await prepare({ env: world.env, cwd: world.dir }), store);
  onTestFinished(() => depute.close());
  const task = await depute.submit({ goal: "Work", toolsets: ["file"] });
  await expect(task.result()).rejects.toThrow("The disk is full.");
  expect(await task.result()).toMatchObject({ status: "completed" });
});

test("a stop ends a running check, and a resume checks the same answer again", async () => {
  const { sleep, running } = uniqueSleep();
  const world = await createWorld({ files: { "check.sh": sleep } });
  const depute = await world.open();
  const task = await depute.submit({ goal: "Work", acceptance: ["`bash check.sh` exits 0"], sandbox: false });
  await until("the check", running);
  expect(await task.stop()).toMatchObject({ status: "interrupted", result: "done", report: null });
  expect(running()).toBe(false);

  world.write("check.sh", "true");
  const resumed = await (await depute.resume(task.id)).result();
  expect(resumed).toMatchObject({ status: "completed", report: { confidence: "PERFECT" } });
  expect(world.turns).toHaveLength(1);
});

test("a steer that a stop overtook reaches the follow-up once, before its message", async () => {
  const world = await createWorld({
    git: false,
    agents: { "": [() => (world.turns.length === 1 ? hang() : say("ok"))] },
  });
  const task = await (await world.open()).submit({ goal: "Work", toolsets: ["file"] });
  await until("the request", () => world.turns.length === 1);
  await Promise.all([task.stop(), task.steer("Use tabs")]);
  const second = await task.respond("Go on");
  await second.result();
  await (await second.respond("And more")).result();
  const told = world.turns[2].body.messages.filter(({ role }) => role === "user").map(({ content }) => content);
  expect(told.join("\n\n")).toBe("Work\n\nUse tabs\n\nGo on\n\nAnd more");
});
