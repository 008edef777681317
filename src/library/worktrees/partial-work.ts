import { relative } from "node:path";
import { answerOf } from "../../core/answer.ts";
import { fold } from "../../core/fold.ts";
import type { Task } from "../../core/task.ts";
import { changedFiles } from "../../engine/changed-files.ts";
import type { Runtime } from "../runtime.ts";

/** A task that has not ended, with what it has said and changed so far. */
export async function withPartialWork({ store, workspaceFor }: Runtime, task: Task): Promise<Task> {
  const state = fold(await store.events(task.task_id, 0));
  const workspace = workspaceFor(task.session_id, state.spec.grants);
  // The folder may be gone, or on another machine.
  const written = () => [...state.files.written].map((path) => relative(workspace.cwd, path));
  const files_changed = await changedFiles(state, workspace).catch(written);
  return { ...task, result: answerOf(state), files_changed, truncated: true };
}
