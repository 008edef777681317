import { resolveToolsets } from "../../config/toolsets.ts";
import { DeputeError } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import { isWithin } from "../../host/policy.ts";
import { realPathOf } from "../../host/workspace.ts";
import type { TaskHandle } from "../../library/api.ts";
import { SPEAK_FOR_THE_USER } from "../../library/child-specs.ts";
import { specOf } from "../../library/spec-of.ts";
import type { Door } from "./door.ts";

const TOOLSET_OF: Partial<Record<string, string>> = { terminal: "terminal", execute_code: "code_execution" };

/** A right of this task that one started with a key would lack. */
function excessOf({ depute, cwd, sandbox }: Door, spec: TaskSpec, key: string, steering: boolean): string | undefined {
  const { config, env } = depute.settings;
  const { grants, worktree, worker, caller, tools } = spec;
  const allowed = resolveToolsets(config.toolsets);
  if (!grants.sandbox && (sandbox ?? config.terminal.sandbox)) return "runs outside the sandbox";
  if (grants.network && !config.terminal.network) return "may use the network";
  const command = tools.find((name) => TOOLSET_OF[name] && !allowed.includes(TOOLSET_OF[name]));
  if (command) return `has the ${command} tool`;
  if (worker !== undefined && (caller === undefined || !allowed.includes("terminal"))) return "has an outside worker";

  // The main key is the owner's, whose tasks work wherever they started them.
  if (key === "default") return undefined;

  const here = realPathOf(env, ".", cwd);
  // A server started in the user's home gives its callers fresh folders, and nothing of that home.
  const own = isWithin(here, realPathOf(env, ".", "~")) ? [] : [here];
  const open = [...own, ...config.terminal.writable.map((path) => realPathOf(env, here, path))];
  const written = [worktree?.checkout ?? grants.cwd, ...grants.writable];
  // A key chooses no folder, and its follow-ups have passed this check.
  const outside = caller === undefined && written.find((path) => !open.some((folder) => isWithin(folder, path)));
  if (outside) return `may write to ${outside}`;

  // A follow-up loses these tools, but a running task cannot.
  const isOwners = (name: string) => SPEAK_FOR_THE_USER.includes(name) || (!caller && name.startsWith("mcp_"));
  const owners = steering && tools.find((name) => name !== "clarify" && isOwners(name));
  return owners ? `has the ${owners} tool` : undefined;
}

/** A task keeps the rights that it started with, so it takes orders here only if they are no wider than a caller's. */
export async function taskInReach(door: Door, id: string, key: string, { steering = false } = {}): Promise<TaskHandle> {
  const task = await door.depute.task(id);
  const excess = excessOf(door, await specOf(task), key, steering);
  if (!excess) return task;
  const next = "Use the depute command on its host.";
  throw new DeputeError("invalid_input", `This task ${excess}, so the server's key cannot direct it. ${next}`);
}
