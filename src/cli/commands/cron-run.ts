import { runNow } from "../../doors/cron/index.ts";
import { defineCommand } from "../command.ts";
import { exitCodeOfRuns, runsView } from "../cron-view.ts";
import { note } from "../output.ts";

export const command = defineCommand({
  arguments: ["JOB"],
  options: { force: { help: "Run it even if it has succeeded in this window" } },
  examples: ["depute cron run audit"],
  async run([ref], { force }, { open, show, hint }) {
    const run = await runNow(await open(), ref, { force });
    await show(run, () => runsView([run]));
    if (run.status === "skipped" && !force) {
      note(`To run it again after a success: ${hint(`cron run ${run.job_id} --force`)}`);
    }
    return exitCodeOfRuns([run]);
  },
});
