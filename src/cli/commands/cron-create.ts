import { resolve } from "node:path";
import { createJob } from "../../library/cron/jobs.ts";
import { goalOf } from "../../library/specs/root.ts";
import { isBriefPath } from "../brief-path.ts";
import { defineCommand, usageError } from "../command.ts";
import { jobView, warnIfNoScheduler } from "../cron-view.ts";
import { textOf } from "../stdin.ts";
import { PLACE_OPTIONS, placeOf, TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

const { image: _image, schema: _schema, ...RUN_OPTIONS } = TASK_OPTIONS;

export const command = defineCommand({
  arguments: ["SCHEDULE", "[PROMPT|FILE|-]"],
  options: {
    prompt: { value: "TEXT", help: "What each run should do" },
    brief: { value: "FILE", help: "A brief, which is copied into the job" },
    tz: { alias: "timezone", value: "ZONE", help: "The job's time zone (default: `timezone`, else this machine's)" },
    name: { value: "NAME", help: "A name to use in place of the job's id" },
    deliver: { value: "WHERE", help: "local, a path under reports/, or a messaging target" },
    repeat: { value: "N", help: "End the job after this many runs" },
    ...RUN_OPTIONS,
    ...PLACE_OPTIONS,
    cwd: { ...PLACE_OPTIONS.cwd, alias: "workdir" },
  },
  examples: [
    'depute cron create "0 9 * * 1,4" --prompt "Audit the dependencies" --tz Europe/Warsaw --name audit',
    'depute cron create "every 30m" brief.md --deliver reports/health.md',
    'depute cron create "in 2h" "Check that the release went out"',
  ],
  async run([schedule, argument], options, { open, show }) {
    const { prompt, brief, tz, name, deliver, repeat } = options;
    const [source, ...others] = [argument, prompt, brief].filter((given) => given !== undefined);
    if (source === undefined || others.length > 0) {
      throw usageError("Say once what the job does: with a prompt or a brief after the schedule, or with --prompt.");
    }
    const file = brief !== undefined || (argument && isBriefPath(argument)) ? resolve(source) : undefined;
    const goal = file ? goalOf(undefined, file) : await textOf(source);
    const { door: _, ...task } = { ...taskOptionsOf(options), ...placeOf(options), cwd: resolve(options.cwd ?? ".") };

    const depute = await open();
    const { records, settings } = depute;
    // A bad brief or folder is refused now, and not at the first run.
    const { title, checks } = await depute.plan({ ...task, goal: depute.mask(goal) });
    const hide = file && checks.some(({ hidden }) => hidden) ? [file] : undefined;
    const naming = { name: name ?? title, goal: depute.mask(goal), context: task.context && depute.mask(task.context) };
    const request = { ...task, ...naming, schedule, timezone: tz, deliver, repeat, hide };
    const job = await createJob(records, request, { settings });
    await show(job, () => jobView(job, 3));
    await warnIfNoScheduler(records);
  },
});
