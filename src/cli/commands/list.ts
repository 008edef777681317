import type { Task } from "../../core/task.ts";
import { oneLine } from "../../core/text.ts";
import { defineCommand } from "../command.ts";
import { columns, dollars, duration, shortId, tokens } from "../format.ts";
import { note } from "../output.ts";
import { stateOf } from "../task-view.ts";

const HEADINGS = ["ID", "STATUS", "GRADE", "AGE", "TOKENS", "COST", "TITLE"];

const rowOf = (task: Task) => [
  shortId(task.task_id),
  stateOf(task),
  task.report?.confidence ?? "-",
  duration(Date.now() - Date.parse(task.created_at)),
  tokens(task.cost),
  task.cost.perModelBreakdown.length > 0 ? dollars(task.cost.estimatedUsd) : "-",
  `${task.parent_task_id ? "└ " : ""}${oneLine(task.title, 60)}`,
];

export const command = defineCommand({
  arguments: [],
  options: {
    all: { short: "a", help: "Add children" },
    limit: { short: "n", value: "N", help: "The most tasks to show (default: 50; with --json, 200)" },
    before: { value: "ID", help: "Only tasks older than this one, for the next page" },
  },
  examples: ["depute list --all"],
  async run(_, { all, json, before, limit = json ? 200 : 50 }, { open, show, hint }) {
    const depute = await open();
    const found = await depute.list({ all, before: before && (await depute.task(before)).id, limit: limit + 1 });
    const tasks = found.slice(0, limit);
    await show(tasks, () => (tasks.length > 0 ? columns([HEADINGS, ...tasks.map(rowOf)]) : ""));
    if (found.length > limit) note(`These are the newest ${limit}. --limit or --before shows more.`);
    if (json) return;
    if (found.length === 0 && !before) note(`No tasks yet. Start one: ${hint('run "GOAL"')}`);
    if (tasks.some((task) => task.orphaned)) note(`To go on with the orphans: ${hint("resume")}`);
  },
});
