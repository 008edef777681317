import { type Group, row } from "../row.ts";

export const cron: Group = {
  title: "Schedules",
  rows: [
    row("cron create", "Schedule a prompt or a brief", () => import("../commands/cron-create.ts")),
    row("cron list", "List the jobs, and when each fires next", () => import("../commands/cron-list.ts")),
    row("cron status", "Say whether a scheduler is running", () => import("../commands/cron-status.ts")),
    row("cron runs", "Show what became of each slot", () => import("../commands/cron-runs.ts")),
    row("cron run", "Run a job now, and wait for it", () => import("../commands/cron-run.ts")),
    row("cron tick", "Run what is due and wait, for system cron", () => import("../commands/cron-tick.ts")),
    row("cron pause", "Hold a job back", () => import("../commands/cron-pause.ts")),
    row("cron resume", "Let a paused job fire again", () => import("../commands/cron-resume.ts")),
    row("cron remove", "Remove a job", () => import("../commands/cron-remove.ts")),
  ],
};
