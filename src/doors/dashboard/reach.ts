import { resolveToolsets } from "../../config/toolsets.ts";
import { DeputeError } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import { resolveLinks } from "../../host/paths.ts";
import type { TaskHandle } from "../../library/api.ts";
import type { Door } from "../server/door.ts";

export const DOOR = "dashboard";

const TOOLSET_OF = { terminal: "terminal", execute_code: "code_execution" };

/** A right of this task that one started here would lack. */
function excessOf({ depute, cwd, sandbox }: Door, spec: TaskSpec): string | undefined {
  const { toolsets, terminal } = depute.settings.config;
  const allowed = resolveToolsets(toolsets);
  const folder = spec.worktree?.checkout ?? spec.grants.cwd;
  if (spec.worker !== undefined) return "is run by an outside worker";
  if (!spec.grants.sandbox && (sandbox ?? terminal.sandbox)) return "runs outside the sandbox";
  if (spec.door !== DOOR && !`${folder}/`.startsWith(`${resolveLinks(cwd)}/`)) return "works in another folder";
  const [tool] =
    Object.entries(TOOLSET_OF).find(([name, set]) => spec.tools.includes(name) && !allowed.includes(set)) ?? [];
  return tool && `has the ${tool} tool`;
}

/** A task keeps the rights that it started with, so it takes orders here only if they are no wider than a caller's. */
export async function taskInReach(door: Door, id: string): Promise<TaskHandle> {
  const task = await door.depute.task(id);
  const [first] = await door.depute.journal(task.id, { after: 0, limit: 1 });
  const excess = first?.type === "task.submitted" ? excessOf(door, first.spec) : "has no journal";
  if (!excess) return task;
  const next = "Use the depute command on its host.";
  throw new DeputeError("invalid_input", `This task ${excess}, so the server's key cannot direct it. ${next}`);
}
