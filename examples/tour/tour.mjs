import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { GOAL } from "./script.mjs";
import { setStage } from "./stage.mjs";

const BULLET = "`npm test` passes";

const watched = process.stdout.isTTY;
const style = (format, text) => (watched && process.stdout.hasColors() ? styleText(format, text) : text);
const show = (command) => console.log(`${style("dim", "$")} ${style("cyan", command)}`);

async function narrate(title, ...lines) {
  console.log(`\n${style("bold", title)}\n${lines.join("\n")}\n`);
  if (watched) await sleep(1500);
}

/** Kills the run once its slow command has placed the order. If it ends by itself first, resolves with how. */
async function runUntilOrder(stage, ...flags) {
  const { child, done } = stage.depute("run", GOAL, "--accept", BULLET, "--json", ...flags);
  while (stage.ordersPlaced() === 0) {
    const ending = await Promise.race([done, sleep(50)]);
    if (ending) return ending;
  }
  if (watched) await sleep(800);
  child.kill("SIGKILL");
  await done;
  return { killed: child.pid };
}

async function play(stage) {
  await narrate(
    "A tour of depute",
    "Only the model is scripted, so no key is needed. The CLI, the journal, the",
    "sandbox, the crash and the checks are real, on a temporary copy of a small shop.",
  );

  await narrate("1. Delegate", "One agent splits the work among three, which run at once.");
  show(`depute run "${GOAL}" --accept '${BULLET}'`);
  let run = await runUntilOrder(stage);
  if (run.json?.code === "no_sandbox") {
    console.log("\nThe tour's commands are fixed in its script, so it goes on with --no-sandbox.\n");
    run = await runUntilOrder(stage, "--no-sandbox");
  }
  if (!run.killed) return run.code || 1;

  await narrate("2. Crash", "An agent is in the middle of placing an order, which must not happen twice.");
  show(`kill -9 ${run.killed}`);
  show("depute list --all");
  await stage.depute("list", "--all").done;

  await narrate(
    "3. Resume, verify, correct",
    'The command in flight is adopted. Then the agent says "Done. All tests pass."',
    "They do not: depute runs them itself, and sends the failure back.",
  );
  show("depute resume");
  const { code } = await stage.depute("resume").done;
  if (code !== 0) return code ?? 1;

  const [task] = (await stage.depute("list", "--json").done).json;
  const { requests } = stage;
  await narrate(
    "4. What it came to",
    `  Orders placed            ${stage.ordersPlaced()}`,
    `  Model requests repeated  ${requests.length - new Set(requests).size} of ${requests.length}`,
    `  False "done" sent back   ${task.loops}`,
    `  Grade                    ${task.report.confidence}`,
  );
  console.log("Your turn, with ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY set:");
  show('npm start -- "Explain how this repository is laid out"');
  return 0;
}

/** Plays the tour with the built CLI at this path, and resolves with an exit code. */
export async function tour(cli) {
  const stage = await setStage({ cli, thinkingMs: watched ? 600 : 50 });
  process.once("SIGINT", () => stage.close().then(() => process.exit(130)));
  process.once("SIGTERM", () => stage.close().then(() => process.exit(143)));
  try {
    return await play(stage);
  } finally {
    await stage.close();
  }
}
