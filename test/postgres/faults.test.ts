import { expect, onTestFinished, test } from "vitest";
import { createDatabase } from "../../scripts/postgres.mjs";
import { askerOf, call, createCluster, hang, say, shell, startPostgres, typesOf, until } from "./support.ts";

const READ = call("read_file", { path: "note" });
const files = { note: "hello\n" };

test("after kill -9 another worker adopts the command, and asks for no recorded reply again", async () => {
  const cluster = await createCluster({
    agents: {
      "": [
        shell("echo ran >> log; until [ -e go ]; do sleep 0.05; done; echo finished"),
        ({ results }) => say(results[0].output.trim()),
      ],
    },
  });
  const env = cluster.homeOf("shared");
  const first = await cluster.worker("first", { env });
  const task = await cluster.submit("Work", { sandbox: false });
  await until("the command", () => cluster.exists("log"));
  await first.crash();
  await cluster.worker("second", { env });
  cluster.write("go", "");
  expect(await cluster.ended(task)).toMatchObject({ status: "completed", result: "finished" });
  expect(cluster.read("log")).toBe("ran\n");
  expect(cluster.turns.map(({ step }) => step)).toEqual([0, 1]);
});

test("a worker frozen past its lease loses its task, records nothing when it thaws, and works on", async () => {
  let answerLate = () => {};
  const late = new Promise((resolve) => (answerLate = resolve));
  const cluster = await createCluster({
    files,
    agents: {
      FIRST: [READ, (turn) => (askerOf(turn) === "frozen" ? late : say("from the heir"))],
      NEXT: [say("thawed")],
    },
  });
  const frozen = await cluster.worker("frozen");
  const task = await cluster.submit("FIRST");
  await until("the second request", () => cluster.turns.length === 2);
  frozen.child.kill("SIGSTOP");
  const heir = await cluster.worker("heir");
  expect((await cluster.ended(task)).result).toBe("from the heir");
  const before = await cluster.journalOf(task);

  answerLate(call("write_file", { path: "stale", content: "from the frozen worker" }));
  frozen.child.kill("SIGCONT");
  heir.child.kill("SIGTERM");
  await heir.done;
  expect((await cluster.ended(await cluster.submit("NEXT"))).result).toBe("thawed");
  expect(cluster.turns.map(askerOf)).toEqual(["frozen", "frozen", "heir", "frozen"]);
  expect(await cluster.journalOf(task)).toEqual(before);
  expect(cluster.exists("stale")).toBe(false);
});

test("SIGTERM hands a task over", async () => {
  const cluster = await createCluster({
    files,
    agents: { "": [READ, (turn) => (askerOf(turn) === "leaving" ? hang() : say("handed over"))] },
  });
  const leaving = await cluster.worker("leaving");
  const task = await cluster.submit("Work");
  await until("the second request", () => cluster.turns.length === 2);
  await cluster.worker("staying");
  leaving.child.kill("SIGTERM");
  await leaving.done;
  expect(leaving.child.signalCode).toBe(null);
  expect((await cluster.ended(task)).result).toBe("handed over");
  expect(cluster.turns.map(({ step }) => step)).toEqual([0, 1, 1]);
  // That event marks a crash, and five of them fail a task.
  expect(typesOf(await cluster.journalOf(task))).not.toContain("task.recovered");
});

test.each(["fast", "immediate"])("work goes on through a restart of PostgreSQL (%s)", async (mode) => {
  const server = await startPostgres();
  onTestFinished(server.close);
  let answer = () => {};
  const answered = new Promise((resolve) => (answer = resolve));
  const cluster = await createCluster({
    url: await createDatabase(server.url),
    files,
    agents: { EARLY: [READ, () => answered], LATE: [say("heard")] },
  });
  const worker = await cluster.worker("one");
  const task = await cluster.submit("EARLY");
  const far = await cluster.open({ env: { ...cluster.env, DEPUTE_HOST: "far" } });
  const waiting = (await far.task(task.id)).result();
  await until("the second request", () => cluster.turns.length === 2);
  await server.stop(mode);
  answer(say("survived"));
  await server.start();

  expect(await waiting).toMatchObject({ status: "completed", result: "survived" });
  expect(cluster.turns.filter(({ step }) => step === 0)).toHaveLength(1);
  expect((await cluster.ended(await cluster.submit("LATE"))).result).toBe("heard");
  expect(worker.child.exitCode).toBe(null);
});
