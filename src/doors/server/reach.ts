import { resolveToolsets } from "../../config/toolsets.ts";
import { DeputeError } from "../../core/errors.ts";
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

/** A task keeps the rights that it started with, so it takes orders here only if they are no wider than a caller's. */
export async function taskInReach(door: Door, id: string, key: string): Promise<TaskHandle> {
  await requireOwn(door.depute, key, id);
  const task = await door.depute.task(id);
  const excess = excessOf(door, await specOf(task));
  if (!excess) return task;
  const next = "Use the depute command on its host.";
  throw new DeputeError("invalid_input", `This task ${excess}, so the server's key cannot direct it. ${next}`);
}
