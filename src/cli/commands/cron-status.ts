import { schedulerStatus } from "../../library/cron/jobs.ts";
import { hostZone } from "../../library/cron/zone.ts";
import { defineCommand } from "../command.ts";
import { timeView } from "../cron-view.ts";
import { count } from "../format.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute cron status"],
  async run(_, __, { open, show }) {
    const status = await schedulerStatus((await open()).records);
    const { message, jobs, active_jobs, next_run_at, overdue, failing } = status;
    const lines = [
      message,
      `${count(jobs, "job")}, ${active_jobs} active.`,
      next_run_at && `Next: ${timeView(hostZone(), Date.parse(next_run_at))}`,
      overdue.length > 0 && `Overdue: ${overdue.join(", ")}`,
      failing.length > 0 && `Failing: ${failing.join(", ")}`,
    ];
    await show(status, () => lines.filter(Boolean).join("\n"));
  },
});
