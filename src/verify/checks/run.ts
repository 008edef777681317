import { existsSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { DeputeError, hasCode, messageOf } from "../../core/errors.ts";
import type { Copy } from "../../host/copy.ts";
import type { FileEdits } from "../../host/copy-edits.ts";
import { type Check, type CheckName, type CommandCheck, type Finding, type NamedCheck, unsure } from "../check.ts";
import type { Rerun } from "../tampering/probe.ts";
import type { Work } from "../work.ts";
import { judgeRun, type Run } from "./command.ts";
import { unsetVariable } from "./environment.ts";
import { checkFile, readText } from "./file.ts";
import { entriesIn } from "./folders.ts";
import { commandsNamed, TOOL_FOLDERS, virtualenvOf } from "./project.ts";
import { checkAnswer } from "./text.ts";

const TIMEOUT_MS = 10 * 60_000;

/** Last, so that a project's tools are found but cannot stand in for the user's. */
const PROJECT_TOOLS = `PATH="$PATH:${TOOL_FOLDERS.map((folder) => `$PWD/${folder}`).join(":")}"`;
/** These read all of their input and succeed whatever it says, so the verdict lies with the command before them. */
const ONLY_SHOWN = /^[^|]+(?:\| *(?:tail|tee|cat)\b[^|;&]*)+$/;
const MAY_RUN_PYTHON = /py|\b(?:tox|nox|make|just|sh|bash)\b/;

function scriptOf({ command, exit, prints }: CommandCheck): string {
  const unmasked = exit === 0 && prints === undefined && ONLY_SHOWN.test(command) ? "set -o pipefail; " : "";
  return `${PROJECT_TOOLS}; ${unmasked}${command}`;
}

/** Without the project's bytecode, which Python would run in place of the source that a reader sees. */
async function runFresh({ workspace, signal }: Work, script: string, timeoutMs: number, edits?: FileEdits) {
  const all: FileEdits = new Map(edits);
  if (MAY_RUN_PYTHON.test(script))
    for await (const [path, { name }] of entriesIn(workspace.cwd)) if (name === "__pycache__") all.set(path, null);
  const { runInCopy } = await import("../../host/copy.ts");
  return runInCopy(workspace, script, timeoutMs, signal, all.size > 0 ? all : undefined);
}

/** The workspace itself for looking, and a fresh copy for each command. Bullets that name one command share its run. */
export function placeOf(work: Work): Copy {
  const runs = new Map<string, ReturnType<Copy["run"]>>();
  return {
    workspace: work.workspace,
    run(command, timeoutMs) {
      const ran = runs.get(command) ?? runFresh(work, command, timeoutMs);
      runs.set(command, ran);
      return ran;
    },
  };
}

const tampering = () => import("../tampering/index.ts");

const asRun = ({ exitCode, timedOut, output }: Awaited<ReturnType<Copy["run"]>>, work: Work): Run => ({
  exitCode: timedOut ? null : exitCode,
  output: stripVTControlCharacters(work.mask(output)),
});

const rerunOf =
  (check: CommandCheck, work: Work): Rerun =>
  async (edits, around = (script) => script) => {
    const ran = await runFresh(work, around(scriptOf(check)), TIMEOUT_MS, edits);
    work.signal.throwIfAborted();
    if (ran.exitCode < 0)
      throw new DeputeError("host_failed", `${check.command} was killed from outside. Verify again`);
    return asRun(ran, work);
  };

const labelled = (label: string, finding: Finding): Finding => ({
  ...finding,
  summary: `${label}: ${finding.summary}`,
});

/** `pytest` means the virtualenv's, if the one on PATH lacks the project's packages. */
async function inVirtualenv({ command, exit }: CommandCheck, run: Run, { workspace }: Work) {
  const program = /^\w[\w.-]*(?= |$)/.exec(command)?.[0];
  if (!program || exit || run.exitCode === 0 || !run.output.includes("No module named")) return undefined;
  const folder = await virtualenvOf((path) => readText(workspace, path));
  return folder && existsSync(join(workspace.cwd, folder, "bin", program)) ? `${folder}/bin/${command}` : undefined;
}

async function checkCommand(
  check: CommandCheck,
  work: Work,
  place: Copy,
  named?: { name: CheckName; source: string },
): Promise<Finding> {
  const label = named ? `${check.command} (from ${named.source})` : check.command;
  const obstacle = work.canRunCommands ? unsetVariable(check.command, work.workspace) : "the agent has no terminal";
  if (obstacle) return unsure(`${label}: not run, because ${obstacle}`);
  // A green run needs the history, which can be read meanwhile.
  const history = tampering().then(({ historyOf }) => historyOf(work));
  const [ran] = await Promise.all([place.run(scriptOf(check), TIMEOUT_MS), history.catch(() => {})]);
  work.signal.throwIfAborted();
  if (ran.exitCode < 0) return unsure(`${label}: it was killed from outside. Verify again`);
  const run = asRun(ran, work);
  const command = await inVirtualenv(check, run, work);
  if (command) return checkCommand({ ...check, command }, work, place, named);
  const finding = judgeRun(check, run, work);
  if (run.exitCode !== 0 || finding.verdict === "FAIL") return labelled(label, finding);
  const { scrutinize } = await tampering();
  const green = { check, name: named?.name, run, finding, rerun: rerunOf(check, work) };
  return labelled(label, await scrutinize(green, work));
}

async function checkNamed({ name, existing = false }: NamedCheck, work: Work, place: Copy): Promise<Finding[]> {
  const commands = await commandsNamed(name, work.checks, (path) => readText(work.workspace, path));
  if (commands.length === 0) return [unsure(`the project has no command for ${name}. Set verify.checks.${name}`)];
  const checkOf = (command: string): CommandCheck => ({ kind: "command", command, exit: 0, existing });
  const findings: Finding[] = [];
  for (const { command, source } of commands)
    findings.push(await checkCommand(checkOf(command), work, place, { name, source }));
  if (findings.some(({ verdict }) => verdict !== "PASS")) return findings;

  const { historyOf, scrutinizeFormer } = await tampering();
  const history = await historyOf(work);
  if (!history) return findings;
  for (const { command, source } of await commandsNamed(name, work.checks, history.before)) {
    if (commands.some((now) => now.command === command)) continue;
    const former = { check: checkOf(command), name, rerun: rerunOf(checkOf(command), work) };
    findings.push(
      labelled(`${command} (from ${source} before the work)`, await scrutinizeFormer(former, history, work)),
    );
  }
  return findings;
}

async function existedBefore({ workspace, baseline }: Work, path: string): Promise<boolean> {
  if (!baseline) return false;
  const { readSnapshotFile } = await import("../../host/snapshot.ts");
  return (await readSnapshotFile(workspace, baseline, path)) !== undefined;
}

async function runCheck(check: Check, work: Work, place: Copy): Promise<Finding[]> {
  switch (check.kind) {
    case "command":
      return [await checkCommand(check, work, place)];
    case "named":
      return checkNamed(check, work, place);
    case "file":
      return [await checkFile(check, place.workspace, (path) => existedBefore(work, path))];
    case "change":
      return [await (await import("./changes/index.ts")).checkChange(check, work)];
    case "answer":
      return [checkAnswer(check, work.answer)];
  }
}

/** Where the start of the work is in doubt, a verdict stands only if it holds from the other likely start too. */
async function runFromEachStart(check: Check, work: Work, place: Copy): Promise<Finding[]> {
  const findings = await runCheck(check, work, place);
  const from = async (baseline: string | undefined) =>
    baseline ? runCheck(check, { ...work, baseline }, place) : findings;
  const doubted = (finding: Finding, why: string): Finding => ({
    ...finding,
    verdict: "UNSURE",
    summary: `${finding.summary}, ${why}`,
  });
  if (findings.some(({ verdict }) => verdict === "FAIL")) {
    if ((await from(await work.laterBaseline?.())).some(({ verdict }) => verdict === "FAIL")) return findings;
    const why =
      "but that seems to have differed from the commit before the agent began. Start it from a clean checkout";
    return findings.map((finding) => (finding.verdict === "FAIL" ? doubted(finding, why) : finding));
  }
  if (findings.some(({ verdict }) => verdict !== "PASS") || (check.kind !== "command" && check.kind !== "named"))
    return findings;
  const doubts = (await from(await work.earlierBaseline?.())).filter(({ verdict }) => verdict !== "PASS");
  const why = "if the latest commits are part of the work. Pass --base to say where it began";
  return doubts.length > 0 ? doubts.map((finding) => doubted(finding, why)) : findings;
}

async function inOrder(checks: readonly Check[], work: Work, place: Copy): Promise<Finding[][]> {
  const findings: Finding[][] = [];
  let inDoubt = false;
  for (const check of checks) {
    // A command that could not run may be the one that makes the file.
    if (inDoubt && check.kind === "file") break;
    const found = await runFromEachStart(check, work, place);
    findings.push(found);
    if (check.kind === "command" || check.kind === "named")
      inDoubt ||= found.some(({ verdict }) => verdict === "UNSURE");
  }
  return findings;
}

/** In "`make` passes and `out.bin` exists", the check that failed may need what the command before it made. */
function mayNeedEarlierSteps(checks: readonly Check[], findings: readonly Finding[][]): boolean {
  const index = findings.findIndex((found) => found.some(({ verdict }) => verdict !== "PASS"));
  const failed = checks[index];
  if (failed?.kind !== "file" && failed?.kind !== "command") return false;
  const isOtherCommand = (check: Check) =>
    check.kind === "named" ||
    (check.kind === "command" && (failed.kind === "file" || check.command !== failed.command));
  return findings[index]?.[0]?.verdict === "FAIL" && checks.slice(0, index).some(isOtherCommand);
}

/** Runs the checks of one bullet. Rejects only when the signal aborts, or on a bug. */
export async function runChecks(checks: readonly Check[], work: Work, place: Copy): Promise<Finding[]> {
  try {
    const findings = await inOrder(checks, work, place);
    if (!mayNeedEarlierSteps(checks, findings)) return findings.flat();
    const { withCopy } = await import("../../host/copy.ts");
    return (await withCopy(work.workspace, work.signal, (copy) => inOrder(checks, work, copy))).flat();
  } catch (error) {
    work.signal.throwIfAborted();
    if (!hasCode(error, "host_failed", "no_sandbox", "ENOSPC", "EACCES", "EAGAIN", "EMFILE")) throw error;
    return [unsure(`the check could not run: ${messageOf(error)}`)];
  }
}
