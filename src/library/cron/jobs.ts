import { resolve } from "node:path";
import type { Settings } from "../../config/index.ts";
import { DeputeError, invalidInput } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { Records } from "../../core/records.ts";
import { createMask } from "../../core/secrets.ts";
import type { TaskSpec } from "../../core/task.ts";
import { oneLine } from "../../core/text.ts";
import { confine } from "./confine.ts";
import { destinationOf } from "./destination.ts";
import { nextSlot, parseSchedule } from "./schedule.ts";
import { jobRecord, type Step, skipDueSlots, writesOf } from "./slots.ts";
import { requireJobToolsets } from "./toolsets.ts";
import { iso, JOB, type Job, RUN, type Run, type RunEntry, type TaskOptions } from "./types.ts";

export { schedulerStatus } from "./status.ts";
export type { Job, Run } from "./types.ts";

export interface JobRequest extends TaskOptions {
  readonly schedule: string;
  /** Default: the configured zone if `settings` is given, else this machine's. */
  readonly timezone?: string;
  readonly name?: string;
  /** A sentence, or a whole brief. */
  readonly goal: string;
  /** `local`, a path under reports/, or a messaging target. */
  readonly deliver?: string;
  readonly cwd: string;
  /** Ends the job after this many scheduled runs. */
  readonly repeat?: number;
  /** The agent that asks for the job, which then gets no more than that agent has. */
  readonly creator?: TaskSpec;
}

interface Clock {
  readonly now?: number;
}

/** With `settings`, a messaging target that is not configured is refused now and not at the first delivery. */
export async function createJob(
  records: Records,
  request: JobRequest,
  { now = Date.now(), settings }: Clock & { readonly settings?: Settings } = {},
): Promise<Job> {
  const allowed = request.creator ? confine(request, request.creator) : request;
  const { schedule: text, timezone: zone, name, goal, deliver = "local", cwd, repeat, creator, ...options } = allowed;
  if (!goal.trim()) throw invalidInput("A job needs something to do. Give a prompt or a brief.");
  if (repeat !== undefined && !(Number.isInteger(repeat) && repeat > 0)) {
    throw invalidInput("`repeat` is a whole number of runs, 1 or more. Leave it out for a job that never ends.");
  }
  if (options.toolsets) requireJobToolsets(options.toolsets, settings);
  destinationOf(deliver, settings);
  const timezone = zone ?? settings?.config.timezone;
  const schedule = parseSchedule(text, { timezone, now });
  const first = nextSlot(schedule, now);
  if (first === null) throw invalidInput(`${JSON.stringify(text)} never fires. Give a time that is still to come.`);

  const mask = createMask(settings?.secrets ?? []);
  const prompt = mask(goal);
  const id = newId().slice(0, 12);
  const job: Job = {
    job_id: id,
    id,
    name: oneLine(mask(name?.trim() || goal), name ? 100 : 50),
    prompt,
    schedule,
    timezone: schedule.timezone,
    repeat: { times: repeat ?? null, completed: 0 },
    enabled: true,
    state: "scheduled",
    next_run_at: iso(first),
    last_run_at: null,
    last_status: null,
    last_error: null,
    last_success_window: null,
    failure_streak: 0,
    deliver,
    workdir: resolve(cwd),
    options: options.context ? { ...options, context: mask(options.context) } : options,
    active_run_id: null,
    run_count: 0,
    created_at: iso(now),
  };
  if (await records.put(jobRecord(job, 0))) return job;
  throw new DeputeError("conflict", `There is already a job ${id}. Try again.`);
}

/** Oldest first. */
export async function listJobs(records: Records): Promise<Job[]> {
  const jobs = (await records.list<Job>(JOB)).map(({ value }) => value);
  return jobs.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
}

/** By id, name, or unique start of an id. */
export async function findJob(records: Records, ref: string): Promise<Job> {
  const exact = await records.get<Job>(JOB, ref);
  if (exact) return exact.value;
  const wanted = ref.trim().toLowerCase();
  const jobs = wanted ? await listJobs(records) : [];
  const named = jobs.filter(({ name }) => name.toLowerCase() === wanted);
  const found = named.length > 0 ? named : jobs.filter(({ id }) => id.startsWith(wanted));
  if (found[0] && found.length === 1) return found[0];
  const ids = found.slice(0, 5).map(({ id }) => id);
  const problem = found[0] ? `fits several jobs (${ids.join(", ")})` : "is not the id or name of a job";
  throw invalidInput(`${JSON.stringify(ref)} ${problem}. \`depute cron list\` shows them.`);
}

/** A run that has started goes on. */
export function pauseJob(records: Records, ref: string): Promise<Job> {
  return change(records, ref, (job) => ({
    job: job.next_run_at
      ? { ...job, state: "paused", enabled: false, next_run_at: null, paused_before: job.next_run_at }
      : job,
    runs: [],
  }));
}

/** The slots that passed meanwhile are recorded as skipped. A one-off job whose time has passed runs now. */
export function resumeJob(records: Records, ref: string, { now = Date.now() }: Clock = {}): Promise<Job> {
  return change(records, ref, (job) => {
    if (job.state === "completed")
      throw invalidInput(`Job ${job.id} has no slot left. Use \`depute cron run ${job.id}\`.`);
    if (job.state === "scheduled") return { job, runs: [] };
    const next_run_at = job.paused_before ?? null;
    const resumed: Job = { ...job, state: "scheduled", enabled: true, next_run_at, paused_before: undefined };
    if (nextSlot(job.schedule, now) === null) return { job: resumed, runs: [] };
    return skipDueSlots(resumed, now, "The job was paused.");
  });
}

/** Its history stays, and a run that has started goes on. */
export async function removeJob(records: Records, ref: string): Promise<Job> {
  const job = await findJob(records, ref);
  await records.remove(JOB, job.id);
  return job;
}

/** Newest first: of one job, or of all. A removed job is known by its whole id. */
export async function listRuns(records: Records, ref?: string, { limit = 50 } = {}): Promise<Run[]> {
  const read = async (prefix: string, limit?: number) =>
    (await records.list<RunEntry>(RUN, { prefix, limit, descending: true })).map(({ value }) => value.run);
  if (ref === undefined) {
    return (await read("")).sort((a, b) => Date.parse(b.scheduled_at) - Date.parse(a.scheduled_at)).slice(0, limit);
  }
  const runs = await read(`${ref}-`, limit);
  return runs.length > 0 ? runs : read(`${(await findJob(records, ref)).id}-`, limit);
}

async function change(records: Records, ref: string, edit: (job: Job) => Step): Promise<Job> {
  for (;;) {
    const stored = await records.get<Job>(JOB, (await findJob(records, ref)).id);
    if (!stored) continue;
    const step = edit(stored.value);
    if (await records.put(...writesOf(step, stored.version))) return step.job;
  }
}
