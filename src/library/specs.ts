import { resolve } from "node:path";
import { parseBrief, plainBrief } from "../brief/index.ts";
import { readTextFile } from "../config/index.ts";
import type { Brief } from "../core/brief.ts";
import { DeputeError } from "../core/errors.ts";
import { LIMITS } from "../core/limits.ts";
import * as z from "../core/schema.ts";
import type { TaskSpec } from "../core/task.ts";
import { grantsFor } from "../host/workspace.ts";
import type { ChildRequest } from "../tools/delegate-task.ts";
import type { SubmitOptions } from "./api.ts";
import { CHILD_MODEL } from "./model-shelf.ts";
import type { Setup } from "./setup.ts";

/** A child cannot ask, remember, message or schedule: those speak for the user. */
const NEVER_FOR_CHILDREN = ["clarify", "memory", "send_message", "cronjob"];

const texts = z.optional(z.array(z.string()));
const text = z.optional(z.string());
const submitOptions = z.strictObject({
  goal: text,
  file: text,
  context: text,
  acceptance: texts,
  cwd: text,
  toolsets: texts,
  model: text,
  writable: texts,
  sandbox: z.optional(z.boolean()),
  maxLoops: z.optional(z.int().check(z.gte(0))),
  maxIterations: z.optional(z.int().check(z.gte(1))),
  key: z.optional(z.string().check(z.minLength(1), z.maxLength(255))),
  detach: z.optional(z.boolean()),
  door: text,
}) satisfies z.ZodMiniType<SubmitOptions>;

/** Checks everything that can be checked before a task exists, and freezes what it may do. */
export async function topLevelSpec(setup: Setup, options: SubmitOptions): Promise<TaskSpec> {
  const { error } = submitOptions.safeParse(options);
  if (error) throw new DeputeError("invalid_input", `The task cannot be submitted:\n${z.prettifyError(error)}`);
  const { config, env, home } = setup.settings;
  const { toolbox, cwd: base } = setup;

  const file = options.file === undefined ? undefined : resolve(base, options.file);
  const brief = masked(setup, await parseBrief({ ...options, goal: await goalOf(options.goal, file) }));
  const tools = options.toolsets ? toolbox.namesIn(options.toolsets) : toolbox.defaultNames(config.toolsets);
  setup.modelNamed(options.model);

  const locate = (path: string) => (path.startsWith("~") ? path : resolve(base, path));
  const { grants, notice } = grantsFor({
    home,
    env,
    cwd: locate(options.cwd ?? "."),
    sandbox: options.sandbox ?? config.terminal.sandbox,
    network: config.terminal.network,
    writable: [...config.terminal.writable, ...(options.writable ?? []).map(locate)],
    hidden: file && brief.requirements.some(({ hidden }) => hidden) ? [file] : [],
    envPassthrough: config.terminal.env_passthrough,
  });
  if (tools.includes("terminal")) await (await import("../host/sandbox/index.ts")).requireSandbox(grants, env);
  if (notice) setup.notify(notice);

  return {
    brief,
    grants,
    tools,
    door: options.door ?? "library",
    model: options.model,
    depth: 0,
    maxIterations: options.maxIterations ?? config.agent.max_turns,
    maxLoops: options.maxLoops ?? config.verify.max_loops,
  };
}

async function goalOf(goal: string | undefined, file: string | undefined): Promise<string> {
  if (file === undefined && goal !== undefined) return goal;
  if (file !== undefined && goal === undefined)
    return readTextFile(file, { what: "brief", maxBytes: LIMITS.briefBytes });
  throw new DeputeError("invalid_input", "Give the task either a `goal` or the `file` of a brief.");
}

/** Everything comes from the parent, and can only narrow. */
export function childSpec(setup: Setup, parent: TaskSpec, request: ChildRequest): TaskSpec {
  const { delegation } = setup.settings.config;
  const blocked = [...NEVER_FOR_CHILDREN, ...delegation.blocked_tools, "delegate_task"];
  const ownModel = delegation.model ?? delegation.provider ?? delegation.base_url;
  const model = ownModel ? CHILD_MODEL : parent.model;
  setup.modelNamed(model);
  return {
    brief: masked(setup, plainBrief(request)),
    grants: parent.grants,
    tools: parent.tools.filter((name) => !blocked.includes(name)),
    door: "delegation",
    model,
    depth: parent.depth + 1,
    maxIterations: delegation.max_iterations,
    maxLoops: parent.maxLoops,
  };
}

const masked = ({ mask }: Setup, brief: Brief): Brief => JSON.parse(mask(JSON.stringify(brief)));
