// How depute holds up at size: a large journal, large inputs, many agents at once, and a server that stays.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { call, say } from "../../scripts/scripted-model.mjs";
import { answerOf, contentOf, goalOf, writeFiles } from "../agents/workload.mjs";
import { timeProcess } from "../lib/measure.mjs";
import { withModel } from "../lib/model.mjs";
import { serve } from "../lib/served.mjs";
import { DIST, figuresSuite, withStage } from "../lib/stage.mjs";
import { endpoints, library } from "../scale/calls.mjs";
import { commands, prune, sweeps, writes } from "../scale/commands.mjs";
import { onBothStores, reading } from "../scale/stores.mjs";

const SERVED_TASKS = Number(process.env.BENCH_SERVED_TASKS ?? 100_000);
const range = (count) => Array.from({ length: count }, (_, index) => index);

async function runTask(depute, options) {
  const task = await (await depute.submit({ goal: "Go", ...options })).result();
  assert.equal(task.result, "Done.", task.error);
  return task;
}

const linesOf = (count) =>
  range(count)
    .map((n) => `const value${n} = compute(${n}); // a line of source\n`)
    .join("");

const V4A = `*** Begin Patch
*** Update File: source.js
@@
-const value8 = compute(8); // a line of source
+const value8 = 8;
*** End Patch`;

/** The calls for one size of input: a file of so many lines, and a folder with a file for each 50 of them. */
const callsOn = (lines, pageUrl) => ({
  read_file: ["read_file", { path: "source.js", offset: lines - 10 }],
  "search_files, content": ["search_files", { pattern: "value7 =" }],
  "search_files, names": ["search_files", { pattern: "*7.js", target: "files" }],
  "terminal, the first effect": ["terminal", { command: "true" }],
  terminal: ["terminal", { command: "cat source.js" }],
  write_file: ["write_file", { path: "written.js", content: linesOf(lines / 10) }],
  "patch, exact": ["patch", { path: "source.js", old_string: "value7 = compute(7)", new_string: "value7 = 7" }],
  "patch, V4A": ["patch", { mode: "patch", patch: V4A }],
  process: ["process", { action: "list" }],
  execute_code: ["execute_code", { language: "javascript", code: `for (let n = 0; n < ${lines}; n++) console.log(n)` }],
  web_extract: ["web_extract", { urls: [pageUrl] }],
  memory: ["memory", { target: "memory", action: "add", content: "A fact.".padEnd(Math.min(lines, 2000), " More.") }],
  delegate_task: ["delegate_task", { tasks: range(Math.ceil(lines / 1000)).map((n) => ({ goal: `Piece ${n}` })) }],
});

/** Each figure runs from the model's call to its next request, so it takes in the journal and the snapshot. */
async function timeTools(options, lines) {
  const source = linesOf(lines);
  const page = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(source.slice(0, 1e6).replace(/.+/g, "<p>$&</p>")),
  );
  await once(page.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${page.address().port}`;
  const calls = Object.entries(callsOn(lines, `http://${host}/`));
  const [times, faults] = [[], []];
  function respond(turn) {
    if (turn.told.includes("Piece")) return say("Done.");
    times.push(performance.now());
    const { error } = turn.results.at(-1) ?? {};
    if (error) faults.push(`${calls[turn.step - 1][0]}: ${error}`);
    return turn.step < calls.length ? call(...calls[turn.step][1]) : say("Done.");
  }
  const files = Object.fromEntries(range(lines / 50).map((n) => [`src/${n % 40}/${n}.js`, linesOf(50)]));
  const config = { delegation: { max_concurrent_children: 100 }, web: { allowed_hosts: [host] } };
  await withStage(options, { respond, config, files: { ...files, "source.js": source } }, async (stage) => {
    // A summarised conversation would lose the script its count of steps.
    const path = join(stage.home, "config.yaml");
    const written = JSON.parse(readFileSync(path, "utf8"));
    stage.write(path, JSON.stringify({ ...written, model: { ...written.model, context_length: 10_000_000 } }));
    const toolsets = ["file", "terminal", "code_execution", "web", "memory", "delegation"];
    await runTask(await stage.open(), { toolsets });
  }).finally(() => page.close());
  assert.deepEqual(faults, []);
  return calls.map(([name], step) => [
    `${name}: ms, ${lines.toLocaleString("en")} lines`,
    times[step + 1] - times[step],
  ]);
}

async function tools(options) {
  const [small, large] = [await timeTools(options, 100), await timeTools(options, 100_000)];
  return Object.fromEntries(small.flatMap((figure, index) => [figure, large[index]]));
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
  library: onBothStores(library),
  endpoints: onBothStores(endpoints),
  prune: onBothStores(prune, { copy: true }),
  sweeps: onBothStores(sweeps),
  ...{ tools, journal, crowd, memory },
});
