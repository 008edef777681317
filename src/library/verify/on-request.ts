import { existsSync } from "node:fs";
import type { JudgeJournal } from "../../agent/judge/index.ts";
import { parseBrief } from "../../brief/index.ts";
import { resolveToolsets } from "../../config/index.ts";
import type { Brief } from "../../core/brief.ts";
import { costOfCharge, type ModelCost, totalCost } from "../../core/cost.ts";
import { DeputeError } from "../../core/errors.ts";
import { chargeOf } from "../../core/fold.ts";
import { newSessionId } from "../../core/ids.ts";
import type { AtomicClaim, Transcript } from "../../core/transcript.ts";
import { discardSession } from "../../host/workspace.ts";
import { decompose as claimsOf } from "../../verify/claims/index.ts";
import { explainChecks } from "../../verify/explain.ts";
import { verifyTranscript, verifyWork } from "../../verify/index.ts";
import { readTranscriptFile, readTranscriptText } from "../../verify/transcripts/index.ts";
import { wentToHost } from "../../workers/bridge/notes.ts";
import { workedElsewhere } from "../../workers/gateway/verify.ts";
import type { DecomposeOptions, Plan, SubmitOptions, Verification, VerifyOptions } from "../api.ts";
import { sessionUpTo, stateAfter } from "../history.ts";
import type { Runtime } from "../runtime.ts";
import { transcriptOf } from "../sessions.ts";
import { briefAndGrants, goalOf, locate } from "../specs/root.ts";
import { taskView } from "../task-view.ts";
import { workerEntries } from "../workers.ts";
import { baselineElsewhere } from "./elsewhere.ts";
import { judgeFor, verifyTask } from "./verification.ts";

const NO_BULLETS = "There is nothing to verify: the brief has no acceptance bullets. Add an `## Acceptance` list.";

/** Outside a lease there is no journal to write to, so only the judge's cost is kept. */
function costOnly(costs: ModelCost[]): JudgeJournal {
  return {
    earlier: [],
    reserve: async () => 1,
    async record(events) {
      for (const charge of events.map(chargeOf)) if (charge) costs.push(costOfCharge(charge));
    },
  };
}

/** Checks an ended task's folder as it is now. The task keeps the report that it ended with. */
export async function verifyAgain(runtime: Runtime, id: string): Promise<Verification> {
  const { store, watches } = runtime;
  const row = await runtime.find(id);
  if (row.phase !== "settled") {
    throw new DeputeError("conflict", `Task ${row.id} has not ended. It is verified when it does: wait for it.`);
  }
  const state = await stateAfter(store, await sessionUpTo(store, row));
  if (state.spec.brief.requirements.length === 0) throw new DeputeError("invalid_input", NO_BULLETS);
  const { worker = "" } = state.spec;
  const isBridge = workerEntries(runtime.settings).get(worker)?.type === "bridge";
  if (isBridge || wentToHost(state) || workedElsewhere(state)) {
    const next = `\`depute wait ${row.id}\` has its report. To check it again, run \`depute verify\` on the host.`;
    throw new DeputeError("invalid_input", `Task ${row.id} was dispatched, so its files are not here. ${next}`);
  }
  if (state.spec.remote) {
    const next = "Check it out, and run `depute verify --brief FILE --cwd .` there.";
    throw new DeputeError(
      "invalid_input",
      `The work of task ${row.id} is on the branch ${state.spec.remote.branch}. ${next}`,
    );
  }
  if (!existsSync(row.cwd)) throw new DeputeError("invalid_input", `The task's folder, ${row.cwd}, no longer exists.`);

  const workspace = runtime.workspaceFor(row.sessionId, state.spec.grants);
  const costs = [...(await taskView(store, row, [])).cost.perModelBreakdown];
  const report = await verifyTask(runtime, store, { id: row.id, state, workspace }, costOnly(costs), watches.closed);
  return {
    ...report,
    brief: state.spec.brief.text,
    cost: totalCost(costs),
    expensive_tools: state.childCount > 0 ? ["delegate_task"] : [],
    caveats: [],
  };
}

/** Grades work that any agent did: by looking, if `cwd` names its folder, and otherwise by its transcript alone. */
export async function verifyElsewhere(runtime: Runtime, options: VerifyOptions): Promise<Verification> {
  const { mask, settings, watches } = runtime;
  const { checks } = settings.config.verify;
  const transcript = await transcriptIn(runtime, options);
  const { requirements, text } = await briefIn(runtime, options, transcript);
  if (requirements.length === 0) throw new DeputeError("invalid_input", NO_BULLETS);
  const costs = [...(transcript?.costs ?? [])];
  const about = () => ({
    brief: mask(text),
    cost: costs.length > 0 ? totalCost(costs) : null,
    expensive_tools: transcript?.expensiveTools ?? [],
    caveats: transcript?.caveats ?? [],
  });

  if (options.cwd === undefined) {
    if (transcript) return { ...(await verifyTranscript({ requirements, transcript, checks, mask })), ...about() };
    throw new DeputeError("invalid_input", "Give the work to verify: its folder (--cwd), its transcript, or both.");
  }

  const { grants, notice } = await briefAndGrants(runtime, {
    goal: "verify",
    cwd: options.cwd,
    sandbox: options.sandbox,
  });
  if (notice) throw new DeputeError("invalid_input", `${options.cwd} holds your own files and keys. Name a project.`);
  await (await import("../../host/sandbox/index.ts")).requireSandbox(grants, settings.env);
  const workspace = runtime.workspaceFor(newSessionId(), grants);
  try {
    const report = await verifyWork({
      ...(await baselineElsewhere(workspace, { base: options.base, transcript })),
      ...{ requirements, workspace, transcript, checks, mask },
      answer: transcript?.answer ?? "",
      canRunCommands: true,
      judge: judgeFor(runtime, costOnly(costs), true),
      signal: watches.closed,
    });
    return { ...report, ...about() };
  } finally {
    await discardSession(workspace);
  }
}

export async function decompose(runtime: Runtime, options: DecomposeOptions): Promise<AtomicClaim[]> {
  const row = options.sessionId === undefined ? undefined : await runtime.find(options.sessionId);
  const transcript = row
    ? await transcriptOf(runtime.store, row.id, { wholeSession: true })
    : await transcriptIn(runtime, options);
  if (!transcript) throw new DeputeError("invalid_input", "Give a transcript, or the id of a session.");
  return claimsOf(transcript, (await briefIn(runtime, options)).requirements);
}

export async function plan(runtime: Runtime, options: SubmitOptions): Promise<Plan> {
  const { checks, judge } = runtime.settings.config.verify;
  const { brief, grants } = await briefAndGrants(runtime, options);
  const workspace = runtime.workspaceFor(newSessionId(), grants);
  const hasTerminal = resolveToolsets(options.toolsets ?? runtime.settings.config.toolsets).includes("terminal");
  const setting = { workspace, checks, judge: judge !== false, canRunCommands: hasTerminal || !options.untrusted };
  return { title: brief.title, checks: await explainChecks(brief.requirements, setting) };
}

async function transcriptIn(runtime: Runtime, { transcript, transcriptText }: DecomposeOptions) {
  if (transcript !== undefined) return readTranscriptFile(locate(runtime, transcript));
  return transcriptText === undefined ? undefined : readTranscriptText(transcriptText);
}

/** With no brief and no bullets given, the transcript's own prompt is the brief. */
async function briefIn(
  runtime: Runtime,
  { brief, goal, acceptance = [] }: VerifyOptions,
  transcript?: Transcript,
): Promise<Brief> {
  const given = brief === undefined ? goal : goalOf(undefined, locate(runtime, brief));
  const text = given ?? (acceptance.length === 0 ? transcript?.prompt : undefined);
  return parseBrief({ goal: text?.trim() ? text : "Verify the work.", acceptance });
}
