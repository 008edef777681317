import { resolveToolsets } from "../../config/toolsets.ts";
import { DeputeError } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { TaskHandle } from "../../library/api.ts";
import { specOf } from "../../library/specs/spec-of.ts";
import { requireOwn } from "../server/owner.ts";
import { type Connection, keyOf } from "./tool.ts";

// A task keeps the rights that it started with. They may be wider than a caller's: the host's own user may have
// started it, or the configuration may have been narrowed since.

const COMMAND_TOOLSETS = { terminal: "terminal", execute_code: "code_execution" } as const;

function requireToolset({ depute, sandbox }: Connection, { grants }: TaskSpec, toolset: string): void {
  const { toolsets, terminal } = depute.settings.config;
  if (resolveToolsets(toolsets).includes(toolset) && (grants.sandbox || !(sandbox ?? terminal.sandbox))) return;
  throw new DeputeError(
    "invalid_input",
    "That task may run commands that this server does not allow its callers. Start a new one with hermes_submit.",
  );
}

/** Rejects unless the caller could have started this task, and so may give its agent orders. */
export async function requireInstructable(connection: Connection, task: TaskHandle): Promise<void> {
  await requireOwn(connection.depute, keyOf(connection), task.id);
  const spec = await specOf(task);
  if (spec.door !== connection.name || spec.worker !== undefined) {
    throw new DeputeError(
      "invalid_input",
      `Task ${task.id} was not submitted through this bridge, so it takes no orders here. Use hermes_submit.`,
    );
  }
  for (const [tool, toolset] of Object.entries(COMMAND_TOOLSETS)) {
    if (spec.tools.includes(tool)) requireToolset(connection, spec, toolset);
  }
}

/** Rejects if checking this task again could run a command that the caller may not. */
export async function requireVerifiable(connection: Connection, task: TaskHandle): Promise<void> {
  const spec = await specOf(task);
  if (!spec.checksRunNothing) requireToolset(connection, spec, COMMAND_TOOLSETS.terminal);
}
