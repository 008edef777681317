// N agents at once in one process, each reading K different files, one a step, and then answering.
import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { answerOf, goalOf, writeFiles } from "../agents/workload.mjs";
import { ratioChart } from "../lib/chart.mjs";
import { buildBetterSqlite, installHermes, installPeers } from "../lib/install.mjs";
import { interleave, OverTime, timeProcess } from "../lib/measure.mjs";
import { withModel } from "../lib/model.mjs";
import { pick, UsageError } from "../lib/options.mjs";
import { DIST } from "../lib/stage.mjs";
import { markdownTable } from "../lib/table.mjs";

const SCENARIOS = {
  cold: { agents: 1, reads: 0, delayMs: 0 },
  "fan-out": { agents: 100, reads: 10, delayMs: 0 },
  swarm: { agents: 1000, reads: 5, delayMs: 200 },
  long: { agents: 1, reads: 200, delayMs: 0 },
};
const WARM_UP = { agents: 1, reads: 1, delayMs: 0 };
const CONTENDERS = ["depute", "pi", "pi-durable", "ai", "openai-agents", "langgraph", "hermes", "floor"];
const BASELINE = "pi";
const FIGURES = [
  { key: "cpu", title: "CPU s", digits: 2 },
  { key: "wall", title: "Wall s", digits: 2 },
  { key: "rss", title: "Peak MB", digits: 0 },
];

const AGENTS = join(import.meta.dirname, "../agents");

export default async function agentsSuite({ node, scratch, repeats, chart, ...choices }) {
  const scenarios = pick("scenario", Object.keys(SCENARIOS), choices.scenarios);
  const chosen = pick("contender", CONTENDERS, choices.contenders);
  const names = chosen.filter((name) => name !== "pi-durable" || Number.parseInt(node.version.slice(1), 10) >= 22);
  const limit = Number(choices.limit ?? 120);
  if (!(limit > 0 && limit <= 86_400)) throw new UsageError("--limit takes a number of seconds, up to 86400.");
  if (chart && !names.includes(BASELINE)) throw new UsageError(`--chart needs ${BASELINE} among the contenders.`);
  if (chart && !existsSync(dirname(chart))) throw new UsageError(`--chart: make the folder ${dirname(chart)} first.`);
  if (names.some((name) => !["depute", "hermes", "floor"].includes(name))) installPeers();
  if (names.includes("langgraph")) buildBetterSqlite(node);
  const setting = { node, scratch, limit, python: names.includes("hermes") && installHermes() };

  // An untimed run first, so that nobody pays for reading its own code from disk.
  await interleave({ label: "warm-up", names, repeats: 1, sample: prepare(WARM_UP, setting) });
  const rows = [];
  const panels = [];
  let ok = true;
  for (const label of scenarios) {
    const notes = new Map(chosen.filter((name) => !names.includes(name)).map((name) => [name, "needs Node 22"]));
    const onFailure = (name, error) => notes.set(name, error instanceof OverTime ? error.message : "failed");
    const results = await interleave({ label, names, repeats, onFailure, sample: prepare(SCENARIOS[label], setting) });
    const baseline = results.get(BASELINE);
    const bars = [];
    for (const name of chosen) {
      const figures = results.get(name);
      rows.push([label, name, ...(figures ? cells(figures, baseline) : [notes.get(name)])]);
      bars.push(
        figures && baseline
          ? { name, ratio: figures.cpu / baseline.cpu }
          : { name, note: notes.get(name) ?? "no baseline" },
      );
    }
    panels.push({ label, bars });
    ok &&= ![...notes.values()].includes("failed");
  }
  const title = `CPU time as a ratio to ${BASELINE}, on Node ${node.version}. Shorter is better.`;
  if (chart) writeFileSync(chart, ratioChart({ title, panels, highlight: "depute" }));
  const header = ["Scenario", "Contender", ...FIGURES.flatMap(({ title }) => [title, `vs ${BASELINE}`])];
  return { report: markdownTable(header, rows, 2), ok };
}

const cells = (figures, baseline) =>
  FIGURES.flatMap(({ key, digits }) => [
    figures[key].toFixed(digits),
    baseline ? `${(figures[key] / baseline[key]).toFixed(2)}x` : "",
  ]);

/** Writes a scenario's files, and returns a function that times one contender on them. */
function prepare(scenario, { python, ...setting }) {
  const cwd = mkdtempSync(join(setting.scratch, "files-"));
  const jobFile = `${cwd}.json`;
  const goals = Array.from({ length: scenario.agents }, (_, agent) => goalOf(agent));
  const library = pathToFileURL(join(DIST, "index.js")).href;
  writeFiles(cwd, scenario);

  return (name) =>
    withModel(join(AGENTS, "model.mjs"), scenario, async (model) => {
      writeFileSync(jobFile, JSON.stringify({ url: model.url, goals, maxSteps: scenario.reads + 1, library }));
      const [program, file] = name === "hermes" ? [python, "hermes.py"] : [undefined, `${name}.mjs`];
      const args = [join(AGENTS, "contenders", file), jobFile];
      const { stdout, ...figures } = await timeProcess({ ...setting, program, args, cwd });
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
