import { pauseJob } from "../../library/cron/jobs.ts";
import { defineCommand } from "../command.ts";
import { jobView } from "../cron-view.ts";

export const command = defineCommand({
  arguments: ["JOB"],
  options: {},
  examples: ["depute cron pause audit"],
  async run([ref], _, { open, show }) {
    const { records } = await open();
    const job = await pauseJob(records, ref);
    await show(job, () => jobView(job));
  },
});
