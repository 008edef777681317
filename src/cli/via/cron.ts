import { createJob, schedulerStatus } from "../../library/cron/jobs.ts";
import { localTime } from "../../library/cron/zone.ts";
import { goalOf } from "../../library/specs/root.ts";
import { usageError } from "../command.ts";
import { note } from "../output.ts";
import type { Send } from "./options.ts";

/** To cron, a bare `30m` is one run in half an hour. After `--every` it is an interval. */
const scheduleOf = (every: string) =>
  every
    .trim()
    .replace(/^\d+$/, "$&s")
    .replace(/^(?:[\d.]+ ?[a-z]+ ?)+$|^(?:minute|hour|day|week)$/i, "every $&");

export const send: Send = async (request, { every, tz, name }, { open, show }) => {
  if (every === undefined)
    throw usageError('The cron transport needs a schedule. Add --every "0 9 * * 1" or --every 30m.');
  const depute = await open();
  // A bad brief or folder is refused now, and not at the first slot.
  const { checks } = await depute.plan(request);
  const { goal, file, cwd = ".", images, outputSchema, after, door, ...options } = request;
  const hide = file !== undefined && checks.some(({ hidden }) => hidden) ? [file] : undefined;
  const wanted = { ...options, hide, goal: goalOf(goal, file), cwd, schedule: scheduleOf(every), timezone: tz, name };
  const job = await createJob(depute.records, wanted, { settings: depute.settings });
  await show({ transport: "cron", ...job }, () => job.job_id);
  if (job.next_run_at)
    note(`It first fires at ${localTime(job.timezone, Date.parse(job.next_run_at))} in ${job.timezone}.`);
  const scheduler = await schedulerStatus(depute.records);
  if (!scheduler.running) note(scheduler.message);
  return 0;
};
