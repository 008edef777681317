// The slower ways in: one turn from the shell, the vault, and the scheduler.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../../scripts/scripted-model.mjs";
import { installPeers } from "../lib/install.mjs";
import { median, timeProcess } from "../lib/measure.mjs";
import { serve } from "../lib/served.mjs";
import { figuresSuite, millisecondsOf, withStage } from "../lib/stage.mjs";

const PI = join(import.meta.dirname, "../node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const [BRIEFS, JOBS, IDLE_SECONDS] = [10_000, 1000, 60];
const range = (count) => Array.from({ length: count }, (_, index) => index);

async function until(what, probe) {
  for (let tries = 0; tries < 3000; tries++, await sleep(10)) if (probe()) return;
  throw new Error(`gave up waiting for ${what}`);
}

/** A stage whose `arrivalOf(word)` resolves with the time at which the model first got a request that holds the word. */
function withArrivals(options, use) {
  const arrivals = [];
  function respond({ told }) {
    arrivals.push({ told, at: Date.now() });
    return say("finished");
  }
  async function arrivalOf(word) {
    const find = () => arrivals.find(({ told }) => told.includes(word));
    await until(`a request with ${word}`, find);
    return find().at;
  }
  return withStage(options, { respond }, (stage) => use({ ...stage, arrivalOf }));
}

function chat(options) {
  installPeers();
  return withStage(options, { respond: () => say("finished") }, async ({ root, cwd, model, write, time }) => {
    const local = { baseUrl: model.url, api: "openai-completions", apiKey: "none", models: [{ id: "scripted" }] };
    write(join(root, "pi/models.json"), JSON.stringify({ providers: { local } }));
    const env = { PI_CODING_AGENT_DIR: join(root, "pi"), PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1" };
    const args = [PI, "--provider", "local", "--model", "scripted", "-p", "Go"];
    async function secondRun(run) {
      await run();
      const { stdout, cpu } = await run();
      assert.match(stdout, /finished/);
      return cpu;
    }
    const depute = await secondRun(() => time("chat", "-q", "Go"));
    if (Number.parseInt(options.node.version.slice(1), 10) < 22) {
      console.error("The pi CLI does not start before Node 22. For the ratio, give a newer one with --node.");
      return { "chat -q, CPU s": depute };
    }
    const pi = await secondRun(() => timeProcess({ ...options, args, cwd, env }));
    return { "chat -q, CPU s": depute, "pi -p, CPU s": pi, "ratio to pi": depute / pi };
  });
}

const briefOf = (cwd, word) =>
  `# Task: ${word}\n\n**Repo:** ${cwd}\n**Due:** 2099-01-01\n\n## Context\nSay finished.\n`;

const pickup = (options) =>
  withArrivals(options, async ({ root, cwd, write, time, start, arrivalOf }) => {
    const vault = join(root, "vault");
    await time("vault", "init", vault);
    start(["vault", "watch", vault]);
    const delays = [];
    for (const index of range(6)) {
      const writtenAt = Date.now();
      write(join(vault, `tasks/brief-${index}.md`), briefOf(cwd, `brief-${index}`));
      delays.push((await arrivalOf(`brief-${index}`)) - writtenAt);
      await sleep(300);
    }
    // The first one waits for the watcher to start.
    return { "a new brief to its first request, ms": median(delays.slice(1)) };
  });

const status = (options) =>
  withArrivals(options, async ({ root, cwd, write, time }) => {
    const vault = join(root, "vault");
    await time("vault", "init", vault);
    for (const index of range(BRIEFS)) write(join(vault, `tasks/brief-${index}.md`), briefOf(cwd, `brief-${index}`));
    const { wall, stdout } = await time("vault", "status", vault, "--json");
    assert.ok(stdout.includes(`brief-${BRIEFS - 1}`));
    return { "vault status on 10,000 briefs, s": wall };
  });

/** Needs Linux's /proc, since `ps` counts whole seconds. */
function cpuSecondsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) / Number(execFileSync("getconf", ["CLK_TCK"]));
}

/** A thousand runs of `cron create` would take minutes. */
async function copyJob({ records }, count) {
  const [job] = await records.list("cron-job");
  const copyOf = (id) => ({ ...job, key: id, version: 0, value: { ...job.value, id, job_id: id } });
  assert.ok(await records.put(...range(count).map((index) => copyOf(String(index).padStart(12, "0")))));
}

const scheduler = (options) =>
  withArrivals(options, async ({ home, time, start, open, arrivalOf }) => {
    const create = (schedule, prompt) => time("cron", "create", schedule, "--prompt", prompt, "--tz", "UTC");
    const farMonth = ((new Date().getUTCMonth() + 6) % 12) + 1;
    await create(`0 9 1 ${farMonth} *`, "Audit");
    await copyJob(await open(), JOBS - 1);
    assert.equal((await time("cron", "list", "--json")).stdout.match(/"job_id"/g).length, JOBS);

    const { pid } = start(["serve"], { API_SERVER_PORT: "0" });
    await until("the server", () => existsSync(join(home, "server.json")));
    await sleep(2000);
    // Long enough to give its true weight to V8's one collection of the garbage from start-up.
    const before = cpuSecondsOf(pid);
    await sleep(IDLE_SECONDS * 1000);
    const idle = (100 * (cpuSecondsOf(pid) - before)) / IDLE_SECONDS;

    const slot = Math.ceil(Date.now() / 1000 + 3) * 1000;
    await create(new Date(slot).toISOString(), "punctual");
    return {
      "idle with 1,000 jobs, % of a core": idle,
      "a slot to its first request, ms": (await arrivalOf("punctual")) - slot,
    };
  });

/** A store that has been still for two seconds is no longer polled often, so each sample waits that out. */
const wake = (options) =>
  withStage(options, { respond: () => new Promise(() => {}) }, async (stage) => {
    const { send } = await serve(stage);
    const depute = await stage.open();
    const delays = [];
    for (const _ of range(5)) {
      const task = await depute.task(JSON.parse(await send("/v1/runs", { input: "Go" })).run_id);
      await sleep(3000 + Math.random() * 1000);
      delays.push(await millisecondsOf(task.stop));
    }
    return {
      "a stop from another process, to the task's end, ms": median(delays),
      "the slowest of 5, ms": Math.max(...delays),
    };
  });

export default figuresSuite({ chat, pickup, status, scheduler, wake });
