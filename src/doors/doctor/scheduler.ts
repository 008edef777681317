import type { Depute } from "../../library/api.ts";
import { schedulerStatus } from "../../library/cron/jobs.ts";
import { type Hint, type Observation, ok, problem, some, warning } from "./finding.ts";

export async function checkScheduler({ records }: Depute, hint: Hint): Promise<Observation[]> {
  const { running, last_tick_at, active_jobs, overdue, failing, message } = await schedulerStatus(records);
  const fix = running
    ? `Run: ${hint("gateway restart")}`
    : `Run ${hint("gateway start")}, or have system cron call ${hint("cron tick")} every minute.`;
  function health(): Observation {
    if (overdue.length > 0) return problem(`These jobs are late: ${some(overdue)}.`, fix);
    if (running) return ok(message);
    if (active_jobs === 0) return ok("No job is scheduled.");
    return last_tick_at ? ok(message) : problem("Jobs are scheduled, but no scheduler is running.", fix);
  }
  const failed = warning(`The last run failed for: ${some(failing)}.`, `See why with: ${hint("cron runs ID")}`);
  return failing.length > 0 ? [health(), failed] : [health()];
}
