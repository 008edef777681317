import type { Brief } from "../../core/brief.ts";
import { DeputeError, hasCode, messageOf } from "../../core/errors.ts";
import type { StoredRecord } from "../../core/records.ts";
import { hasPassed, type Task } from "../../core/task.ts";
import type { Depute, TaskHandle } from "../../library/api.ts";
import { jobRecord, runRecord, type Step, writesOf } from "../../library/cron/slots.ts";
import { toolsetsOfRun } from "../../library/cron/toolsets.ts";
import { iso, JOB, type Job, RUN, type Run, type RunEntry } from "../../library/cron/types.ts";
import { deliver, plannedDelivery } from "./delivery.ts";
import { writeErrorReport } from "./reports.ts";

export interface CronContext {
  readonly depute: Depute;
  readonly now: () => number;
  /** Ends the waiting, and leaves each run for the next scheduler. */
  readonly signal?: AbortSignal;
}

/** Applies a step by compare-and-swap. A scheduler that loses a race plans again, and finds the slot gone. */
export async function claim({ depute }: CronContext, id: string, plan: (job: Job) => Step): Promise<readonly Run[]> {
  for (;;) {
    const stored = await depute.records.get<Job>(JOB, id);
    if (!stored) return [];
    const step = plan(stored.value);
    if (step.runs.length === 0 || (await depute.records.put(...writesOf(step, stored.version)))) return step.runs;
  }
}

export async function readRun(depute: Depute, id: string): Promise<StoredRecord<RunEntry>> {
  const stored = await depute.records.get<RunEntry>(RUN, id);
  if (stored) return stored;
  throw new DeputeError("store_failed", `The journal has lost cron run ${id}. Run \`depute doctor\`.`);
}

/** Takes a run from wherever it stands to its end. Any number of processes may do so at once. */
export async function finishRun(context: CronContext, id: string): Promise<Run> {
  const { depute, now } = context;
  const stored = await readRun(depute, id);
  const { run, job } = stored.value;
  if (job && run.status === "running") await settle(context, job, await work(context, stored, job));
  await deliver(depute, await readRun(depute, id), now());
  return (await readRun(depute, id)).value.run;
}

/** Resolves with the run as it ended. */
async function work({ depute, signal }: CronContext, stored: StoredRecord<RunEntry>, job: Job): Promise<Run> {
  let { run } = stored.value;
  let handle: TaskHandle;
  if (run.task_id) handle = await depute.task(run.task_id);
  else {
    try {
      handle = await submit(depute, job, run);
    } catch (error) {
      if (hasCode(error, "closed", "store_failed")) throw error;
      return { ...run, status: "failed", error: depute.mask(messageOf(error)) };
    }
    run = { ...run, task_id: handle.id };
    // If this loses, another scheduler has written the same id.
    await depute.records.put(runRecord(run, job, stored.version));
  }
  const task = await handle.result({ signal });
  const error = failureOf(task, await handle.brief());
  const ended = { ...run, error, confidence: task.report?.confidence ?? null };
  if (error) return { ...ended, status: "failed" };
  return { ...ended, status: "completed", delivery: plannedDelivery(job, task.result ?? "") };
}

function submit(depute: Depute, { prompt, workdir, options }: Job, { run_id }: Run): Promise<TaskHandle> {
  const toolsets = toolsetsOfRun(options.toolsets, depute.settings);
  return depute.submit({ ...options, goal: prompt, cwd: workdir, toolsets, door: "cron", key: `cron:${run_id}` });
}

/** It goes into a file that the job's next run may read, so it gives no hidden check away. */
function failureOf(task: Task, { requirements }: Brief): string | null {
  const { exit_reason, error, report, result } = task;
  if (exit_reason !== "completed") return error ?? `The task ended early: ${exit_reason}.`;
  if (report && !hasPassed(task)) {
    const unmet = report.claims.filter(({ verdict }) => verdict !== "PASS");
    const hidden = new Set(requirements.flatMap(({ id, hidden }) => (hidden ? id : [])));
    const lines = unmet.map(({ id, verdict, text, evidence }) =>
      hidden.has(id)
        ? `${verdict} A hidden check: see \`depute wait ${task.task_id}\``
        : `${verdict} ${text}: ${evidence}`,
    );
    return [`The result is not verified (${report.confidence}).`, ...lines].join("\n");
  }
  return result?.trim() ? null : "The model returned nothing.";
}

/** The report comes first, so that no crash leaves a failure without one. */
async function settle({ depute, now }: CronContext, job: Job, ended: Run): Promise<void> {
  for (;;) {
    const stored = await readRun(depute, ended.run_id);
    if (stored.value.run.status !== "running") return;
    // Another scheduler started the task that this one could not.
    if (stored.value.run.task_id && !ended.task_id) return;
    const error_report = ended.error && (await writeErrorReport(depute, job, ended, "run", ended.error));
    const run = { ...ended, error_report, ended_at: iso(now()) };
    const current = await depute.records.get<Job>(JOB, job.id);
    const released = current ? [jobRecord(after(current.value, run), current.version)] : [];
    if (await depute.records.put(runRecord(run, job, stored.version), ...released)) return;
  }
}

function after(job: Job, { error, window }: Run): Job {
  const outcome: Partial<Job> = error
    ? { last_status: "error", failure_streak: job.failure_streak + 1 }
    : { last_status: "ok", failure_streak: 0, last_success_window: window };
  return { ...job, ...outcome, last_error: error, active_run_id: null };
}
