// A home, a repository and a scripted model in this process, around the built depute. For suites that time latencies.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { startScriptedModel } from "../../scripts/scripted-model.mjs";
import { interleave, timeProcess } from "./measure.mjs";
import { pick } from "./options.mjs";
import { markdownTable } from "./table.mjs";

export const DIST = resolve(import.meta.dirname, "../..", process.env.DEPUTE_TEST_DIST ?? "dist");
const CLI = join(DIST, "cli.js");

/** Runs `use(stage)`, then ends all that the stage started. `respond` scripts the model. */
export async function withStage({ node, scratch }, { respond, config = {}, files = {} }, use) {
  const root = mkdtempSync(join(scratch, "stage-"));
  const [cwd, home] = [join(root, "project"), join(root, "home")];
  const model = await startScriptedModel(respond);
  const cleanUps = [() => model.close()];
  const env = { PATH: process.env.PATH, HOME: join(root, "user"), DEPUTE_HOME: home };
  function write(path, content) {
    mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
    writeFileSync(resolve(cwd, path), content);
  }
  const settings = { default: "scripted", provider: "custom", base_url: model.url };
  write(join(home, "config.yaml"), JSON.stringify({ ...config, model: { ...settings, ...config.model } }));
  write(join(env.HOME, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n");
  for (const [path, content] of Object.entries({ "README.md": "bench\n", ...files })) write(path, content);
  execFileSync("sh", ["-c", "git init -q && git add -A && git commit -qm base"], { cwd, env });

  const stage = {
    ...{ root, cwd, home, env, model, write },
    /** Runs the CLI to its end, timed. */
    time: (...args) => timeProcess({ node, scratch, args: [CLI, ...args], cwd, env }),
    /** Starts the CLI, to be ended with the stage. */
    start(args, moreEnv) {
      const child = spawn(node.path, [CLI, ...args], { cwd, env: { ...env, ...moreEnv }, stdio: "ignore" });
      const exited = once(child, "exit");
      cleanUps.unshift(() => child.kill() && exited);
      return child;
    },
    /** Opens the built library in this process. */
    async open(options) {
      const { openDepute } = await import(pathToFileURL(join(DIST, "index.js")).href);
      const depute = await openDepute({ env, cwd, ...options });
      cleanUps.unshift(() => depute.close());
      return depute;
    },
  };
  try {
    return await use(stage);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Waits for the server of `home` to listen. */
export async function urlOfServer(home) {
  for (let tries = 0; tries < 500; tries++, await sleep(20)) {
    const record = await readFile(join(home, "server.json"), "utf8").catch(() => "");
    if (record) return JSON.parse(record).url;
  }
  throw new Error("the server did not start");
}

/** A suite whose scenarios each resolve with named figures, such as `{ "CPU s": 0.4 }`. It reports their medians. */
export const figuresSuite = (scenarios) => async (options) => {
  const names = pick("scenario", Object.keys(scenarios), options.scenarios);
  const sample = (name) => scenarios[name](options);
  const results = await interleave({ label: "scenario", names, repeats: options.repeats, sample });
  const rows = [...results].flatMap(([name, figures]) =>
    figures
      ? Object.entries(figures).map(([figure, value]) => [name, figure, String(Number(value.toPrecision(3)))])
      : [[name, "failed"]],
  );
  return {
    report: markdownTable(["Scenario", "Figure", "Median"], rows, 2),
    ok: ![...results.values()].includes(null),
  };
};

export async function until(probe, everyMs = 20) {
  for (const deadline = Date.now() + 120_000; !(await probe()); await sleep(everyMs)) {
    if (Date.now() > deadline) throw new Error("nothing happened for two minutes");
  }
}

export async function millisecondsOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
