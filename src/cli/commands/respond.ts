import { QUIET } from "../attend.ts";
import { defineCommand } from "../command.ts";
import { LAUNCH_OPTIONS, launch } from "../launch.ts";
import { textOf } from "../stdin.ts";
import { refuseToMove, TASK_OPTIONS, taskOptionsOf } from "../task-options.ts";

export const command = defineCommand({
  arguments: ["ID", "TEXT|-"],
  options: { ...TASK_OPTIONS, ...LAUNCH_OPTIONS, ...QUIET },
  examples: [`depute respond 3f9a1c2e "Now add a test for it" --accept '\`npm test\` passes'`],
  async run([id, text], options, context) {
    const request = taskOptionsOf(options);
    const earlier = await (await context.open()).task(id);
    refuseToMove(await earlier.status(), options);
    const message = await textOf(text);
    return launch((how) => earlier.respond(message, { ...request, ...how }), options, context);
  },
});
