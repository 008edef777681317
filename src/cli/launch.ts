import type { SubmitOptions, TaskHandle } from "../library/api.ts";
import { attend, type QUIET } from "./attend.ts";
import type { Context, Options, Values } from "./command.ts";
import { shortId } from "./format.ts";
import { note } from "./output.ts";
import { trapSignals } from "./signals.ts";

export const LAUNCH_OPTIONS = {
  key: { value: "KEY", help: "The same key gives the same task" },
  detach: { help: "Print the task's id and leave it running" },
} as const satisfies Options;

/** Starts a task, then sees it to its end or leaves it running. Resolves with the exit code. */
export async function launch(
  start: (how: Pick<SubmitOptions, "key" | "detach">) => Promise<TaskHandle>,
  { key, detach, quiet }: Values<typeof LAUNCH_OPTIONS & typeof QUIET>,
  context: Context,
): Promise<number> {
  const interrupted = trapSignals();
  const task = await start({ key, detach });
  if (!detach) return attend(task, { interrupted, ctrlC: "stop", quiet }, context);

  await context.show(await task.status(), () => task.id);
  if (!quiet) note(`To follow it: ${context.hint(`wait ${shortId(task.id)}`)}`);
  return 0;
}
