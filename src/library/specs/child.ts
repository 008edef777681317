import { plainBrief } from "../../brief/index.ts";
import { DeputeError, hasCode } from "../../core/errors.ts";
import type { Json } from "../../core/message.ts";
import type { TaskSpec } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { ChildRequest } from "../../tools/delegate-task.ts";
import { CHILD_MODEL } from "../model-shelf.ts";
import { loadRemoteWork } from "../remote/grants.ts";
import type { Setup } from "../setup.ts";
import { workerRunning } from "../workers.ts";
import { inWorktrees, withImagesStored, withInputs } from "./inputs.ts";

/** A child cannot ask, remember, message or schedule: those speak for the user. */
export const SPEAK_FOR_THE_USER = ["clarify", "memory", "send_message", "cronjob"];

/** Everything comes from the parent, and a request can only narrow it. */
export async function childSpecs(
  setup: Setup,
  parent: TaskContext,
  requests: readonly ChildRequest[],
  background: boolean,
): Promise<TaskSpec[]> {
  const { config, home } = setup.settings;
  const { workspace, sessionId, state } = parent;
  const transcriptFolder = background ? `${home}/transcripts/${sessionId}` : undefined;
  const { remote } = state.spec;
  const inFolder = remote ? { ...state.spec, grants: { ...state.spec.grants, cwd: workspace.cwd } } : state.spec;
  const specs = await Promise.all(
    requests.map((request) =>
      withInputs(
        setup,
        { ...draft(setup, inFolder, request), transcriptFolder },
        {
          images: request.images,
          skills: request.skills,
          // Some models fill every field, and mean nothing by an empty one.
          outputSchema:
            Object.keys(request.output_schema ?? {}).length > 0 ? (request.output_schema as Json) : undefined,
          base: workspace.cwd,
          policy: workspace.policy,
        },
      ).then((spec) => withImagesStored(parent.records, parent.id, spec)),
    ),
  );
  if (remote) return (await loadRemoteWork(setup, parent, remote)).branchOff(specs);
  if (!config.delegation.worktree_isolation) return specs;
  try {
    return (await inWorktrees(setup, specs)).specs;
  } catch (error) {
    // The setting is for repositories. Elsewhere children share the folder, where file tools keep them apart.
    if (hasCode(error, "invalid_input")) return specs;
    throw error;
  }
}

function draft(setup: Setup, parent: TaskSpec, request: ChildRequest): TaskSpec {
  const { delegation } = setup.settings.config;
  const hasOwnModel = delegation.model ?? delegation.provider ?? delegation.base_url;
  const tools = childTools(setup, parent, request);
  return {
    brief: plainBrief(request),
    grants: parent.grants,
    host: parent.host,
    labels: parent.labels,
    tools,
    worker: childWorker(setup, parent, request, tools),
    door: "delegation",
    model: request.model || (hasOwnModel ? CHILD_MODEL : parent.model),
    depth: parent.depth + 1,
    maxIterations: Math.min(request.max_iterations ?? Infinity, delegation.max_iterations),
    maxLoops: parent.maxLoops,
    idleTimeoutMs: Math.min(delegation.child_timeout_seconds * 1000, 2 ** 31 - 1) || undefined,
    budget: parent.budget,
    checksRunNothing: !parent.tools.includes("terminal") || undefined,
  };
}

/** `acp_args` only help to choose: a worker always runs with the arguments that the user gave it. */
function childWorker(setup: Setup, parent: TaskSpec, request: ChildRequest, tools: readonly string[]) {
  const { worker, acp_command, acp_args } = request;
  const name = worker || (acp_command && workerRunning(setup.settings, acp_command, acp_args));
  if (!name) return undefined;
  const { kind } = setup.workerNamed(name);
  const refuse = (why: string) => new DeputeError("invalid_input", `The worker ${name} ${why}`);
  if (!childTools(setup, parent, { goal: request.goal }).includes("terminal")) {
    throw refuse("can run commands, and you have no terminal toolset to pass on. Delegate without a worker.");
  }
  // Only an ACP agent asks before it uses a tool.
  if (kind !== "acp" && !tools.includes("terminal")) {
    throw refuse("cannot be kept from running commands. Add terminal to `toolsets`, or delegate without a worker.");
  }
  if ((kind === "gateway" || kind === "bridge") && parent.grants.sandbox && !parent.grants.network) {
    throw refuse("is on the network, which is off for this task. Delegate without a worker.");
  }
  return name;
}

function childTools({ settings, toolbox }: Setup, parent: TaskSpec, { toolsets, role }: ChildRequest): string[] {
  const { blocked_tools, max_spawn_depth } = settings.config.delegation;
  const wanted = toolsets ? toolbox.namesIn(toolsets) : parent.tools;
  // Under a cap on children in all, only the top agent may spend it.
  const delegates = role === "orchestrator" && parent.depth + 1 < max_spawn_depth && !parent.maxChildren;
  return toolbox
    .get(parent.tools)
    .filter(({ name }) => (name === "delegate_task" ? delegates : wanted.includes(name)))
    .filter(({ name, toolset }) => !blocked_tools.includes(name) && !blocked_tools.includes(toolset))
    .map(({ name }) => name)
    .filter((name) => !SPEAK_FOR_THE_USER.includes(name));
}
