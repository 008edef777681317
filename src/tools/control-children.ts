import { DeputeError } from "../core/errors.ts";
import type { TaskRow } from "../core/store.ts";
import { statusOf } from "../core/task.ts";
import type { TaskContext, TaskToolContext } from "../core/worker.ts";

/** The `list`, `steer` and `stop` actions of `delegate_task`. An agent reaches only its own descendants. */
export async function controlChildren(
  { task, callKey }: TaskToolContext,
  action: "list" | "steer" | "stop",
  subagentId: string | undefined,
  message: string | undefined,
): Promise<unknown> {
  const rows = await task.descendants();
  if (action === "list") {
    const subagents = await Promise.all(rows.map((row) => describe(task, row)));
    return { count: subagents.length, subagents };
  }

  const [child, ...others] = rows.filter(({ id }) => subagentId && id.startsWith(subagentId));
  if (!child || others.length > 0) {
    throw new DeputeError("invalid_input", "`subagent_id` must be the id of one of your children. `list` shows them.");
  }
  const ended = new DeputeError("conflict", `Child ${child.id} has already ended.`);
  if (action === "stop") {
    if (child.phase === "settled") throw ended;
    await task.stopChildren([child.id], "Stopped by its parent.");
    return { status: "interrupt_requested", subagent_id: child.id };
  }
  if (!message?.trim()) throw new DeputeError("invalid_input", "`steer` needs a `message`.");
  if (!(await task.steerChild(child.id, message, callKey))) throw ended;
  return { status: "queued", subagent_id: child.id };
}

async function describe(task: TaskContext, row: TaskRow) {
  const { outcome, liveTranscript } = await task.child(row.id);
  const unfinished = row.startedAt === null ? "pending" : "running";
  return {
    subagent_id: row.id,
    parent_id: row.parentId,
    goal: row.title,
    model: row.tally.costs[0]?.model ?? null,
    status: outcome ? statusOf(outcome.exit_reason) : unfinished,
    running_seconds: row.startedAt === null ? 0 : Math.round(((row.endedAt ?? Date.now()) - row.startedAt) / 1000),
    accepting_steer: !outcome,
    live_transcript: liveTranscript,
  };
}
