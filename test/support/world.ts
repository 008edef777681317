import { spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { say, startScriptedModel } from "../../scripts/scripted-model.mjs";
import { scratch } from "./scratch.ts";

export { call, say, shell } from "../../scripts/scripted-model.mjs";
export { until } from "./scratch.ts";

export const CLI = resolve(process.env.DEPUTE_TEST_DIST ?? "dist", "cli.js");
export const MODEL_KEY = "dummy-key-for-tests-71c0e5";

/** A reply that never comes. */
export const hang = () => new Promise(() => {});

/**
 * Scratch folders and a scripted model. `agents` maps a word of an agent's brief to its replies, one a step; the last
 * one repeats. A reply may be a function of the turn.
 */
export async function createWorld({ agents = { "": [say("done")] }, config = {}, files = {}, git = true } = {}) {
  const folders = scratch({ files, git });
  const turns = [];
  const model = await startScriptedModel((turn) => {
    turn.agent = Object.keys(agents).find((word) => turn.told.includes(word));
    turns.push(turn);
    const replies = agents[turn.agent];
    if (!replies) return { status: 400, error: "The test has no script for this agent." };
    const reply = replies[Math.min(turn.step, replies.length - 1)];
    return typeof reply === "function" ? reply(turn) : reply;
  });
  onTestFinished(() => model.close());
  const settings = { default: "scripted", provider: "custom", base_url: model.url, api_key: MODEL_KEY };
  folders.write(
    join(folders.home, "config.yaml"),
    JSON.stringify({ ...config, model: { ...settings, ...config.model }, verify: { judge: false, ...config.verify } }),
  );

  /** Starts the built CLI. */
  function start(args, { input = "", env = {}, cwd = folders.dir } = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...folders.env, ...env } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    child.stdin.on("error", () => {}).end(input);
    const done = once(child, "close").then(([code]) => ({
      code,
      ...output,
      get json() {
        if (!output.stdout) throw new Error(`Exit ${code} with no JSON: ${output.stderr}`);
        return JSON.parse(output.stdout);
      },
    }));
    return { child, output, done, crash: () => child.kill("SIGKILL") && done };
  }

  /** Opens the library, from source, in this process. */
  async function open(options = {}) {
    const { openDepute } = await import("../../src/index.ts");
    const depute = await openDepute({ env: folders.env, cwd: folders.dir, ...options });
    onTestFinished(() => depute.close());
    return depute;
  }

  return {
    ...folders,
    model,
    turns,
    start,
    open,
    turnsOf: (agent) => turns.filter((turn) => turn.agent === agent),
    cli: (args, options) => start(args, options).done,
    /** Runs one task through the library, to its end. */
    run: async (goal, options = {}) => await (await (await open()).submit({ goal, ...options })).result(),
  };
}
