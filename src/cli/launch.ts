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

/** Two tasks in one folder can overwrite each other's edits. */
async function warnOfNeighbours(handle: TaskHandle, { open }: Context): Promise<void> {
  const running = await (await open()).list({ status: "running" });
  const others = running.filter(({ task_id, orphaned, worktree }) => task_id !== handle.id && !orphaned && !worktree);
  if (others.length === 0) return;
  const { cwd, worktree } = await handle.status();
  const other = !worktree && others.find((task) => task.cwd === cwd);
  if (other) note(`Task ${shortId(other.task_id)} is working in this folder too. -w keeps their edits apart.`);
}

/** Starts a task, then sees it to its end or leaves it running. Resolves with the exit code. */
export async function launch(
  start: (how: Pick<SubmitOptions, "key" | "detach">) => Promise<TaskHandle>,
  { key, detach, quiet, after }: Values<typeof LAUNCH_OPTIONS & typeof QUIET> & { readonly after?: readonly string[] },
  context: Context,
): Promise<number> {
  const interrupted = trapSignals();
  const task = await start({ key, detach });
  if (!after) await warnOfNeighbours(task, context);
  if (!detach) return attend(task, { interrupted, ctrlC: "stop", quiet }, context);

  await context.show(await task.status(), () => task.id);
  if (!quiet) note(`To follow it: ${context.hint(`wait ${shortId(task.id)}`)}`);
  return 0;
}
