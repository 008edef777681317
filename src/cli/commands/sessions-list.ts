import { oneLine } from "../../core/text.ts";
import type { SessionSummary } from "../../core/transcript.ts";
import { defineCommand } from "../command.ts";
import { columns, duration, shortId } from "../format.ts";
import { note } from "../output.ts";

const HEADINGS = ["SESSION", "TASKS", "AGE", "MODEL", "TITLE"];

const rowOf = (session: SessionSummary) => [
  shortId(session.id),
  `${session.task_ids.length}`,
  duration(Date.now() - session.started_at * 1000),
  oneLine(session.model ?? "-", 40),
  oneLine(session.title, 60),
];

export const command = defineCommand({
  arguments: [],
  options: { limit: { short: "n", value: "N", help: "The most sessions to show (default: 50; with --json, 200)" } },
  examples: ["depute sessions list --limit 10"],
  async run(_, { json, limit = json ? 200 : 50 }, { open, show, hint }) {
    const found = await (await open()).sessions({ limit: limit + 1 });
    const sessions = found.slice(0, limit);
    await show(sessions, () => (sessions.length > 0 ? columns([HEADINGS, ...sessions.map(rowOf)]) : ""));
    if (found.length > limit) note(`These are the latest ${limit}. --limit shows more.`);
    if (found.length === 0 && !json) note(`No sessions yet. Start one: ${hint('run "GOAL"')}`);
  },
});
