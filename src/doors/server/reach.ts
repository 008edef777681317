import { resolveToolsets } from "../../config/toolsets.ts";
import { invalidInput } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { TaskHandle } from "../../library/api.ts";
import { specOf } from "../../library/specs/spec-of.ts";
import type { Door } from "./door.ts";
import { requireOwn } from "./owner.ts";

const TOOLSET_OF: Partial<Record<string, string>> = { terminal: "terminal", execute_code: "code_execution" };

/** A right of this task that one started with a key would lack. */
function excessOf({ depute, sandbox }: Door, spec: TaskSpec): string | undefined {
  const { config } = depute.settings;
  const { grants, worker, caller, tools } = spec;
  const allowed = resolveToolsets(config.toolsets);
  if (!grants.sandbox && (sandbox ?? config.terminal.sandbox)) return "runs outside the sandbox";
  if (grants.network && !config.terminal.network) return "may use the network";
  const command = tools.find((name) => TOOLSET_OF[name] && !allowed.includes(TOOLSET_OF[name]));
  if (command) return `has the ${command} tool`;
  if (worker !== undefined && (caller === undefined || !allowed.includes("terminal"))) return "has an outside worker";
  return undefined;
}

/** A task keeps the rights that it started with, which the host's user or an earlier configuration may have made wider. */
export function requireInReach(door: Door, spec: TaskSpec): void {
  const excess = excessOf(door, spec);
  if (!excess) return;
  const next = "Start a new task, or use the depute command on its host.";
  throw invalidInput(`This task ${excess}, so the server's key cannot direct it. ${next}`);
}

/** The task, if this key may give it orders. */
export async function taskInReach(door: Door, id: string, key: string): Promise<TaskHandle> {
  await requireOwn(door.depute, key, id);
  const task = await door.depute.task(id);
  requireInReach(door, await specOf(task));
  return task;
}
