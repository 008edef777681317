import type { Settings } from "../../config/index.ts";
import { DeputeError, invalidInput } from "../../core/errors.ts";
import type { Records, StoredRecord } from "../../core/records.ts";
import type { TaskSpec } from "../../core/task.ts";
import { oneLine } from "../../core/text.ts";
import type { TaskToolContext } from "../../core/worker.ts";
import type { CronRequest } from "../../tools/cronjob.ts";
import { CRON_CALL } from "../record-kinds.ts";
import { confine } from "./confine.ts";
import { destinationOf } from "./destination.ts";
import { createJob, findJob, listJobs, pauseJob, removeJob, resumeJob, schedulerStatus } from "./jobs.ts";
import { nextSlot, parseSchedule } from "./schedule.ts";
import { claimNow, type Step, writesOf } from "./slots.ts";
import { iso, JOB, type Job } from "./types.ts";

const HERMES_ONLY = ["script", "no_agent", "context_from"];

/** Some models fill every field, and mean nothing by an empty one. */
const isGiven = (value: unknown) => (Array.isArray(value) ? value.length > 0 : Boolean(value));

/** Carries out a call of the `cronjob` tool. */
export async function actOnJobs(settings: Settings, call: CronRequest, { task, callKey }: TaskToolContext) {
  const { records } = task;
  const request = Object.fromEntries(Object.entries(call).filter(([, value]) => isGiven(value))) as CronRequest;
  const unsupported = HERMES_ONLY.find((name) => name in request);
  if (unsupported) throw invalidInput(`Jobs have no \`${unsupported}\`. Say in the prompt what to run or read.`);
  const scheduler = async () => (await schedulerStatus(records)).message;
  if (request.action === "list") {
    return { success: true, jobs: (await listJobs(records)).map(viewOf), scheduler: await scheduler() };
  }
  const receipt = await records.get<Step>(CRON_CALL, callKey);
  const { job, runs } = receipt?.value ?? (await act(request, records, callKey, task.state.spec, settings));
  if (request.action === "remove") return { success: true, removed: job.id };
  const [run] = runs;
  return {
    success: true,
    ...viewOf(job),
    ...(run && { run: run.reason ? `Skipped. ${run.reason}` : "Queued for the scheduler's next pass." }),
    scheduler: await scheduler(),
  };
}

async function act(
  request: CronRequest,
  records: Records,
  callKey: string,
  creator: TaskSpec,
  settings: Settings,
): Promise<Step> {
  const { action, job_id, schedule, prompt } = request;
  // It goes in the same commit as the change, so after a crash the call finds both or neither.
  const receiptOf = (value: Step) => ({ kind: CRON_CALL, key: callKey, value, dueAt: null, version: 0 });
  if (action === "create") {
    if (!schedule || !prompt) throw invalidInput("To create a job, give its schedule and its prompt.");
    const receipted: Records = Object.assign(Object.create(records), {
      put: (record: StoredRecord<Job>) => records.put(record, receiptOf({ job: record.value, runs: [] })),
    });
    const wanted = { cwd: ".", ...fieldsOf(request), schedule, goal: prompt, creator };
    return { job: await createJob(receipted, wanted, { settings }), runs: [] };
  }
  if (!job_id) throw invalidInput(`To ${action} a job, give its job_id. The list action shows them.`);
  if (action === "pause" || action === "resume" || action === "remove") {
    return { job: await { pause: pauseJob, resume: resumeJob, remove: removeJob }[action](records, job_id), runs: [] };
  }
  const stored = await records.get<Job>(JOB, (await findJob(records, job_id)).id);
  if (stored) {
    const step =
      action === "run"
        ? claimNow(stored.value, Date.now(), false)
        : { job: retimed(reworded(stored.value, request, creator, settings), request), runs: [] };
    if (await records.put(...writesOf(step, stored.version), receiptOf(step))) return step;
  }
  throw new DeputeError("conflict", "The job changed meanwhile. Call again.");
}

function fieldsOf({ timezone, name, repeat, deliver, skills, enabled_toolsets, workdir }: CronRequest) {
  return {
    ...{ timezone, name, repeat },
    ...(deliver && { deliver }),
    ...(skills && { skills }),
    ...(enabled_toolsets && { toolsets: enabled_toolsets }),
    ...(workdir && { cwd: workdir }),
  };
}

/** Whoever says what a job does is its creator from then on, and the job gets no more than that agent has. */
function reworded(job: Job, request: CronRequest, creator: TaskSpec, settings: Settings): Job {
  if (!["prompt", "deliver", "skills", "enabled_toolsets", "workdir"].some((name) => name in request)) return job;
  if (!job.options.untrusted)
    throw invalidInput("The user wrote this job. You may change only its name and its timing.");
  const before = { ...job.options, schedule: job.schedule.display, deliver: job.deliver, cwd: job.workdir };
  const allowed = confine({ ...before, ...fieldsOf(request), goal: request.prompt ?? job.prompt }, creator);
  const { schedule, timezone, name, repeat, goal, deliver = job.deliver, cwd, ...options } = allowed;
  destinationOf(deliver, settings);
  return { ...job, prompt: goal, deliver, workdir: cwd, options };
}

function retimed(job: Job, { name, repeat, schedule: text, timezone }: CronRequest): Job {
  const { completed } = job.repeat;
  if (repeat && repeat <= completed) throw invalidInput(`It has run ${completed} times, so \`repeat\` must be more.`);
  const times = repeat ?? job.repeat.times;
  const edited = { ...job, name: name ? oneLine(name) : job.name, repeat: { times, completed } };
  if (!text) {
    if (timezone || (repeat && job.state === "completed"))
      throw invalidInput("For that change, give the schedule too.");
    return edited;
  }
  if (times === completed) throw invalidInput(`It has had its ${times} runs. Raise \`repeat\` too.`);
  const now = Date.now();
  const schedule = parseSchedule(text, { timezone: timezone ?? job.timezone, now });
  const next = iso(nextSlot(schedule, now) ?? now);
  const moved = { ...edited, schedule, timezone: schedule.timezone };
  if (job.state === "paused") return { ...moved, paused_before: next };
  return { ...moved, state: "scheduled", enabled: true, next_run_at: next };
}

function viewOf({ job_id, name, prompt, schedule, timezone, state, next_run_at, last_status, deliver }: Job) {
  const timing = { schedule: schedule.display, timezone, state, next_run_at };
  return { job_id, name, prompt_preview: oneLine(prompt), ...timing, last_status, deliver };
}
