import type { StoredRecord } from "../../core/records.ts";
import { nextSlot, windowOf } from "./schedule.ts";
import { iso, JOB, type Job, RUN, type Run, type RunEntry } from "./types.ts";

/** A job's next state and its new history, which are stored together or not at all. */
export interface Step {
  readonly job: Job;
  readonly runs: readonly Run[];
}

/** A day of minutes. A longer outage is recorded by its first and last slot alone. */
const MAX_COUNTED = 1440;

export function jobRecord(job: Job, version: number): StoredRecord<Job> {
  return { kind: JOB, key: job.id, value: job, dueAt: job.next_run_at ? Date.parse(job.next_run_at) : null, version };
}

export function runRecord(run: Run, job: Job, version: number, retryAt = 0): StoredRecord<RunEntry> {
  const isOpen = run.status === "running" || run.delivery?.status === "pending";
  return {
    kind: RUN,
    key: run.run_id,
    value: isOpen ? { run, job } : { run },
    dueAt: isOpen ? retryAt : null,
    version,
  };
}

export const writesOf = ({ job, runs }: Step, version: number) => [
  jobRecord(job, version),
  ...runs.map((run) => runRecord(run, job, 0)),
];

/** Runs the latest slot that is due. Those before it were missed, and share one entry. */
export function claimSlot(job: Job, now: number): Step {
  const due = dueSlots(job, now);
  let step: Step = { job, runs: [] };
  if (!due) return step;
  if (due.beforeLast !== undefined) {
    const stretch = { scheduled_until: iso(due.beforeLast), slots: due.count && due.count - 1 };
    step = record(step, due.first, { ...stretch, reason: "Missed: no scheduler was running." });
  }
  step = attempt(step, { at: due.last, now, trigger: "schedule", force: false });
  const { times, completed } = job.repeat;
  const repeat = { times, completed: completed + (step.runs.at(-1)?.status === "running" ? 1 : 0) };
  const next = repeat.completed === times ? null : nextSlot(job.schedule, due.last);
  return { ...step, job: dueNext({ ...step.job, repeat }, next) };
}

/** A run outside the schedule, which leaves the next slot where it is. */
export const claimNow = (job: Job, now: number, force: boolean): Step =>
  attempt({ job, runs: [] }, { at: now, now, trigger: "manual", force });

export function skipDueSlots(job: Job, now: number, reason: string): Step {
  const due = dueSlots(job, now);
  if (!due) return { job, runs: [] };
  const moved = dueNext(job, nextSlot(job.schedule, due.last));
  return record({ job: moved, runs: [] }, due.first, { scheduled_until: iso(due.last), slots: due.count, reason });
}

const dueNext = (job: Job, next: number | null): Job =>
  next === null
    ? { ...job, next_run_at: null, state: "completed", enabled: false }
    : { ...job, next_run_at: iso(next) };

function attempt(step: Step, asked: { at: number; now: number; trigger: Run["trigger"]; force: boolean }): Step {
  const { at, now, trigger, force } = asked;
  const { active_run_id, last_success_window, schedule } = step.job;
  if (active_run_id) return record(step, at, { trigger, reason: `Run ${active_run_id} is still going.` });
  // A late slot has nothing to add once a later window has had its success.
  if (!force && [at, now].some((time) => windowOf(schedule, time) === last_success_window)) {
    return record(step, at, { trigger, reason: `It has already succeeded in this window (${last_success_window}).` });
  }
  const { job, runs } = record(step, at, { trigger, status: "running", started_at: iso(now) });
  return { job: { ...job, active_run_id: lastRunId(job), last_run_at: iso(now) }, runs };
}

/** Padded, so that keys sort in the order of the history. */
const lastRunId = ({ id, run_count }: Job) => `${id}-${String(run_count).padStart(8, "0")}`;

function record(step: Step, at: number, fields: Partial<Run>): Step {
  const job = { ...step.job, run_count: step.job.run_count + 1 };
  const run: Run = {
    run_id: lastRunId(job),
    job_id: job.id,
    trigger: "schedule",
    status: "skipped",
    scheduled_at: iso(at),
    scheduled_until: iso(at),
    slots: fields.trigger === "manual" ? 0 : 1,
    window: windowOf(job.schedule, at),
    reason: null,
    task_id: null,
    confidence: null,
    error: null,
    error_report: null,
    delivery: null,
    started_at: null,
    ended_at: null,
    ...fields,
  };
  return { job, runs: [...step.runs, run] };
}

function dueSlots({ schedule, next_run_at }: Job, now: number) {
  const first = next_run_at ? Date.parse(next_run_at) : Infinity;
  if (first > now) return undefined;
  const slotsAfter = (start: number, limit = Infinity) => {
    const slots: number[] = [];
    for (
      let at = nextSlot(schedule, start);
      at !== null && at <= now && slots.length < limit;
      at = nextSlot(schedule, at)
    ) {
      slots.push(at);
    }
    return slots;
  };
  let slots = [first, ...slotsAfter(first, MAX_COUNTED)];
  const count = slots.length > MAX_COUNTED ? null : slots.length;
  if (count === null) {
    slots = [];
    for (let reach = 60_000; slots.length < 2; reach *= 2) slots = slotsAfter(now - reach);
  }
  return { first, count, last: slots.at(-1) ?? first, beforeLast: slots.at(-2) };
}
