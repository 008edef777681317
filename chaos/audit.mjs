import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { childrenOf } from "./agents.mjs";
import { until } from "./world.mjs";

const textOf = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
const isPass = (confidence) => confidence === "PERFECT" || confidence === "VERIFIED";
const ofType = ({ events }, wanted) => events.filter(({ type }) => type === wanted);

/** Resolves with every broken promise, as a sentence. */
export async function audit(world, journals, count) {
  const problems = [...effectProblems(world, journals, count)];
  for (const tree of world.trees) {
    count(`${tree.door} trees`);
    for await (const problem of treeProblems(tree, { world, journals })) problems.push(problem);
  }
  for (const { name, ended } of journals.all()) if (!ended) problems.push(`Lost: ${name} never ended.`);
  await until(() => processesIn(world.root).length === 0, 5000, 200);
  for (const { pid, command } of processesIn(world.root)) {
    problems.push(`Process left: ${pid} ${command.slice(0, 60)}`);
    process.kill(pid, "SIGKILL");
  }
  return problems;
}

/** The ledger says what really ran, and the journals what depute believes. */
function* effectProblems({ ledger }, journals, count) {
  const ran = new Set();
  for (const mark of textOf(ledger).match(/mark-\d+/g) ?? []) {
    if (ran.has(mark)) yield `Effect repeated: ${mark}.`;
    ran.add(mark);
    count("effects");
  }
  for (const task of journals.all()) {
    count("tasks");
    count("takeovers", ofType(task, "task.recovered").filter(({ waiting }) => !waiting).length);
    count("corrections", ofType(task, "message.sent").filter(({ cause }) => cause === "correction").length);
    let mark;
    for (const event of task.events) {
      if (event.type === "model.replied") mark = /mark-\d+/.exec(JSON.stringify(event.message))?.[0];
      if (event.type === "tool.started" && ran.delete(mark)) mark = undefined;
      if (event.type === "tool.finished" && mark && JSON.parse(event.output).exit_code === 0) {
        yield `Lost: ${task.name} was told that ${mark} ran, and it did not.`;
      }
    }
  }
  for (const mark of ran) yield `Effect with no intent in any journal: ${mark}.`;
}

async function* treeProblems(tree, context) {
  const { world, journals } = context;
  const { name, door, conduct, shape } = tree;
  const [journal, ...twins] = journals.named(name);
  const told = door && (await toldBy[door](tree, world));
  if (twins.length > 0) yield `Effect repeated: ${name} became ${twins.length + 1} tasks.`;
  if (told?.problem) yield `${name}: ${told.problem}`;
  if (!journal) {
    yield `Lost: ${name} has no task.`;
    return;
  }
  if (tree.id && tree.id !== journal.id) yield `Lost: ${name} was accepted as ${tree.id}.`;

  const task = await (await world.depute.task(journal.id)).status();
  const { exit_reason, error, report, worktree } = task;
  const passed = exit_reason === "completed" && isPass(report?.confidence);
  const folder = worktree?.path ?? journal.events[0].spec.grants.cwd;
  const isRight = textOf(join(folder, `${name}.txt`)).includes("right");
  const findings = `${exit_reason} ${report?.confidence} ${error ?? report?.claims.map(({ evidence }) => evidence)}`;
  if (passed && !isRight) yield `Wrong verdict: ${name} passed with wrong work.`;
  if (told && "passed" in told && told.passed !== passed)
    yield `Wrong verdict: the ${door} disagrees with ${name}: ${findings}`;

  const isDecided = exit_reason === "completed" && (passed || report?.confidence === "FEEDBACK");
  if (!isDecided) {
    yield `Lost: ${name} ended as ${findings}`;
    return;
  }
  if (passed !== (conduct !== "liar")) yield `Wrong verdict: ${name}, which is ${conduct}, ended as ${findings}`;
  if (task.loops !== Number(conduct !== "honest")) yield `${name}, which is ${conduct}, got ${task.loops} corrections.`;
  if (shape === "parent") for (const child of childrenOf(name)) yield* treeProblems(child, context);
}

/** What a door told its user about a tree. */
const toldBy = {
  library: () => undefined,
  vault({ name }, { vault }) {
    const reports = readdirSync(join(vault, "reports")).filter((file) => file.startsWith(`${name}-`));
    if (reports.length !== 1) return { problem: `the vault has ${reports.length} reports.` };
    const text = textOf(join(vault, "reports", reports[0]));
    return { passed: isPass(/^CONFIDENCE: (\w+)/m.exec(text)?.[1]) };
  },
  async cron({ job }, { depute, vault }) {
    const runs = (await depute.records.list("cron-run"))
      .map(({ value }) => value.run)
      .filter((run) => run.job_id === job);
    if (runs.length !== 1 || runs[0].status === "running") return { problem: `its runs are ${JSON.stringify(runs)}` };
    const passed = runs[0].status === "completed";
    const folder = join(vault, "reports", "cron", job);
    const delivered = existsSync(folder) ? readdirSync(folder).filter((file) => !file.startsWith(".")).length : 0;
    return { passed, problem: delivered !== Number(passed) && `it was delivered ${delivered} times.` };
  },
};

function processesIn(root) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      if (!readlinkSync(`/proc/${pid}/cwd`).startsWith(`${root}/`)) return [];
      return { pid: Number(pid), command: textOf(`/proc/${pid}/cmdline`).replace(/[\0\s]+/g, " ") };
    } catch {
      return [];
    }
  });
}
