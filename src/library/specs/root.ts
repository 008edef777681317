import { resolve } from "node:path";
import { parseBrief } from "../../brief/index.ts";
import { readTextFile } from "../../config/index.ts";
import type { Brief } from "../../core/brief.ts";
import { DeputeError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Outcome, TaskSpec } from "../../core/task.ts";
import type { Grants } from "../../core/workspace.ts";
import { hostName } from "../../host/host-name.ts";
import { grantsFor } from "../../host/workspace.ts";
import type { RespondOptions, SubmitOptions } from "../api.ts";
import { withServerTools } from "../mcp/grants.ts";
import { onRemote } from "../remote/grants.ts";
import type { Setup } from "../setup.ts";
import { SPEAK_FOR_THE_USER } from "./child.ts";
import { inWorktrees, withInputs } from "./inputs.ts";
import { requireValidOptions } from "./options.ts";

/** An absolute path. `~` is left for whoever knows the user's home. */
export const locate = ({ cwd }: Setup, path: string): string => (path.startsWith("~") ? path : resolve(cwd, path));

/** What is asked, and where it may be done. This much needs no model. */
export async function briefAndGrants(setup: Setup, options: SubmitOptions) {
  requireValidOptions(options);
  const { config, env, home } = setup.settings;
  const file = options.file === undefined ? undefined : resolve(setup.cwd, options.file);
  const brief = await parseBrief({ ...options, goal: goalOf(options.goal, file) });
  const granted = grantsFor({
    home,
    env,
    cwd: locate(setup, options.cwd ?? "."),
    sandbox: options.sandbox ?? config.terminal.sandbox,
    network: options.network ?? config.terminal.network,
    writable: [...config.terminal.writable, ...(options.writable ?? []).map((path) => locate(setup, path))],
    hidden: [...(file && brief.requirements.some(({ hidden }) => hidden) ? [file] : []), ...(options.hide ?? [])],
    envPassthrough: config.terminal.env_passthrough,
    worktree: options.remote === undefined && Boolean(options.worktree || options.branch),
  });
  return { brief, ...granted };
}

/** Checks everything that can be checked before a task exists, and freezes what it may do. */
export async function topLevelSpec(setup: Setup, options: SubmitOptions): Promise<TaskSpec> {
  const {
    toolbox,
    settings: { config },
  } = setup;
  const { brief, grants, notice } = await briefAndGrants(setup, options);
  if (notice && options.remote === undefined) setup.notify(notice);

  const spec = await withOptions(setup, options, {
    brief,
    grants,
    tools: toolbox.defaultNames(config.toolsets),
    door: "library",
    host: hostName(setup.settings.env),
    worker: brief.fields.worker?.replace(/^`(.*)`$/, "$1") || undefined,
    depth: 0,
    maxIterations: config.agent.max_turns,
    maxLoops: config.verify.max_loops,
  });
  if (options.remote !== undefined) return onRemote(setup, spec, options.remote, options);
  if (!options.worktree && !options.branch) return spec;
  const moved = await inWorktrees(setup, [spec], options.branch);
  if (moved.notice) setup.notify(moved.notice);
  return moved.specs[0] ?? spec;
}

export interface EarlierTask {
  readonly id: string;
  readonly spec: TaskSpec;
  readonly outcome?: Outcome;
}

/** A new task in an earlier one's session and folder. Bullets that the earlier one left unmet still have to be met. */
export async function followUpSpec(
  setup: Setup,
  { id, spec, outcome }: EarlierTask,
  message: string,
  options: RespondOptions,
): Promise<TaskSpec> {
  requireValidOptions(options);
  if ("remote" in options && options.remote !== undefined) {
    throw new DeputeError("invalid_input", "A session stays where it began. Leave out `remote`, or start a new one.");
  }
  const grants = narrowed(setup, spec.grants, options);
  const { door, model, depth, maxIterations, maxLoops, skills, worktree, worker, instructions } = spec;
  // A caller's old session keeps no tool that the configuration has since taken away.
  const stillOffered = setup.toolbox.defaultNames(setup.settings.config.toolsets);
  const tools = options.untrusted
    ? spec.tools.filter((name) => stillOffered.includes(name) || name.startsWith("mcp_"))
    : spec.tools;
  const own = await parseBrief({ ...options, goal: message });
  const confidence = outcome?.report?.confidence;
  const owed = confidence === "PERFECT" || confidence === "VERIFIED" ? [] : spec.brief.requirements;
  const keepsBaseline = own.requirements.length === 0 && owed.length > 0;
  const brief: Brief = keepsBaseline ? { ...own, requirements: owed } : own;
  // A follow-up to a child is no way around what the child was denied.
  const allowed = depth === 0 ? options : { ...options, toolsets: undefined, worker: undefined };
  return withOptions(setup, allowed, {
    ...{ brief, grants, tools, door, model, depth, maxIterations, maxLoops, skills, worktree, worker, instructions },
    host: spec.host,
    labels: spec.labels,
    remote: spec.remote,
    follows: id,
    keepsBaseline,
    checksRunNothing: keepsBaseline ? spec.checksRunNothing : undefined,
  });
}

/** A session may have begun before the server lost `--no-sandbox`, or the configuration its network. */
function narrowed({ settings }: Setup, grants: Grants, options: RespondOptions): Grants {
  const usual = options.untrusted ? settings.config.terminal : grants;
  return {
    ...grants,
    sandbox: grants.sandbox || (options.sandbox ?? usual.sandbox),
    network: grants.network && (options.network ?? usual.network),
  };
}

/** A worker that an untrusted brief names is no way around what the task itself is denied. */
function requireWorkerInReach(setup: Setup, name: string, tools: readonly string[], { network }: Grants): void {
  const refusal = (cause: string) => new DeputeError("invalid_input", `${cause} Name no worker in the brief.`);
  if (!tools.includes("terminal")) {
    throw refusal(`The worker ${name} can run commands, and this task has no terminal toolset.`);
  }
  const { kind } = setup.workerNamed(name);
  if (!network && kind !== "acp" && kind !== "command") {
    throw refusal(`The worker ${name} is on another host, and this task has no network.`);
  }
}

async function withOptions(setup: Setup, options: RespondOptions, defaults: TaskSpec): Promise<TaskSpec> {
  const { config, env } = setup.settings;
  const { interactive, timeoutSeconds, oneshot, untrusted } = options;
  const byDefault = defaults.tools.filter((name) => !untrusted || !SPEAK_FOR_THE_USER.includes(name));
  const asked = options.toolsets ? setup.toolbox.namesIn(options.toolsets) : byDefault;
  const offered = await withServerTools(setup, asked, options, defaults);
  const tools = offered.filter(
    (name) =>
      (name !== "clarify" || interactive) && (name !== "delegate_task" || config.delegation.max_spawn_depth > 0),
  );
  if (untrusted && defaults.worker && !options.worker) {
    requireWorkerInReach(setup, defaults.worker, tools, defaults.grants);
  }
  const isBuiltIn = (options.worker ?? defaults.worker) === undefined;
  if (isBuiltIn && (tools.includes("terminal") || tools.includes("execute_code"))) {
    await (await import("../../host/sandbox/index.ts")).requireSandbox(defaults.grants, env);
  }
  // The configured budget is for depute's own agent: an outside worker's spending cannot be held.
  const usual = isBuiltIn ? config.budget : undefined;
  const { tokens = usual?.tokens, usd = usual?.usd } = options.budget ?? {};
  const draft: TaskSpec = {
    ...defaults,
    tools,
    interactive,
    worker: options.worker ?? defaults.worker,
    instructions: options.instructions ? setup.mask(options.instructions) : defaults.instructions,
    history: options.history?.map(({ role, text }) => ({ role, text: setup.mask(text), calls: [] })),
    labels: options.labels?.length ? [...new Set(options.labels)].sort() : defaults.labels,
    caller: options.caller,
    callbackUrl: options.callbackUrl,
    digest: options.digest,
    door: options.door ?? defaults.door,
    model: options.model ?? defaults.model,
    maxIterations: options.maxIterations ?? defaults.maxIterations,
    maxLoops: options.maxLoops ?? defaults.maxLoops,
    timeoutMs: timeoutSeconds ? timeoutSeconds * 1000 : undefined,
    budget: tokens || usd ? { tokens, usd } : undefined,
    maxChildren: oneshot ? config.delegation.oneshot_max_children : undefined,
    checksRunNothing: (untrusted && !tools.includes("terminal")) || defaults.checksRunNothing,
  };
  return withInputs(setup, draft, { ...options, base: setup.cwd });
}

export function goalOf(goal: string | undefined, file: string | undefined): string {
  if (file === undefined && goal !== undefined) return goal;
  if (file === undefined || goal !== undefined) {
    throw new DeputeError("invalid_input", "Give the task either a `goal` or the `file` of a brief.");
  }
  return readTextFile(file, { what: "brief", maxBytes: LIMITS.briefBytes });
}
