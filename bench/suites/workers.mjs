// What depute adds to an outside agent's run, and to each of its events.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { say } from "../../scripts/scripted-model.mjs";
import { figuresSuite, millisecondsOf, withStage } from "../lib/stage.mjs";

const CALLS = 2000;

function streamJson(calls) {
  const turn = (type, block) => ({ type, session_id: "s", message: { role: type, content: [block] } });
  const steps = Array.from({ length: calls }, (_, n) => [
    turn("assistant", { type: "tool_use", id: `t${n}`, name: "Bash", input: { command: `echo ${n}` } }),
    turn("user", { type: "tool_result", tool_use_id: `t${n}`, content: String(n) }),
  ]);
  const end = { type: "result", subtype: "success", result: "Done." };
  return [{ type: "system", subtype: "init", session_id: "s" }, ...steps.flat(), end]
    .map((row) => `${JSON.stringify(row)}\n`)
    .join("");
}

function command(options) {
  const files = { short: streamJson(0), long: streamJson(CALLS) };
  const workers = Object.fromEntries(
    Object.keys(files).map((name) => [name, { type: "command", command: "cat", args: [name] }]),
  );
  return withStage(options, { respond: () => say("unused"), files, config: { workers } }, async (stage) => {
    const depute = await stage.open();
    const run = (worker) =>
      millisecondsOf(async () =>
        assert.equal((await (await depute.submit({ goal: "Go", worker })).result()).result, "Done."),
      );
    await run("short");
    const alone = await millisecondsOf(() => spawnSync("cat", ["short"], { cwd: stage.cwd }));
    const [short, long] = [await run("short"), await run("long")];
    const { wall } = await stage.time("run", "Go", "--worker", "short");
    return {
      "added to a run in an open library, ms": short - alone,
      "added by a whole `depute run`, ms": wall * 1000 - alone,
      "added to an event, ms": (long - short) / (2 * CALLS),
    };
  });
}

export default figuresSuite({ command });
