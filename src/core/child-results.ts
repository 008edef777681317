import { excerpt } from "./conversation.ts";
import { statusOf } from "./task.ts";
import type { TaskContext } from "./worker.ts";

/** All of a batch's summaries together stay under this, so that they reach the parent in one piece. */
const BATCH_CHARS = 80_000;
const FILES_LISTED = 50;

/** What a parent is told of its ended children, in the order that it asked for them. */
export function childResults(parent: Pick<TaskContext, "child">, ids: readonly string[]) {
  return Promise.all(
    ids.map(async (id, index) => {
      const { outcome, worktree } = await parent.child(id);
      const report = outcome?.report;
      const unmet = report?.claims.filter(({ kind, verdict }) => kind === "user_requirement" && verdict !== "PASS");
      return {
        task_index: index,
        task_id: id,
        status: outcome ? statusOf(outcome.exit_reason) : "running",
        exit_reason: outcome?.exit_reason ?? null,
        truncated: outcome?.truncated ?? false,
        summary: excerpt(outcome?.result ?? "", Math.floor(BATCH_CHARS / ids.length)),
        output: outcome?.output ?? null,
        error: outcome?.error ?? null,
        confidence: report?.confidence ?? null,
        unmet: unmet?.map(({ text, verdict, evidence }) => `${verdict} ${text}: ${excerpt(evidence, 300)}`) ?? [],
        files_changed: outcome?.files_changed.slice(0, FILES_LISTED) ?? [],
        worktree,
      };
    }),
  );
}
