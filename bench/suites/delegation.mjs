// Control from another process, a large batch through the CLI, a script's tool calls, and worktrees.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call, say } from "../../scripts/scripted-model.mjs";
import { figuresSuite, millisecondsOf, withStage } from "../lib/stage.mjs";

const range = (count) => Array.from({ length: count }, (_, index) => index);
const hang = () => new Promise(() => {});

/** The parent delegates to `count` children, and answers with how many completed. */
const fanOut = (count, child) => (turn) => {
  if (!turn.tools.includes("delegate_task")) return child(turn);
  if (turn.step === 0) return call("delegate_task", { tasks: range(count).map((n) => ({ goal: `Piece ${n}` })) });
  return say(String(turn.results[0].results.filter(({ status }) => status === "completed").length));
};

function control(options) {
  let heard = () => {};
  const nextRequest = () => new Promise((resolve) => (heard = resolve));
  function respond(turn) {
    if (!turn.tools.includes("delegate_task")) return hang();
    if (turn.step === 0) return call("delegate_task", { goal: "Endless", background: true });
    heard();
    return say("Waiting.");
  }
  return withStage(options, { respond }, async (stage) => {
    const waiting = nextRequest();
    stage.start(["run", "Go", "-t", "delegation"]);
    await waiting;
    const depute = await stage.open();
    const task = await depute.task((await depute.list())[0].task_id);
    await sleep(200 + Math.random() * 30);
    const steer = await millisecondsOf(() => Promise.all([nextRequest(), task.steer("Hurry")]));
    await sleep(200 + Math.random() * 30);
    const stop = await millisecondsOf(() => task.stop());
    return { "steer to the next request, ms": steer, "stop to the tree's end, ms": stop };
  });
}

function batch(options) {
  const files = Object.fromEntries(range(500).map((n) => [`f${n}.txt`, `${n} `.repeat(1000).slice(0, 4096)]));
  const read = ({ step, told }) =>
    step < 5 ? call("read_file", { path: `f${5 * /Piece (\d+)/.exec(told)[1] + step}.txt` }) : say("read");
  const config = { delegation: { max_concurrent_children: 100 } };
  return withStage(options, { respond: fanOut(100, read), config, files }, async (stage) => {
    const { cpu, rss, stdout } = await stage.time("run", "Go");
    assert.equal(stdout.trim(), "100");
    return { "100 children × 5 reads, CPU s": cpu, "peak MB": rss };
  });
}

function script(options) {
  const code = `import time
from hermes_tools import read_file
start = time.perf_counter()
for _ in range(50): assert read_file("README.md")["content"]
print((time.perf_counter() - start) * 1000 / 50)`;
  const respond = ({ step, results }) => (step ? say(results[0].output) : call("execute_code", { code }));
  return withStage(options, { respond }, async (stage) => ({
    "one tool call, ms": Number((await stage.time("run", "Go")).stdout),
  }));
}

function worktrees(options) {
  const edit = ({ step }) => (step ? say("written") : call("write_file", { path: "same.txt", content: "x" }));
  const config = { delegation: { worktree_isolation: true } };
  return withStage(options, { respond: fanOut(10, edit), config }, async (stage) => {
    const { wall, stdout } = await stage.time("run", "Go");
    assert.equal(stdout.trim(), "10");
    return { "ten made, edited and committed, s": wall };
  });
}

export default figuresSuite({ control, batch, script, worktrees });
