import { defineCommand } from "../command.ts";
import { note } from "../output.ts";
import { answerOf, noteEnding } from "../task-view.ts";

export const command = defineCommand({
  arguments: ["ID"],
  options: {},
  examples: ["depute stop 3f9a1c2e"],
  async run([id], _, context) {
    const task = await (await (await context.open()).task(id)).stop();
    if (task.exit_reason !== "interrupted") note("The task had already ended.");
    await context.show(task, () => answerOf(task));
    noteEnding(task, context);
  },
});
