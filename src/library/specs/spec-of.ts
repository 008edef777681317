import { DeputeError } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { TaskHandle } from "../api.ts";

/** What a task was submitted with, for a door that has only its handle. */
export async function specOf(task: TaskHandle): Promise<TaskSpec> {
  for await (const event of task.events({ follow: false })) if (event.type === "task.submitted") return event.spec;
  throw new DeputeError("unknown_task", `The journal has no start for task ${task.id}. Submit the work again.`);
}
