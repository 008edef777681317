import { attend, QUIET } from "../attend.ts";
import { defineCommand } from "../command.ts";
import { shortId } from "../format.ts";
import { note } from "../output.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: ["ID"],
  options: QUIET,
  examples: ['depute wait "$(depute run brief.md --detach)"'],
  async run([id], { quiet }, context) {
    const task = await (await context.open()).task(id);
    const interrupted = trapSignals();
    if (!quiet) note(`Waiting for ${shortId(task.id)}. Ctrl-C only stops the waiting.`);
    return attend(task, { interrupted, ctrlC: "leave", quiet }, context);
  },
});
