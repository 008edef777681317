// N agents at once in one process, each reading K different files, one a step, and then answering.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { answerOf, goalOf, writeFiles } from "../agents/workload.mjs";
import { buildBetterSqlite, installPeers } from "../lib/install.mjs";
import { interleave, timeProcess } from "../lib/measure.mjs";
import { withModel } from "../lib/model.mjs";
import { pick } from "../lib/options.mjs";
import { DIST } from "../lib/stage.mjs";
import { markdownTable } from "../lib/table.mjs";

const SCENARIOS = {
  cold: { agents: 1, reads: 0, delayMs: 0 },
  "fan-out": { agents: 100, reads: 10, delayMs: 0 },
  swarm: { agents: 1000, reads: 5, delayMs: 200 },
  long: { agents: 1, reads: 200, delayMs: 0 },
};
const WARM_UP = { agents: 1, reads: 1, delayMs: 0 };
const CONTENDERS = ["depute", "pi", "ai", "openai-agents", "langgraph", "floor"];
const BASELINE = "pi";
const FIGURES = [
  { key: "cpu", title: "CPU s", digits: 2 },
  { key: "wall", title: "Wall s", digits: 2 },
  { key: "rss", title: "Peak MB", digits: 0 },
];

const AGENTS = join(import.meta.dirname, "../agents");

export default async function agentsSuite({ node, scratch, repeats, ...choices }) {
  const scenarios = pick("scenario", Object.keys(SCENARIOS), choices.scenarios);
  const names = pick("contender", CONTENDERS, choices.contenders);
  if (names.some((name) => name !== "depute" && name !== "floor")) installPeers();
  if (names.includes("langgraph")) buildBetterSqlite(node);

  // An untimed run first, so that nobody pays for reading its own code from disk.
  await interleave({ label: "warm-up", names, repeats: 1, sample: prepare(WARM_UP, { node, scratch }) });
  const rows = [];
  let ok = true;
  for (const label of scenarios) {
    const results = await interleave({ label, names, repeats, sample: prepare(SCENARIOS[label], { node, scratch }) });
    for (const [name, figures] of results) {
      rows.push([label, name, ...(figures ? cells(figures, results.get(BASELINE)) : ["failed"])]);
      ok &&= figures !== null;
    }
  }
  const header = ["Scenario", "Contender", ...FIGURES.flatMap(({ title }) => [title, `vs ${BASELINE}`])];
  return { report: markdownTable(header, rows, 2), ok };
}

const cells = (figures, baseline) =>
  FIGURES.flatMap(({ key, digits }) => [
    figures[key].toFixed(digits),
    baseline ? `${(figures[key] / baseline[key]).toFixed(2)}x` : "",
  ]);

/** Writes a scenario's files, and returns a function that times one contender on them. */
function prepare(scenario, { node, scratch }) {
  const cwd = mkdtempSync(join(scratch, "files-"));
  const jobFile = `${cwd}.json`;
  const goals = Array.from({ length: scenario.agents }, (_, agent) => goalOf(agent));
  const library = pathToFileURL(join(DIST, "index.js")).href;
  writeFiles(cwd, scenario);

  return (name) =>
    withModel(join(AGENTS, "model.mjs"), scenario, async (model) => {
      writeFileSync(jobFile, JSON.stringify({ url: model.url, goals, maxSteps: scenario.reads + 1, library }));
      const args = [join(AGENTS, "contenders", `${name}.mjs`), jobFile];
      const { stdout, ...figures } = await timeProcess({ node, scratch, args, cwd });
      checkWork(scenario, await model.tally(), JSON.parse(stdout));
      return figures;
    });
}

function checkWork({ agents, reads }, { requests, fault }, answers) {
  if (fault) throw new Error(fault);
  const expected = agents * (reads + 1);
  if (requests !== expected) throw new Error(`it made ${requests} requests, not ${expected}`);
  for (let agent = 0; agent < agents; agent++) {
    if (answers[agent] !== answerOf(agent))
      throw new Error(`agent ${agent} answered ${JSON.stringify(answers[agent])}`);
  }
}
