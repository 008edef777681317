import { relative } from "node:path";
import { answerOf } from "../core/answer.ts";
import { fold } from "../core/fold.ts";
import type { Task } from "../core/task.ts";
import { changedFiles } from "../engine/changed-files.ts";
import { openWorkspace } from "../host/workspace.ts";
import type { Depute, TreeEvent } from "../library/api.ts";

/** A task that has not ended, with what it has said and changed so far. */
export async function withPartialWork(depute: Depute, task: Task): Promise<Task> {
  if (task.exit_reason) return task;
  const events: TreeEvent[] = [];
  for await (const event of (await depute.task(task.task_id)).events({ follow: false })) events.push(event);
  const state = fold(events);
  const { home, rootHome, env } = depute.settings;
  const { grants } = state.spec;
  const workspace = openWorkspace({ home, homes: [rootHome], sessionId: task.session_id, grants, env });
  const written = () => [...state.files.written].map((path) => relative(workspace.cwd, path));
  const files_changed = await changedFiles(state, workspace).catch(written);
  return { ...task, result: answerOf(state), files_changed, truncated: true };
}
