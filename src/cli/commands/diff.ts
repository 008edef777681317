import { plain } from "../../core/text.ts";
import { defineCommand } from "../command.ts";
import { note } from "../output.ts";

export const command = defineCommand({
  arguments: ["ID"],
  options: {},
  examples: ["depute diff 3f9a1c2e"],
  async run([id], _, { open, show }) {
    const task = await (await open()).task(id);
    const diff = await task.diff();
    await show({ task_id: task.id, diff }, () => {
      if (!diff) note("The task has changed nothing.");
      // A patch that goes to a file or a pipe keeps its carriage returns, or it would not apply.
      return (process.stdout.isTTY ? plain(diff) : diff).replace(/\n$/, "");
    });
  },
});
