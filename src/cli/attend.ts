import type { Task } from "../core/task.ts";
import { plain } from "../core/text.ts";
import type { TaskHandle } from "../library/api.ts";
import type { Context, Options } from "./command.ts";
import { EXIT, exitCodeOfTask } from "./exit-codes.ts";
import { shortId } from "./format.ts";
import { note } from "./output.ts";
import { showProgress } from "./progress/show.ts";
import type { Interruption } from "./signals.ts";
import { answerOf, noteEnding } from "./task-view.ts";

export const QUIET = { quiet: { short: "Q", help: "Show no progress" } } as const satisfies Options;

interface Attendance {
  /** From `trapSignals`, called before the task was started so that no signal falls in between. */
  readonly interrupted: Promise<Interruption>;
  /** Whether Ctrl-C stops the tasks, or only the watching. */
  readonly ctrlC: "stop" | "leave";
  readonly quiet?: boolean;
}

/** Long enough for a free worker to have taken the task. */
const QUEUED_NOTICE_MS = 3000;

/** Shows progress until the tasks end or a signal comes, prints their results, and resolves with the exit code. */
export async function attend(
  target: TaskHandle | TaskHandle[],
  { interrupted, ctrlC, quiet }: Attendance,
  context: Context,
): Promise<number> {
  const handles = [target].flat();
  const each = (act: (handle: TaskHandle) => Promise<Task>) => Promise.all(handles.map(act));
  const progress = await showProgress(handles, quiet);
  let tasks: Task[];
  let interruption: Interruption | undefined;
  // Only a hint: the wait itself reports a store that fails.
  const explain = () => import("./queued.ts").then(({ noteQueued }) => noteQueued(handles, context)).catch(() => {});
  const patience = setTimeout(explain, QUEUED_NOTICE_MS).unref();

  try {
    const first = await Promise.race([each((handle) => handle.result()), interrupted]);
    if (Array.isArray(first)) {
      tasks = first;
    } else if (first.signal === "SIGINT" && ctrlC === "stop") {
      note("Stopping. Press Ctrl-C again to leave at once.");
      [interruption, tasks] = [first, await each((handle) => handle.stop())];
    } else {
      [interruption, tasks] = [first, await each((handle) => handle.status({ partial: true }))];
    }
    if (tasks.every((task) => task.exit_reason)) await progress.caughtUp;
  } finally {
    clearTimeout(patience);
    progress.end();
  }

  const [only] = tasks;
  if (only && !only.exit_reason && !only.orphaned && !interruption) {
    // Only a watcher's wait ends before its task does.
    await context.show(only, () => only.task_id);
    note(`The task goes on in the background. To follow it: ${context.hint(`wait ${shortId(only.task_id)}`)}`);
    return EXIT.ok;
  }

  const answers = async () =>
    (await Promise.all(tasks.map((task, index) => answerOf(task, handles[index])))).filter(Boolean).join("\n\n");
  await context.show(Array.isArray(target) ? tasks : tasks[0], answers);
  for (const task of tasks) {
    const id = shortId(task.task_id);
    if (!task.exit_reason && task.files_changed.length > 0)
      note(plain(`Changed so far: ${task.files_changed.join(", ")}`));
    if (task.exit_reason) noteEnding(task, context);
    else note(`Task ${id} has not ended. To go on: ${context.hint(`${ctrlC === "stop" ? "resume" : "wait"} ${id}`)}`);
  }
  const codes = tasks.map(exitCodeOfTask).filter((code) => code !== EXIT.ok);
  // Of several, the lowest wins: a failure matters more than a doubt or a stop.
  return interruption?.exitCode ?? codes.sort((a, b) => a - b)[0] ?? EXIT.ok;
}
