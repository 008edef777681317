import { resolve } from "node:path";
import { FILE_READ, resolveToolsets } from "../../config/index.ts";
import { invalidInput } from "../../core/errors.ts";
import type { TaskSpec } from "../../core/task.ts";
import { destinationOf } from "./destination.ts";
import type { JobRequest } from "./jobs.ts";
import { RUN_TOOLSETS } from "./toolsets.ts";

/** Everything comes from the creator, and its request can only narrow it. */
export function confine(request: JobRequest, creator: TaskSpec): JobRequest {
  const { grants, tools, door, depth, model, budget, maxIterations, maxLoops } = creator;
  if (door === "cron" || depth > 0)
    throw invalidInput("A scheduled run or a child cannot create jobs. Ask the user to.");
  // Not even a folder inside it, which the agent could later swap for a link.
  if (resolve(grants.cwd, request.cwd) !== grants.cwd)
    throw invalidInput(`Your jobs work in your folder, ${grants.cwd}.`);

  const held = [...RUN_TOOLSETS].filter(([, tool]) => tools.includes(tool)).map(([toolset]) => toolset);
  const whole = held.filter((toolset) => toolset !== FILE_READ || !held.includes("file"));
  const wanted = request.toolsets ? resolveToolsets(request.toolsets) : whole;
  const destination = destinationOf(request.deliver ?? "local");
  if (destination.kind === "file" || (destination.kind === "message" && !held.includes("messaging"))) {
    throw invalidInput(`You cannot deliver to ${JSON.stringify(request.deliver)}. Use "local".`);
  }
  const { schedule, timezone, name, goal, context, acceptance, deliver, repeat, skills } = request;
  return {
    ...{ schedule, timezone, name, goal, context, acceptance, deliver, repeat, skills },
    ...{ model, budget, maxIterations, maxLoops },
    cwd: grants.cwd,
    toolsets: held.filter((toolset) => wanted.includes(toolset)),
    sandbox: grants.sandbox || undefined,
    network: grants.network ? undefined : false,
    hide: grants.hidden,
    untrusted: true,
  };
}
