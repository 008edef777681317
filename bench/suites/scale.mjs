// How depute holds up at size: a large journal, large inputs, many agents at once, and a server that stays.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { say } from "../../scripts/scripted-model.mjs";
import { answerOf, contentOf, goalOf, writeFiles } from "../agents/workload.mjs";
import { timeProcess } from "../lib/measure.mjs";
import { withModel } from "../lib/model.mjs";
import { serve } from "../lib/served.mjs";
import { DIST, figuresSuite, withStage } from "../lib/stage.mjs";
import { endpoints, library } from "../scale/calls.mjs";
import { commands, copy, prune, stayers, sweeps, writes } from "../scale/commands.mjs";
import { onBothStores, reading } from "../scale/stores.mjs";
import { tools } from "../scale/tools.mjs";

const SERVED_TASKS = Number(process.env.BENCH_SERVED_TASKS ?? 100_000);
const range = (count) => Array.from({ length: count }, (_, index) => index);

async function runTask(depute) {
  const task = await (await depute.submit({ goal: "Go" })).result();
  assert.equal(task.result, "Done.", task.error);
  return task;
}

/** The text is what the agents read and said, with none of the journal's own wrapping. */
function journal(options) {
  const [agents, reads] = [100, 10];
  const scene = reading(reads, (n) => contentOf(0, n));
  return withStage(options, scene, async (stage) => {
    const depute = await stage.open();
    await Promise.all(range(agents).map(() => runTask(depute)));
    await depute.close();
    const text = agents * Buffer.byteLength(["Go", ...Object.values(scene.files), "Done."].join(""));
    return { "the file's size over its text, with 4 KB results": statSync(join(stage.home, "journal.db")).size / text };
  });
}

/** The agents suite's swarm, ten times over. */
function crowd({ node, scratch }) {
  const scenario = { agents: 10_000, reads: 5, delayMs: 200 };
  const folder = join(import.meta.dirname, "../agents");
  const cwd = mkdtempSync(join(scratch, "files-"));
  writeFiles(cwd, scenario);
  return withModel(join(folder, "model.mjs"), scenario, async ({ url }) => {
    const [goals, library] = [range(scenario.agents).map(goalOf), pathToFileURL(join(DIST, "index.js")).href];
    writeFileSync(`${cwd}.json`, JSON.stringify({ url, goals, library }));
    const args = [join(folder, "contenders/depute.mjs"), `${cwd}.json`];
    const { cpu, wall, rss, stdout } = await timeProcess({ node, scratch, args, cwd });
    assert.deepEqual(JSON.parse(stdout), range(scenario.agents).map(answerOf));
    return { "10,000 agents at once, peak MB": rss, "CPU s": cpu, "wall s": wall };
  });
}

/** On a signal, the server collects its garbage and writes down what is left. */
const GAUGE = `process.on("SIGUSR2", () => {
  gc();
  require("node:fs").writeFileSync(process.env.BENCH_MEMORY_FILE, JSON.stringify(process.memoryUsage()));
});`;

const memory = (options) =>
  withStage(options, { respond: () => say("Done.") }, async (stage) => {
    const [gauge, file] = [join(stage.root, "gauge.cjs"), join(stage.root, "memory.json")];
    stage.write(gauge, GAUGE);
    const env = { NODE_OPTIONS: `--expose-gc --require "${gauge}"`, BENCH_MEMORY_FILE: file };
    const { server, send } = await serve(stage, env);
    const chat = { model: "default", messages: [{ role: "user", content: "Go" }] };
    const figures = {};
    let sent = 0;
    for (const total of range(5).map((fifth) => Math.round(((fifth + 1) * SERVED_TASKS) / 5))) {
      async function client() {
        while (sent < total) {
          sent++;
          assert.match(await send("/v1/chat/completions", chat), /Done/);
        }
      }
      await Promise.all(range(32).map(client));
      stage.write(file, "");
      assert.ok(server.kill("SIGUSR2"), "the server has ended");
      while (statSync(file).size === 0) await sleep(20);
      const { heapUsed, rss } = JSON.parse(readFileSync(file, "utf8"));
      figures[`after ${total.toLocaleString("en")} tasks, heap MB`] = heapUsed / 2 ** 20;
      figures[`after ${total.toLocaleString("en")} tasks, resident MB`] = rss / 2 ** 20;
    }
    return figures;
  });

export default figuresSuite({
  commands: onBothStores(commands),
  writes: onBothStores(writes),
  stayers: onBothStores(stayers),
  library: onBothStores(library),
  endpoints: onBothStores(endpoints),
  prune: onBothStores(prune, { copy: true }),
  sweeps: onBothStores(sweeps),
  copy: onBothStores(copy),
  ...{ tools, journal, crowd, memory },
});
