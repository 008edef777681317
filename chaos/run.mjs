// `npm run chaos`: see docs/chaos.md.
import { spawnSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { FAULTS, playRound } from "./round.mjs";

const KILLS_A_ROUND = 50;

const number = (value) => ({ type: "string", default: String(value) });
const { values } = parseArgs({
  options: {
    kills: number(1000),
    seed: number(1),
    // A home spends about half its time waiting.
    jobs: number(2 * availableParallelism()),
    seconds: number(86_400),
    fault: { type: "string" },
    inside: { type: "boolean" },
  },
});
const [kills, jobs, seconds] = ["kills", "jobs", "seconds"].map((name) => {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} takes a whole number above 0.`);
  return process.exit(2);
});

const { fault } = values;
if (fault !== undefined && !Object.hasOwn(FAULTS, fault)) {
  console.error(`--fault takes one of: ${Object.keys(FAULTS).join(", ")}.`);
  process.exit(2);
}

// In namespaces of its own it can mount a disk without being root, and no mount outlives it.
if (!values.inside) {
  const again = [process.execPath, import.meta.filename, "--inside", ...process.argv.slice(2)];
  const { status, error } = spawnSync("unshare", ["--map-root-user", "--mount", ...again], { stdio: "inherit" });
  if (error) console.error(`This needs Linux, with unshare from util-linux: ${error.message}`);
  process.exit(status ?? 2);
}

const counts = { kills: 0 };
const count = (name, more = 1) => (counts[name] = (counts[name] ?? 0) + more);
const isOver = () => performance.now() > seconds * 1000;
const problems = [];
let rounds = 0;

async function playRounds() {
  while (rounds * KILLS_A_ROUND < kills && !isOver()) {
    const share = Math.min(KILLS_A_ROUND, kills - rounds * KILLS_A_ROUND);
    const found = await playRound({ seed: `${values.seed}.${++rounds}`, kills: share, fault, count, isOver });
    problems.push(...found);
    console.error([...found, `${counts.kills} of ${kills} kills, ${problems.length} problems`].join("\n"));
  }
}
await Promise.all(Array.from({ length: jobs }, playRounds));

for (const name of Object.keys(counts).sort()) console.log(`${String(counts[name]).padStart(6)}  ${name}`);
console.log(problems.join("\n") || "No task lost, no effect repeated, no process left, no wrong verdict.");
process.exitCode = problems.length > 0 ? 1 : 0;
