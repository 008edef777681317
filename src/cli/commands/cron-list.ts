import { listJobs } from "../../library/cron/jobs.ts";
import { defineCommand } from "../command.ts";
import { jobView, warnIfNoScheduler } from "../cron-view.ts";
import { note } from "../output.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute cron list"],
  async run(_, { json }, { open, show, hint }) {
    const { records } = await open();
    const jobs = await listJobs(records);
    await show(jobs, () => jobs.map((job) => jobView(job)).join("\n\n"));
    if (jobs.some(({ enabled }) => enabled)) await warnIfNoScheduler(records);
    if (jobs.length === 0 && !json) note(`No jobs yet. Make one: ${hint('cron create "every 2h" "PROMPT"')}`);
  },
});
