import { defineCommand, usageError } from "../command.ts";
import { trapSignals } from "../signals.ts";

export const command = defineCommand({
  arguments: [],
  options: { "until-idle": { value: "ID", help: "Start with this task, and exit when none is left" } },
  examples: ["depute worker --until-idle 3f9a1c2e"],
  async run(_, { "until-idle": id }, { open }) {
    if (id === undefined) throw usageError("Name the first task: depute worker --until-idle ID");
    const depute = await open();
    const interruption = await Promise.race([trapSignals(), depute.workUntilIdle(id)]);
    return interruption ? interruption.exitCode : 0;
  },
});
