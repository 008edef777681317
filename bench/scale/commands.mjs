// Every command.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { startPostgres } from "../../scripts/postgres.mjs";
import { serve } from "../lib/served.mjs";
import { millisecondsOf, until } from "../lib/stage.mjs";

/** `output = yield* time("stop ID")` gives a line's figures, and then its output. A word in capitals is one of `words`. */
const timer = (stage, words) =>
  async function* (line) {
    const { cpu, wall, stdout } = await stage.time(...line.split(" ").map((word) => words[word] ?? word));
    yield [line, "CPU ms", 1000 * cpu];
    yield [line, "wall ms", 1000 * wall];
    return stdout;
  };

const READS = [
  ...["list", "list --json", "list --all", "status ID", "status ID --json", "wait ID", "logs ID", "diff ID"],
  ...["cost", "cost ID", "sessions list", "sessions list --json", "sessions export - --session-id ID"],
  ...["clean", "resume", "cron list", "cron status", "workers", "profile list"],
  ...["route", "scope brief.md", "config schema", "completion bash", "run brief.md --dry-run"],
];

export async function* commands(stage, id) {
  for (const line of READS) yield* timer(stage, { ID: id })(line);
}

export async function* writes(stage, _, model) {
  const words = { VAULT: join(stage.root, "vault"), EXPORT: join(stage.root, "session.jsonl") };
  const time = timer(stage, words);
  async function* begin(line) {
    words.ID = JSON.parse(yield* time(`${line} --json`)).task_id;
  }
  async function* each(...lines) {
    for (const line of lines) yield* time(line);
  }

  yield* each("run Go", "chat -q Go", "verify --brief brief.md --cwd .");
  yield* begin("run brief.md");
  yield* each("verify ID", "respond ID More", "sessions export EXPORT --session-id ID", "decompose EXPORT");
  words.WRITE = "Write out.txt";
  yield* begin("run WRITE --worktree");
  yield* each("diff ID", "merge ID", "clean");
  yield* begin("run Hold --detach");
  yield* each("steer ID Hurry", "stop ID");
  model.hold = false;
  yield* time("resume ID");

  words.HOURLY = "every 1h";
  yield* time("cron create HOURLY --prompt Go --name job");
  yield* each("cron pause job", "cron resume job", "cron run job", "cron tick", "cron runs job", "cron remove job");
  yield* each("vault init VAULT", "vault add VAULT Go --name brief");
  // A brief that has just been saved is given a second to settle.
  utimesSync(join(words.VAULT, "tasks/brief.md"), 1, 1);
  yield* each("vault run VAULT", "vault status VAULT");
  yield* each("profile create other", "-p fresh init --provider openai --model any", "mcp");

  stage.env.API_SERVER_PORT = "0";
  try {
    yield* each("gateway start", "gateway status", "ui --no-open", "run Go --via gateway", "gateway restart");
    yield* time("gateway stop");
  } finally {
    await stage.time("gateway", "stop").catch(() => {});
  }
  const { url, key } = await serve(stage);
  Object.assign(stage.env, { HERMES_MCP_URL: `${url}/mcp`, HERMES_MCP_TOKEN: key });
  yield* each("dispatch brief.md", "watch ID");
}

/** The commands that stay until a signal comes. */
export async function* stayers(stage) {
  const figure = async (name, work) => [name, "ms", await millisecondsOf(work)];
  const end = (child) => child.kill() && once(child, "exit");
  const depute = await stage.open();

  const worker = stage.start(["worker"]);
  const isEnlisted = async () => (await depute.runners()).some(({ pid }) => pid === worker.pid);
  yield await figure("worker, until it takes tasks", () => until(isEnlisted, 5));
  yield await figure("worker, a task from submit to its end", async () => {
    const task = await depute.submit({ goal: "Go", detach: true });
    // `result()` would make this process a runner too.
    await until(async () => (await task.status()).status === "completed", 5);
  });
  yield await figure("worker, SIGTERM to exit", () => end(worker));

  const vault = join(stage.root, "vault");
  const save = (name) => stage.write(join(vault, `tasks/${name}.md`), "Go\n");
  const reported = (name) => until(() => existsSync(join(vault, `reports/${name}-report.md`)), 5);
  save("first");
  const watcher = stage.start(["vault", "watch", vault]);
  yield await figure("vault watch, until its first report", () => reported("first"));
  save("second");
  yield await figure("vault watch, a saved brief to its report", () => reported("second"));
  yield await figure("vault watch, SIGTERM to exit", () => end(watcher));
}

const heavyFigures = (name, { cpu, wall, rss }) =>
  Object.entries({ "CPU s": cpu, "wall s": wall, "peak MB": rss }).map((figure) => [name, ...figure]);

/** PostgreSQL's own CPU is not counted. */
export async function* copy(stage) {
  const server = await startPostgres();
  const run = await stage.time("store", "copy", "--to", server.url, "--json").finally(server.close);
  assert.ok(JSON.parse(run.stdout).events > 0);
  yield* heavyFigures("store copy", run);
}

/** These read the whole journal, as they must. */
export async function* sweeps(stage) {
  const { cpu, rss } = await stage.time("sessions", "export", "/dev/null");
  yield ["sessions export", "CPU s", cpu];
  yield ["sessions export", "peak MB", rss];
  yield ["doctor", "wall s", (await millisecondsOf(() => once(stage.start(["doctor"]), "exit"))) / 1000];
}

/** The full store's tasks are spread over 30 days. */
export async function* prune(stage) {
  const ages = { "none, dry": "1000d --dry-run", "all, dry": "0s --dry-run", "a tenth": "27d" };
  for (const [share, age] of Object.entries(ages)) {
    yield* heavyFigures(share, await stage.time("prune", "--older-than", ...age.split(" ")));
  }
}
