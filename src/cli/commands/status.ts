import type { Task } from "../../core/task.ts";
import { oneLine } from "../../core/text.ts";
import { defineCommand } from "../command.ts";
import { columns, shortId, spend } from "../format.ts";
import { answerOf, canResume, stateOf, timeTaken, worktreeOf } from "../task-view.ts";

const MOST_NAMED = 10;

const some = (names: readonly string[]) =>
  names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");

function factsOf(task: Task, resume: string): string {
  const facts = {
    Task: task.task_id,
    Title: task.title,
    Status: stateOf(task),
    Error: task.error,
    Folder: task.cwd,
    Worktree: worktreeOf(task),
    Session: task.session_id,
    Parent: task.parent_task_id,
    Children: some(task.children.map(shortId)),
    Created: task.created_at,
    Time: timeTaken(task),
    Spent: spend(task.cost),
    Corrections: task.loops,
    Changed: some(task.files_changed),
    "To go on": canResume(task) && resume,
  };
  return columns(Object.entries(facts).flatMap(([name, value]) => (value ? [[name, oneLine(`${value}`, 1000)]] : [])));
}

export const command = defineCommand({
  arguments: ["ID"],
  options: {},
  examples: ["depute status 3f9a1c2e --json"],
  async run([id], _, { open, show, hint }) {
    const handle = await (await open()).task(id);
    const task = await handle.status();
    const resume = hint(`resume ${shortId(task.task_id)}`);
    await show(task, async () => `${factsOf(task, resume)}\n\n${await answerOf(task, handle)}`.trimEnd());
  },
});
