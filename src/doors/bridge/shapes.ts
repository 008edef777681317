import { totalCost } from "../../core/cost.ts";
import type { Task, TaskCost } from "../../core/task.ts";
import type { Depute, TaskHandle } from "../../library/api.ts";

const PROMPT_CHARACTERS = 200;

const seconds = (time: string | null) => (time === null ? null : Date.parse(time) / 1000);

/** Never ends on half a character. */
export const firstCharacters = (text: string, count: number): string =>
  [...text.slice(0, count * 2)].slice(0, count).join("");

export const statusName = ({ status }: Task) => (status === "interrupted" ? "cancelled" : status);

/** To the bridge's clients, a follow-up's parent is the task before it. */
export const parentOf = (task: Task) => task.follows_task_id ?? task.parent_task_id;

const summaryOf = (task: Task) => ({
  task_id: task.task_id,
  parent_task_id: parentOf(task),
  session_id: task.session_id,
  status: statusName(task),
  error: task.error,
  created_at: seconds(task.created_at),
  completed_at: seconds(task.ended_at),
});

export async function statusShape(handle: TaskHandle, task: Task) {
  const prompt = firstCharacters((await handle.brief()).text, PROMPT_CHARACTERS);
  return { ...summaryOf(task), prompt, started_at: seconds(task.started_at) };
}

export async function resultShape(depute: Depute, task: Task) {
  const { task_id, result, report, loops, files_changed } = task;
  if (task.ended_at === null) {
    return { task_id, status: statusName(task), message: "The task has not ended. Call hermes_wait to wait for it." };
  }
  const cost = (await costSnapshots(depute, task)).at(-1);
  return { ...summaryOf(task), result, cost, report, loops, files_changed };
}

/** One for each task of the session up to this one, oldest first. Each includes those before it. */
export async function costSnapshots(depute: Depute, last: Task): Promise<TaskCost[]> {
  const costs = [last.cost];
  for (let task = last; task.follows_task_id !== null; costs.push(task.cost)) {
    task = await (await depute.task(task.follows_task_id)).status();
  }
  const snapshots: TaskCost[] = [];
  for (const cost of costs.reverse()) {
    const earlier = snapshots.at(-1);
    snapshots.push(earlier ? added(earlier, cost) : cost);
  }
  return snapshots;
}

function added(earlier: TaskCost, cost: TaskCost): TaskCost {
  const total = totalCost([...earlier.perModelBreakdown, ...cost.perModelBreakdown]);
  return {
    ...cost,
    ...total,
    loopIndex: earlier.loopIndex + 1 + cost.loopIndex,
    expensiveToolsUsed: [...new Set([...earlier.expensiveToolsUsed, ...cost.expensiveToolsUsed])],
    costSource: total.estimatedUsd === null ? "none" : "estimated",
  };
}
