import { attend, QUIET } from "../attend.ts";
import { defineCommand } from "../command.ts";
import { note } from "../output.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: ["[ID]"],
  options: QUIET,
  examples: ["depute resume 3f9a1c2e", "depute resume    # every orphan"],
  async run([id], { quiet }, context) {
    const depute = await context.open();
    const interrupted = trapSignals();
    const target = await (id === undefined ? depute.resume() : depute.resume(id));
    const nothing = Array.isArray(target) && target.length === 0;
    if (nothing) note(`No orphan to take over. A stopped task needs its id: ${context.hint("resume ID")}`);
    return attend(target, { interrupted, ctrlC: "stop", quiet: quiet || nothing }, context);
  },
});
