import { removeJob } from "../../library/cron/jobs.ts";
import { defineCommand } from "../command.ts";

export const command = defineCommand({
  arguments: ["JOB"],
  options: {},
  examples: ["depute cron remove audit"],
  async run([ref], _, { open, show, hint }) {
    const { records } = await open();
    const job = await removeJob(records, ref);
    await show(job, () => `Removed ${job.job_id}. Its history stays: ${hint(`cron runs ${job.job_id}`)}`);
  },
});
