import { listRuns } from "../../library/cron/jobs.ts";
import { defineCommand } from "../command.ts";
import { runsView } from "../cron-view.ts";
import { note } from "../output.ts";

export const command = defineCommand({
  arguments: ["[JOB]"],
  options: { limit: { short: "n", value: "N", help: "The most runs to show (default: 50; with --json, all)" } },
  examples: ["depute cron runs audit"],
  async run([ref], { json, limit = json ? Number.MAX_SAFE_INTEGER - 1 : 50 }, { open, show }) {
    const found = await listRuns((await open()).records, ref, { limit: limit + 1 });
    const runs = found.slice(0, limit);
    await show(runs, () => runsView(runs));
    if (found.length > limit) note(`These are the newest ${limit}. --limit shows more.`);
    if (found.length === 0 && !json) note("No runs yet.");
  },
});
