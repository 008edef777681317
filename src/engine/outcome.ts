import { relative } from "node:path";
import { answerOf } from "../core/answer.ts";
import { messageOf } from "../core/errors.ts";
import type { TaskState } from "../core/state.ts";
import type { Ending, Outcome } from "../core/task.ts";
import { filesOnHost, type TaskContext } from "../core/worker.ts";
import { changedFiles } from "./changed-files.ts";
import type { Crew } from "./crew.ts";
import { throwIfPassing } from "./full-disk.ts";

/** Winds a task up. A lasting fault in doing so is reported in the outcome, and never costs the answer. */
export async function outcomeOf(task: TaskContext, worked: Ending, crew: Crew): Promise<Outcome> {
  const { state, workspace } = task;
  const ending = state.stop && !isAllDone(state) ? state.stop : worked;
  const fromWorker = worked.reason === ending.reason ? worked.error : undefined;
  const errors = [...new Set([ending.error, fromWorker])].filter(Boolean);
  const cleaned = await crew.cleanUp(task).then(
    () => true,
    (cause) => {
      throwIfPassing(task, cause, crew.mask);
      errors.push(messageOf(cause));
    },
  );
  const files_changed = await changedFiles(state, workspace).catch((cause) => {
    throwIfPassing(task, cause, crew.mask);
    errors.push(`The list of changed files may be incomplete: ${messageOf(cause)}`);
    return [...state.files.written].map((path) => relative(workspace.cwd, path));
  });
  const { worktree } = state.spec;
  if (worktree && !state.spec.grants.sandbox) {
    errors.push(...(await (await import("../host/trees/strays.ts")).straysOf(worktree, state)));
  }
  return {
    exit_reason: cleaned || ending.reason !== "completed" ? ending.reason : "error",
    truncated: ending.truncated ?? ending.reason !== "completed",
    result: answerOf(state),
    output: state.output?.value ?? null,
    error: crew.mask(errors.join(" ")) || null,
    files_changed: filesOnHost(task.id, state) ?? files_changed,
    report: state.report ?? null,
  };
}

/** A stop that comes after the very last step has nothing left to stop. */
function isAllDone({ ending, report, spec, output, delegations, steers }: Readonly<TaskState>): boolean {
  const graded = report ? report.confidence !== "FEEDBACK" || report.escalated : spec.brief.requirements.length === 0;
  const parsed = spec.outputSchema === undefined || output !== undefined;
  return ending?.reason === "completed" && graded && parsed && delegations.size + steers.length === 0;
}
