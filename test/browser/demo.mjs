// A real server with a week of work behind it. Only the model is scripted.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { startScriptedModel } from "../../scripts/scripted-model.mjs";
import { agentsOf, FILES, HOSTILE } from "./demo-agents.mjs";

const KEY = "dummy-server-key-for-the-demo-83af";
const DAY_MS = 86_400_000;

/** Days ago, goal, model and door. The local model has no price. */
const HISTORY = [
  [6, "Audit the dependencies for licences", "claude-sonnet-4-5", "cli"],
  [5, "Explain the order state machine", "gpt-5", "gateway"],
  [5, "Find unused exports", "local-coder", "cli"],
  [4, "Review the retry logic in the webhook sender", "claude-sonnet-4-5", "bridge"],
  [2, "Profile the slow orders query", "gpt-5", "cli"],
  [2, "Check the README against the routes", "claude-sonnet-4-5", "bridge"],
  [1, "Sort the imports", "local-coder", "gateway"],
  [1, "Draft the release notes for 2.4", "claude-sonnet-4-5", "cli"],
];

async function until(what, probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(25)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`The demo gave up waiting for ${what}`);
}

function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

async function recordHistory(depute) {
  const { now } = Date;
  try {
    for (const [days, goal, model, door] of HISTORY) {
      Date.now = () => now() - days * DAY_MS;
      await (await depute.submit({ goal, model, door, acceptance: ["`README.md` exists"] })).result();
    }
  } finally {
    Date.now = now;
    await depute.close();
  }
}

/** `dist` is a build. Resolves with the server's `url` and `key`, task `ids` by name, and `close`. */
export async function startDemo(dist) {
  const root = realpathSync(mkdtempSync("/var/tmp/depute-demo-"));
  const [cwd, home, vault, user] = ["orders-api", "home", "vault", "user"].map((name) => join(root, name));
  const env = { PATH: process.env.PATH, HOME: user, DEPUTE_HOME: home, API_SERVER_KEY: KEY, API_SERVER_PORT: "0" };
  const children = [];
  const start = (...args) => {
    children.push(spawn(process.execPath, [join(dist, "cli.js"), ...args], { cwd, env }));
    return children.at(-1);
  };
  const cli = (...args) => promisify(execFile)(process.execPath, [join(dist, "cli.js"), ...args], { cwd, env });
  const kill = (child) => child.kill("SIGKILL") && once(child, "exit");

  let hasCrashed = false;
  const steps = new Map();
  const agents = Object.entries(agentsOf(() => hasCrashed));
  const model = await startScriptedModel(async ({ body, step }) => {
    const brief = JSON.stringify(body.messages.find(({ role }) => role === "user"));
    const [phrase, replies] = agents.find(([phrase]) => brief.includes(phrase));
    steps.set(phrase, step);
    const reply = replies[Math.min(step, replies.length - 1)];
    const usage = {
      prompt_tokens: 9000 + 2500 * step + 37 * (brief.length % 400),
      completion_tokens: 900 + 310 * step,
    };
    return { usage, ...(await (typeof reply === "function" ? reply() : reply)) };
  });
  let depute;
  async function close() {
    await Promise.all([...children.map(kill), depute?.close()]);
    model.close();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    const config = {
      model: { default: "claude-sonnet-4-5", provider: "custom", base_url: model.url, api_key: "dummy-model-key-41c7" },
      models: { "gpt-5": { default: "gpt-5" }, "local-coder": { default: "local-coder" } },
      verify: { judge: false },
      vault: { path: vault },
    };
    write(home, { "config.yaml": JSON.stringify(config) });
    write(user, { ".gitconfig": "[user]\nname = Demo\nemail = demo@example.com\n" });
    write(cwd, FILES);
    write(vault, {
      "tasks/changelog.md": "# Task: Write the changelog\n\n## Acceptance\n\n- `CHANGELOG.md` exists\n",
      "tasks/sessions.md":
        "# Task: Move sessions to the new cache\n\n**Due:** 2025-01-15\n\n## Acceptance\n\n- `cache.md` exists\n",
    });
    execFileSync("sh", ["-c", "git init -q -b main && git add -A && git commit -qm base"], { cwd, env });

    const { openDepute } = await import(pathToFileURL(join(dist, "index.js")).href);
    await recordHistory(await openDepute({ env, cwd }));
    depute = await openDepute({ env, cwd });
    const run = async (options) => (await (await depute.submit({ door: "cli", ...options })).result()).task_id;
    const schedule = async (name, when, prompt, runs) => {
      await cli("cron", "create", when, "--name", name, "--prompt", prompt, "--tz", "Europe/Warsaw");
      // A failed run exits 1, and one of these is meant to fail.
      if (runs) await cli("cron", "run", name).catch(() => {});
    };
    const [escalated, unsure, failed, hostile] = await Promise.all([
      run({
        goal: "Fix the rounding of refunds",
        acceptance: ["`node test/refund.mjs` passes"],
        maxLoops: 2,
        worktree: true,
      }),
      run({ goal: "Make the error messages friendlier", acceptance: ["The messages read well"], model: "local-coder" }),
      run({ goal: "Upgrade the payment client to v9", model: "gpt-5", door: "gateway" }),
      run({ goal: `Summarise the new support mail ${HOSTILE}`, door: "bridge", worktree: true }),
      schedule("stale-prs", "0 9 * * 1,4", "Look for stale pull requests", true),
      schedule("mirrors", "30 2 * * *", "Check the mirrors are in step", true),
      schedule("weekly-digest", "0 17 * * 5", "Sum up the week", false),
    ]);

    const bullets = ["`node test/limit.mjs` passes", "`docs/limits.md` exists", "Do not modify `README.md`"];
    const doomed = start(
      "run",
      "Add rate limiting to the orders API",
      "-w",
      ...bullets.flatMap((text) => ["--accept", text]),
    );
    await until("the task that crashes", () => steps.get("Add rate limiting") === 2);
    await kill(doomed);
    hasCrashed = true;

    let log = "";
    start("serve").stderr.on("data", (text) => (log += text));
    const url = await until("the server", () => /"listening","url":"([^"]+)"/.exec(log)?.[1]);
    const find = async (text) => (await depute.list({ text }))[0];
    await until("the resumed task", async () => (await find("Add rate limiting")).ended_at);
    await until("the running task", () => steps.get("Move sessions") === 2);
    const [tree, running] = [(await find("Add rate limiting")).task_id, (await find("Move sessions")).task_id];
    return { url, key: KEY, ids: { tree, running, escalated, unsure, failed, hostile }, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The hash of each view, by name. */
export const viewsOf = ({ ids }) => ({
  tasks: "#/",
  ...Object.fromEntries(Object.entries(ids).map(([name, id]) => [`task-${name}`, `#/tasks/${id}`])),
  ...Object.fromEntries(["new", "schedules", "vault", "runners", "spend"].map((name) => [name, `#/${name}`])),
});
