import type { Command } from "./command.ts";

export interface Row {
  /** One word, or two for a subcommand: `cron list`. */
  readonly name: string;
  readonly summary: string;
  readonly load: () => Promise<{ command: Command }>;
}

const row = (name: string, summary: string, load: Row["load"]): Row => ({ name, summary, load });

/** Every command, in the order of `--help`. To add one, add a row here and a file in commands/. */
export const COMMANDS: readonly Row[] = [
  row("run", "Run a task, verify the result and correct it", () => import("./commands/run.ts")),
  row("list", "List tasks, newest first", () => import("./commands/list.ts")),
  row("status", "Show one task", () => import("./commands/status.ts")),
  row("wait", "Wait for a task, taking it over if its runner died", () => import("./commands/wait.ts")),
  row("resume", "Go on with an orphaned, stopped or timed-out task", () => import("./commands/resume.ts")),
  row("logs", "Print a task's transcript", () => import("./commands/logs.ts")),
  row("cost", "Show tokens and dollars spent", () => import("./commands/cost.ts")),
  row("init", "Write a config.yaml", () => import("./commands/init.ts")),
  row("worker", "Run detached tasks (started by run --detach)", () => import("./commands/worker.ts")),
];
