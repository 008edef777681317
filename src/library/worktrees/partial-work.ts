import { relative } from "node:path";
import { answerOf } from "../../core/answer.ts";
import type { TaskRow } from "../../core/store.ts";
import type { Task } from "../../core/task.ts";
import { changedFiles } from "../../engine/changed-files.ts";
import { sessionUpTo, stateAfter } from "../history.ts";
import { grantsHere } from "../remote/grants.ts";
import type { Runtime } from "../runtime.ts";

/** A task that has not ended, with what it has said and changed so far. */
export async function withPartialWork(runtime: Runtime, row: TaskRow, task: Task): Promise<Task> {
  const { store, workspaceFor } = runtime;
  const { sessionId } = row;
  const state = await stateAfter(store, await sessionUpTo(store, row));
  const { spec } = state;
  const grants = spec.remote ? grantsHere(runtime, sessionId, spec, spec.remote) : spec.grants;
  // On every machine, the name of a remote task's tree ends in its session's id.
  const inFolder = (path: string) =>
    spec.remote ? path.replace(new RegExp(`^.*?${sessionId}/`), "") : relative(grants.cwd, path);
  // The folder may be gone, or on another machine.
  const written = () => [...state.files.written].map(inFolder);
  const files_changed = await changedFiles(state, workspaceFor(sessionId, grants)).catch(written);
  return { ...task, result: answerOf(state), files_changed, truncated: true };
}
