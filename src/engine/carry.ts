import { answerOf } from "../core/answer.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import type { TaskEvent } from "../core/events.ts";
import { deliverMail, hasMail } from "../core/mail.ts";
import type { Json } from "../core/message.ts";
import type { Report } from "../core/report.ts";
import { isEndingEarly, type TaskState } from "../core/state.ts";
import { type Ending, hasPassed } from "../core/task.ts";
import { WAITING, type Waiting } from "../core/worker.ts";
import type { Crew } from "./crew.ts";
import { gradedWithRoom, throwIfPassing } from "./full-disk.ts";
import type { LeasedTask } from "./leased-task.ts";
import { outcomeOf } from "./outcome.ts";

const MAX_RECOVERIES = 5;
/** How long a worker may ignore a stop. Whatever it does afterwards is fenced out. */
const STOP_GRACE_MS = 10_000;

/** Takes a task from wherever its journal stands to its end, or until it parks: work, verify, correct, settle. */
export async function carry(task: LeasedTask, crew: Crew, onStart: () => void): Promise<void> {
  const { state } = task;
  let isClear = !state.spec.after?.length || state.conversation.messages.some(({ role }) => role === "assistant");
  if (state.checkpoint && (state.ending || state.stop)) await bringFilesHere(task, crew);
  for (;;) {
    if (!isClear && !state.ending && !state.stop) {
      const { seq } = state;
      const { running, failed } = await tasksAhead(task);
      isClear = running.length === 0;
      if (failed) await task.record({ type: "worker.finished", ending: { reason: "error", error: failed } });
      else if (!isClear && (await task.parkBehind(seq, running))) return;
    } else if (!state.ending) {
      onStart();
      const ending = await work(task, crew);
      if (ending === WAITING) {
        if (await park(task)) return;
        // A worker may have journaled its ending itself, in one commit with its last words.
      } else if (!state.ending) await task.record({ type: "worker.finished", ending });
    } else if (hasMail(state) && !isEndingEarly(state)) {
      await deliverMail(task);
    } else if (unsettledChildren(state).length > 0) {
      if (isEndingEarly(state)) await task.stopChildren(unsettledChildren(state), "Its parent ended.");
      if (await park(task)) return;
    } else if (state.spec.outputSchema !== undefined && !state.output && !isEndingEarly(state)) {
      await task.record(await judgeOutput(state, state.spec.outputSchema, crew));
    } else if (needsGrading(state)) {
      await grade(task, crew);
    } else if (state.report && canBeCorrected(state, state.report)) {
      const text = await crew.verifier.correctionFor(task, state.report);
      await task.record({ type: "message.sent", cause: "correction", text });
    } else {
      const { seq, ending } = state;
      if (await task.settle(seq, await outcomeOf(task, ending, crew))) return;
    }
  }
}

/** Work that was done on another machine is graded and wound up here. */
async function bringFilesHere(task: LeasedTask, { prepare, mask }: Crew): Promise<void> {
  try {
    await prepare(task);
  } catch (error) {
    throwIfPassing(task, error, mask);
    await task.record({ type: "worker.finished", ending: { reason: "error", error: mask(messageOf(error)) } });
  }
}

async function tasksAhead(task: LeasedTask): Promise<{ running: string[]; failed?: string }> {
  const running: string[] = [];
  for (const id of task.state.spec.after ?? []) {
    const { outcome } = await task.child(id);
    if (!outcome) running.push(id);
    else if (!hasPassed(outcome)) {
      return {
        running,
        failed: `It was to start after task ${id}, which did not pass. Mend that, then resume this one.`,
      };
    }
  }
  return { running };
}

async function work(task: LeasedTask, { prepare, worker, mask }: Crew): Promise<Ending | Waiting> {
  const { state } = task;
  if (state.recoveries >= MAX_RECOVERIES) {
    const error = `Its runner died ${state.recoveries} times with no progress between. Read \`depute logs ${task.id}\` for the step that brings it down.`;
    return { reason: "error", error };
  }
  try {
    if (!state.stop) await prepare(task);
    const ending = await task.watchingForSilence(() => untilGraceEnds(worker.run(task), task.signal));
    return ending === WAITING && state.stop ? state.stop : ending;
  } catch (error) {
    if (task.fault) throw task.fault;
    throwIfPassing(task, error, mask);
    // A stop that did not reach a host leaves work running there, which the user has to hear of.
    if (state.stop && hasCode(error, "host_failed")) return { ...state.stop, error: mask(messageOf(error)) };
    return state.stop ?? { reason: hasCode(error, "budget_spent") ? "budget" : "error", error: mask(messageOf(error)) };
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
  const awaited = [...delegations.values()].filter(({ background }) => ending || !background);
  const remaining = awaited.map(({ unsettled }) => unsettled.size);
  const waitingFor = remaining.filter((count) => count > 0);
  if (waitingFor.length > 0 && (ending || !remaining.includes(0))) return task.park(seq, Math.min(...waitingFor));
  // The children ended while the task was deciding to wait for them.
  await task.record();
  return false;
}

async function judgeOutput(state: TaskState, schema: Json, crew: Crew): Promise<TaskEvent> {
  const checked = await crew.checkOutput(schema, answerOf(state));
  if ("output" in checked) return { type: "output.accepted", output: checked.output };
  if (!state.repaired) return { type: "message.sent", cause: "repair", text: checked.repair };
  const error = `The answer does not match the schema, even after a repair: ${checked.errors}`;
  return { type: "worker.finished", ending: { reason: "invalid_output", error, truncated: false } };
}

const needsGrading = ({ spec, report, stop }: TaskState): boolean =>
  spec.brief.requirements.length > 0 && !report && stop?.reason !== "interrupted";

const canBeCorrected = ({ ending, stop, loops, spec }: TaskState, report: Report): boolean =>
  report.confidence === "FEEDBACK" &&
  !report.escalated &&
  ending?.reason === "completed" &&
  !stop &&
  loops < spec.maxLoops;

async function grade(task: LeasedTask, { verifier, mask }: Crew): Promise<void> {
  const { state, checkingSignal } = task;
  const verify = () =>
    verifier.verify(task, checkingSignal).catch((error) => {
      if (!checkingSignal.aborted) throwIfPassing(task, error, mask);
      return unverified(state, mask(messageOf(error)));
    });
  const report = await gradedWithRoom(task, verify);
  if (task.fault) throw task.fault;
  if (checkingSignal.aborted) return;
  const outOfCorrections = state.ending?.reason === "completed" && state.loops >= state.spec.maxLoops;
  const escalated = report.confidence === "FEEDBACK" && (report.escalated || outOfCorrections);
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
