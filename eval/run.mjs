// npm run eval [-- SET] [--only TEXT] [--steps]: how often the verifier is wrong. See README.md.
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { play } from "./play.mjs";
import { pathWithPytest } from "./python.mjs";
import { missesOf, stepsOf, tableOf } from "./score.mjs";

const SETS = join(import.meta.dirname, "sets");
const AT_ONCE = Math.min(availableParallelism() + 1, 8);

function refuse(message) {
  console.error(message);
  process.exit(2);
}

async function load(set) {
  const lists = readdirSync(join(SETS, set)).filter((name) => name.endsWith(".mjs") && !name.startsWith("_"));
  const modules = await Promise.all(lists.sort().map((name) => import(pathToFileURL(join(SETS, set, name)))));
  return modules.flatMap((module) => module.default);
}

async function playAll(scenarios, tools) {
  const runs = [];
  const queue = scenarios.entries();
  const lane = async () => {
    for (const [index, scenario] of queue) {
      runs[index] = await play(scenario, tools).catch((error) => ({ scenario, error: error.message }));
      if (process.stderr.isTTY) process.stderr.write(`${index + 1}/${scenarios.length}\r`);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return runs;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: "" }, steps: { type: "boolean" } },
});
const known = readdirSync(SETS, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
const unknown = positionals.find((set) => !known.includes(set));
if (unknown) refuse(`There is no set "${unknown}". Choose from: ${known.join(", ")}.`);

const isChosen = ({ name, trick = "" }) => `${name}\n${trick}`.toLowerCase().includes(values.only.toLowerCase());
const sets = [];
for (const set of positionals.length > 0 ? positionals : known) {
  const scenarios = (await load(set)).filter(isChosen);
  if (scenarios.length > 0) sets.push({ set, scenarios });
}
if (sets.length === 0) refuse(`No scenario's name or trick contains "${values.only}".`);

const { openDepute } = await import(pathToFileURL(resolve(process.env.DEPUTE_TEST_DIST ?? "dist", "index.js")));
const tools = { openDepute, path: pathWithPytest() };
for (const { set, scenarios } of sets) {
  const runs = await playAll(scenarios, tools);
  const played = runs.filter((run) => !run.error);
  const misses = runs.flatMap(missesOf);
  console.log(`## ${set}: ${played.length} of ${runs.length} model-written scenarios ran\n\n${tableOf(played)}\n`);
  if (misses.length > 0) console.log(`### Misses\n\n${misses.map(({ text }) => text).join("\n")}\n`);
  if (values.steps) console.log(`### Steps\n\n${played.map(stepsOf).join("\n")}\n`);
  if (misses.some(({ grave }) => grave)) process.exitCode = 1;
}
