import { resumeJob } from "../../library/cron/jobs.ts";
import { defineCommand } from "../command.ts";
import { jobView, warnIfNoScheduler } from "../cron-view.ts";

export const command = defineCommand({
  arguments: ["JOB"],
  options: {},
  examples: ["depute cron resume audit"],
  async run([ref], _, { open, show }) {
    const { records } = await open();
    const job = await resumeJob(records, ref);
    await show(job, () => jobView(job));
    await warnIfNoScheduler(records);
  },
});
