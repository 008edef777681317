import { excerpt } from "./conversation.ts";
import { statusOf } from "./task.ts";
import type { TaskContext } from "./worker.ts";

/** Summaries are cut to keep a batch's JSON under this, so that it reaches the parent in one piece. */
const BATCH_CHARS = 80_000;
const SHORTEST_SUMMARY = 100;
const FILES_LISTED = 50;

/** What a parent is told of its ended children, in the order that it asked for them. */
export async function childResults(parent: Pick<TaskContext, "child">, ids: readonly string[]) {
  const results = await Promise.all(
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
        summary: outcome?.result ?? "",
        output: outcome?.output ?? null,
        error: outcome?.error ?? null,
        confidence: report?.confidence ?? null,
        unmet: unmet?.map(({ text, verdict, evidence }) => `${verdict} ${text}: ${excerpt(evidence, 300)}`) ?? [],
        files_changed: outcome?.files_changed.slice(0, FILES_LISTED) ?? [],
        worktree,
      };
    }),
  );

  // Shortest first, so that the long summaries share what the short ones leave.
  let room = BATCH_CHARS - JSON.stringify(results.map((result) => ({ ...result, summary: "" }))).length;
  for (const [index, result] of results.toSorted((a, b) => a.summary.length - b.summary.length).entries()) {
    const { summary } = result;
    const share = room / (results.length - index);
    const fits = Math.floor((share * (summary.length + 2)) / JSON.stringify(summary).length);
    result.summary = excerpt(summary, Math.max(SHORTEST_SUMMARY, fits));
    room -= JSON.stringify(result.summary).length;
  }
  return results;
}
