import { defineCommand } from "../command.ts";
import { shortId } from "../format.ts";
import { note } from "../output.ts";
import { textOf } from "../stdin.ts";

export const command = defineCommand({
  arguments: ["ID", "TEXT|-"],
  options: {},
  examples: ['depute steer 3f9a1c2e "Leave the public API as it is"'],
  async run([id, text], _, { open, show, hint }) {
    const handle = await (await open()).task(id);
    await handle.steer(await textOf(text));
    const task = await handle.status();
    await show(task, () => `Task ${shortId(handle.id)} gets this before its next step.`);
    if (task.orphaned) note(`No runner has this task. To go on: ${hint(`resume ${shortId(handle.id)}`)}`);
  },
});
