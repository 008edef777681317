// Every command but `store copy`, which needs PostgreSQL, and those that stay: `worker` and `vault watch`.
import { once } from "node:events";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../lib/served.mjs";
import { millisecondsOf } from "../lib/stage.mjs";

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
    const { cpu, wall, rss } = await stage.time("prune", "--older-than", ...age.split(" "));
    for (const figure of Object.entries({ "CPU s": cpu, "wall s": wall, "peak MB": rss })) yield [share, ...figure];
  }
}
