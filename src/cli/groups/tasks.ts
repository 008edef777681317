import { type Group, row } from "../row.ts";

export const tasks: Group = {
  title: "Tasks",
  rows: [
    row("run", "Run a task, verify the result and correct it", () => import("../commands/run.ts")),
    row("chat", "Talk with an agent, or ask it one thing with -q", () => import("../commands/chat.ts")),
    row("route", "Say which transport fits a task, and why", () => import("../commands/route.ts")),
    row("list", "List tasks, newest first", () => import("../commands/list.ts")),
    row("status", "Show one task", () => import("../commands/status.ts")),
    row("logs", "Print a task's transcript", () => import("../commands/logs.ts")),
    row("wait", "Wait for a task, taking it over if its runner died", () => import("../commands/wait.ts")),
    row("steer", "Tell a running task something", () => import("../commands/steer.ts")),
    row("stop", "Stop a task and its children", () => import("../commands/stop.ts")),
    row("respond", "Follow up on a task that has ended", () => import("../commands/respond.ts")),
    row("resume", "Go on with an orphaned, stopped or timed-out task", () => import("../commands/resume.ts")),
    row("cost", "Show tokens and dollars spent", () => import("../commands/cost.ts")),
  ],
};
