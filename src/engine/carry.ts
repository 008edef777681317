import { answerOf } from "../core/answer.ts";
import { messageOf } from "../core/errors.ts";
import type { Report } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { TaskState } from "../core/state.ts";
import type { Ending, Outcome } from "../core/task.ts";
import { type TaskContext, WAITING, type Waiting, type Worker } from "../core/worker.ts";
import { changedFiles } from "./changed-files.ts";
import type { LeasedTask } from "./leased-task.ts";

export interface Verifier {
  verify(task: TaskContext, signal: AbortSignal): Promise<Report>;
  /** What to tell a worker whose report is FEEDBACK. */
  correctionFor(task: TaskContext, report: Report): Promise<string>;
}

/** Who does what for a task. The engine knows none of them by name. */
export interface Crew {
  readonly worker: Worker;
  readonly verifier: Verifier;
  readonly mask: Mask;
  /** Ends what the task's agent left running. */
  cleanUp(task: TaskContext): Promise<void>;
}

const MAX_RECOVERIES = 5;
/** How long a worker may ignore a stop. Whatever it does afterwards is fenced out. */
const STOP_GRACE_MS = 10_000;

/** Takes a task from wherever its journal stands to its end, or until it parks: work, verify, correct, settle. */
export async function carry(task: LeasedTask, crew: Crew): Promise<void> {
  const { state } = task;
  for (;;) {
    if (!state.ending) {
      const ending = await work(task, crew);
      if (ending !== WAITING) await task.record({ type: "worker.finished", ending });
      else if (await park(task)) return;
    } else if (unsettledChildren(state).length > 0) {
      await task.stopChildren(unsettledChildren(state), "Its parent ended.");
      if (await park(task)) return;
    } else if (needsGrading(state)) {
      await grade(task, crew);
    } else if (state.report && canBeCorrected(state, state.report)) {
      const text = await crew.verifier.correctionFor(task, state.report);
      await task.record({ type: "message.sent", cause: "correction", text });
    } else {
      const { seq, ending } = state;
      await crew.cleanUp(task);
      if (await task.settle(seq, await outcomeOf(task, ending))) return;
    }
  }
}

async function work(task: LeasedTask, { worker, mask }: Crew): Promise<Ending | Waiting> {
  const { state } = task;
  if (state.recoveries >= MAX_RECOVERIES) {
    const error = `Its runner died ${state.recoveries} times with no progress between. Read \`depute logs ${task.id}\` for the step that brings it down.`;
    return { reason: "error", error };
  }
  try {
    const ending = await untilGraceEnds(worker.run(task), task.signal);
    return ending === WAITING && state.stop ? state.stop : ending;
  } catch (error) {
    return state.stop ?? { reason: "error", error: mask(messageOf(error)) };
  }
}

function untilGraceEnds<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const startGrace = () => {
      timer = setTimeout(reject, STOP_GRACE_MS, signal.reason);
    };
    if (signal.aborted) startGrace();
    else signal.addEventListener("abort", startGrace);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", startGrace);
    });
  });
}

const unsettledChildren = ({ delegations }: TaskState): string[] =>
  [...delegations.values()].flatMap(({ unsettled }) => [...unsettled]);

/** Sleeps until one delegation could be whole, so that a batch of a thousand wakes its parent once. */
async function park(task: LeasedTask): Promise<boolean> {
  const { delegations, ending, seq } = task.state;
  const remaining = [...delegations.values()].map(({ unsettled }) => unsettled.size);
  const waitingFor = remaining.filter((count) => count > 0);
  if (waitingFor.length > 0 && (ending || !remaining.includes(0))) return task.park(seq, Math.min(...waitingFor));
  // The children ended while the task was deciding to wait for them.
  await task.record();
  return false;
}

const needsGrading = ({ spec, report, stop }: TaskState): boolean =>
  spec.brief.requirements.length > 0 && !report && stop?.reason !== "interrupted";

const canBeCorrected = ({ ending, stop, loops, spec }: TaskState, report: Report): boolean =>
  report.confidence === "FEEDBACK" && ending?.reason === "completed" && !stop && loops < spec.maxLoops;

async function grade(task: LeasedTask, { verifier, mask }: Crew): Promise<void> {
  const { state, checkingSignal } = task;
  const report = await verifier
    .verify(task, checkingSignal)
    .catch((error) => unverified(state, mask(messageOf(error))));
  if (task.fault) throw task.fault;
  if (checkingSignal.aborted) return;
  const outOfCorrections = state.ending?.reason === "completed" && state.loops >= state.spec.maxLoops;
  const escalated = report.confidence === "FEEDBACK" && outOfCorrections;
  await task.record({ type: "work.graded", report: { ...report, escalated } });
}

/** A verifier that breaks has proved nothing either way. */
const unverified = ({ spec }: TaskState, cause: string): Report => ({
  confidence: "FAILED",
  status: "unsure",
  evidence_tier: "T0",
  escalated: false,
  claims: spec.brief.requirements.map(({ id, text }) => ({
    id,
    kind: "user_requirement",
    text,
    verdict: "UNSURE",
    basis: "none",
    evidence: `Verification could not run: ${cause}`,
  })),
});

async function outcomeOf({ state, workspace }: LeasedTask, worked: Ending): Promise<Outcome> {
  const { stop, report = null } = state;
  // A stop that comes after the last word of the verifier has nothing left to stop.
  const finished = report ? report.confidence !== "FEEDBACK" || report.escalated : !state.spec.brief.requirements[0];
  const ending = stop && !(worked.reason === "completed" && finished) ? stop : worked;
  let error = ending.error ?? null;
  const files_changed = await changedFiles(state, workspace).catch((cause) => {
    error ??= `The list of changed files may be incomplete: ${messageOf(cause)}`;
    return [...state.files.written].map((path) => path.replace(`${workspace.cwd}/`, ""));
  });
  const truncated = ending.truncated ?? ending.reason !== "completed";
  return { exit_reason: ending.reason, truncated, result: answerOf(state), output: null, error, files_changed, report };
}
