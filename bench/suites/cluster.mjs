// Workers on one scratch PostgreSQL: how soon a task starts, what a step costs, how workers add up, and takeover.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createDatabase, query, startPostgres } from "../../scripts/postgres.mjs";
import { call, say } from "../../scripts/scripted-model.mjs";
import { median } from "../lib/measure.mjs";
import { figuresSuite, until, withStage } from "../lib/stage.mjs";

const range = (count) => Array.from({ length: count }, (_, index) => index);
const files = Object.fromEntries(range(20).map((n) => [`note-${n}`, `${n} `.repeat(500)]));

/** Reads a file at each step, and answers at the last. */
const reader = (steps, step) => (step < steps - 1 ? call("read_file", { path: `note-${step}` }) : say("finished"));

async function withCluster(options, respond, use) {
  const server = await startPostgres();
  try {
    const url = await createDatabase(server.url);
    const scene = {
      respond: (turn) => (turn.told.includes("Warm up") ? say("ready") : respond(turn)),
      config: { store: { url } },
      files,
    };
    return await withStage(options, scene, async (stage) => {
      const depute = await stage.open();
      const submit = (goal = "Go", labels) => depute.submit({ goal, labels, toolsets: ["file"], detach: true });
      // `result()` would make this process a runner too.
      async function ended(task) {
        await until(async () => !["pending", "running"].includes((await task.status()).status));
        assert.equal((await task.status()).status, "completed");
      }
      let workers = 0;
      /** Resolves once the new worker has run a task. */
      async function addWorker(slots) {
        const label = `worker-${++workers}`;
        const child = stage.start(["worker", "--labels", label, "--max-running", String(slots)]);
        await ended(await submit("Warm up", [label]));
        return child;
      }
      return use({ url, server, submit, ended, addWorker });
    });
  } finally {
    await server.close();
  }
}

function start(options) {
  let askedAt;
  function respond() {
    askedAt = performance.now();
    return say("finished");
  }
  return withCluster(options, respond, async ({ submit, ended, addWorker }) => {
    await addWorker(64);
    const samples = [];
    for (const _ of range(150)) {
      const submittedAt = performance.now();
      const task = await submit();
      await sleep(30);
      await ended(task);
      samples.push(askedAt - submittedAt);
    }
    return { "submit to the first model request, ms": median(samples.slice(50)) };
  });
}

/** Steps a second, from when every task is queued and every slot is full to the last task's end. */
function rateOf(options, { workers, slots, tasks, steps, delayMs }, meter = async () => ({})) {
  let begin;
  const begun = new Promise((resolve) => (begin = resolve));
  let asked = 0;
  async function respond({ step }) {
    asked++;
    await begun;
    return { ...reader(steps, step), delayMs };
  }
  return withCluster(options, respond, async (cluster) => {
    await Promise.all(range(workers).map(() => cluster.addWorker(slots)));
    const handles = await Promise.all(range(tasks).map(() => cluster.submit()));
    await until(() => asked === workers * slots);
    const before = await meter(cluster);
    const begunAt = Date.now();
    begin();
    await until(() => asked >= tasks * steps);
    await Promise.all(handles.slice(-workers * slots).map(cluster.ended));
    const seconds = (Date.now() - begunAt) / 1000;
    const after = await meter(cluster);
    await Promise.all(handles.map(cluster.ended));
    assert.equal(asked, tasks * steps);
    const perStep = Object.keys(after).map((name) => [name, (after[name] - before[name]) / asked]);
    return { "steps a second": asked / seconds, ...Object.fromEntries(perStep) };
  });
}

/** Of a process and its children, living or not. Linux counts in ticks of 10 ms. */
function cpuMsOfTree(root) {
  const ticks = readdirSync("/proc").map((pid) => {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
      return Number(pid) === root || fields[1] === root ? fields[11] + fields[12] + fields[13] + fields[14] : 0;
    } catch {
      return 0;
    }
  });
  return 10 * ticks.reduce((sum, count) => sum + count, 0);
}

async function databaseCosts({ url, server }) {
  const sizes = "SELECT pg_current_wal_lsn() - '0/0' AS wal, pg_database_size(current_database()) AS size";
  const [{ wal, size }] = await query(url, sizes);
  return {
    "PostgreSQL's CPU a step, ms": cpuMsOfTree(server.pid()),
    "WAL a step, KB": wal / 1024,
    "growth a step, KB": size / 1024,
  };
}

const steps = (options) => rateOf(options, { workers: 1, slots: 64, tasks: 320, steps: 20 }, databaseCosts);

async function scaling(options) {
  const rate = async (workers) =>
    (await rateOf(options, { workers, slots: 8, tasks: 32 * workers, steps: 5, delayMs: 200 }))["steps a second"];
  const [one, three] = [await rate(1), await rate(3)];
  return { "one worker, steps a second": one, "three workers, steps a second": three, ratio: three / one };
}

/** A frozen worker is as silent as a lost machine. A killed one's neighbours can see that it is gone. */
async function takeover(options) {
  function secondsAfter(signal) {
    let asked = 0;
    const respond = () => (++asked === 1 ? new Promise(() => {}) : say("finished"));
    return withCluster(options, respond, async ({ submit, addWorker }) => {
      const first = await addWorker(1);
      await submit();
      await until(() => asked === 1);
      await addWorker(1);
      const sentAt = performance.now();
      first.kill(signal);
      await until(() => asked === 2).finally(() => first.kill("SIGCONT"));
      return (performance.now() - sentAt) / 1000;
    });
  }
  return {
    "after SIGTERM, s": await secondsAfter("SIGTERM"),
    "after kill -9, s": await secondsAfter("SIGKILL"),
    "after a freeze, s": await secondsAfter("SIGSTOP"),
  };
}

export default figuresSuite({ start, steps, scaling, takeover });
