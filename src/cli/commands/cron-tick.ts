import { tick } from "../../doors/cron/index.ts";
import { defineCommand } from "../command.ts";
import { exitCodeOfRuns, runsView } from "../cron-view.ts";

export const command = defineCommand({
  arguments: [],
  options: {},
  examples: ["depute cron tick"],
  async run(_, __, { open, show }) {
    const runs = await tick(await open());
    // With nothing due it prints nothing, since system cron mails any output.
    await show(runs, () => runsView(runs));
    return exitCodeOfRuns(runs);
  },
});
