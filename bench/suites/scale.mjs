// How depute holds up at size: a large journal, large inputs, many agents at once, and a server that stays.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { call, say } from "../../scripts/scripted-model.mjs";
import { answerOf, contentOf, goalOf, writeFiles } from "../agents/workload.mjs";
import { fillStore } from "../lib/fill.mjs";
import { timeProcess } from "../lib/measure.mjs";
import { withModel } from "../lib/model.mjs";
import { DIST, figuresSuite, millisecondsOf, urlOfServer, withStage } from "../lib/stage.mjs";

const STORED_TASKS = 100_000;
const SERVED_TASKS = Number(process.env.BENCH_SERVED_TASKS ?? 100_000);
/** With a task's start, answer and end, that makes over 50 events. */
const READS = 24;
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** A scene whose agents each read `reads` different files, and then answer. */
const reading = (reads, content) => ({
  files: Object.fromEntries(range(reads).map((n) => [`note-${n}.txt`, content(n)])),
  respond: ({ step }) => (step < reads ? call("read_file", { path: `note-${step}.txt` }) : say("Done.")),
});
const SEED = reading(READS, (n) => `Note ${n}\n`);

async function runTask(depute, options) {
  const task = await (await depute.submit({ goal: "Go", ...options })).result();
  assert.equal(task.result, "Done.", task.error);
  return task;
}

const journals = new Map();

/** The path of a journal of `count` tasks, which is made once. */
async function journalOf(options, count) {
  const make = async (stage) => {
    await stage.time("run", "Go");
    if (count > 1) fillStore(stage.home, count);
    return join(stage.home, "journal.db");
  };
  if (!journals.has(count)) journals.set(count, await withStage(options, SEED, make));
  return journals.get(count);
}

/** Runs `measure(stage, id)` on a store of one task, for there to be an id, and on a full one. */
const onBothStores = (measure) => async (options) => {
  const figures = [];
  for (const [store, count] of Object.entries({ empty: 1, full: STORED_TASKS })) {
    const journal = await journalOf(options, count);
    await withStage(options, SEED, async (stage) => {
      symlinkSync(journal, join(stage.home, "journal.db"));
      const [{ task_id }] = JSON.parse((await stage.time("list", "--json", "--limit", "1")).stdout);
      for await (const [name, unit, value] of measure(stage, task_id))
        figures.push([`${name}: ${unit}, ${store}`, value]);
    });
  }
  return Object.fromEntries(figures.sort(([a], [b]) => a.localeCompare(b)));
};

const COMMANDS = [
  ...["list", "list --json", "list --all", "status ID", "status ID --json", "wait ID", "logs ID", "diff ID"],
  ...["cost", "cost ID", "sessions list", "sessions list --json", "sessions export - --session-id ID"],
  ...["clean", "resume", "cron list", "cron status", "workers", "profile list"],
];

async function* commands(stage, id) {
  for (const command of COMMANDS) {
    const { cpu, wall } = await stage.time(...command.replace("ID", id).split(" "));
    yield [command, "CPU ms", 1000 * cpu];
    yield [command, "wall ms", 1000 * wall];
  }
}

/** These read the whole journal, as they must. */
async function* sweeps(stage) {
  const { cpu, rss } = await stage.time("prune", "--older-than", "1000d", "--dry-run");
  yield ["prune --dry-run", "CPU s", cpu];
  yield ["prune --dry-run", "peak MB", rss];
  const exported = await stage.time("sessions", "export", "/dev/null");
  yield ["sessions export", "CPU s", exported.cpu];
  yield ["sessions export", "peak MB", exported.rss];
  yield ["doctor", "wall s", (await millisecondsOf(() => once(stage.start(["doctor"]), "exit"))) / 1000];
}

async function* library(stage, id) {
  const depute = await stage.open();
  const task = await depute.task(id);
  const filters = [{}, { status: "running" }, { status: "failed" }, { door: "mcp" }, { text: "absent" }];
  const ofAll = ["sessions", "cost", "spend", "attention", "metrics", "runners", "backlog", "clean", "resume"];
  const calls = [
    ...filters.map((filter) => [`list(${JSON.stringify(filter)})`, () => depute.list(filter)]),
    ...ofAll.map((name) => [`${name}()`, () => depute[name]()]),
    ...["task", "tree", "exportSession"].map((name) => [`${name}(id)`, () => depute[name](id)]),
    ...["status", "brief", "result", "diff"].map((name) => [`task.${name}()`, () => task[name]()]),
    ["journal(id)", () => depute.journal(id, { after: 0, limit: 500 })],
  ];
  for (const [name, work] of calls) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    yield [name, "CPU ms", (user + system) / 1000];
  }
}

/** Starts the server. `send(path, body)` resolves with the text of a good answer. */
async function serve(stage, env) {
  const key = randomUUID();
  const server = stage.start(["serve"], { API_SERVER_PORT: "0", API_SERVER_KEY: key, ...env });
  const url = await urlOfServer(stage.home);
  const accept = "application/json, text/event-stream";
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json", accept };
  async function send(path, body) {
    const response = await fetch(new URL(path, url), {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    const answer = await response.text();
    assert.ok(response.ok && !answer.includes('"isError":true'), `${path}: ${answer}`);
    return answer;
  }
  return { server, send };
}

const PATHS = [
  ...["/health", "/metrics", "/v1/models", "/v1/runs/ID", "/v1/runs/ID/events"],
  ...["", "?status=failed", "?text=absent", "/ID", "/ID/tree", "/ID/events", "/ID/diff"].map(
    (end) => `/api/tasks${end}`,
  ),
  ...["attention", "schedules", "vault", "runners", "spend"].map((name) => `/api/${name}`),
];

async function* endpoints(stage) {
  const { send } = await serve(stage);
  const tool = (name, args) =>
    send("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  // A key sees only its own runs.
  const id = JSON.parse(await send("/v1/runs", { input: "Go" })).run_id;
  await tool("hermes_wait", { task_id: id });
  for (const path of PATHS) yield [path, "ms", await millisecondsOf(() => send(path.replace("ID", id)))];
  for (const name of ["hermes_list", "hermes_sessions"]) yield [name, "ms", await millisecondsOf(() => tool(name, {}))];
  for (const name of ["hermes_status", "hermes_result", "hermes_wait", "hermes_task_cost"]) {
    yield [name, "ms", await millisecondsOf(() => tool(name, { task_id: id }))];
  }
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
  library: onBothStores(library),
  endpoints: onBothStores(endpoints),
  sweeps: onBothStores(sweeps),
  ...{ tools, journal, crowd, memory },
});
