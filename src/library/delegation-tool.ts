import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { parseBrief } from "../brief/index.ts";
import { excerpt } from "../core/conversation.ts";
import { DeputeError } from "../core/errors.ts";
import type { Json } from "../core/message.ts";
import type { Confidence, GradedClaim } from "../core/report.ts";
import * as z from "../core/schema.ts";
import type { Task } from "../core/task.ts";
import { defineTool } from "../tools/define.ts";
import type { Depute, SubmitOptions, TaskHandle } from "./api.ts";

/** All of a batch's summaries together stay under this. */
const BATCH_CHARS = 80_000;

/** What every child gets. The calling model can change none of it. */
export interface DelegationToolOptions
  extends Omit<SubmitOptions, "goal" | "file" | "key" | "interactive" | "untrusted"> {
  /** The most tasks in one call. Default: 10. */
  readonly maxTasks?: number;
  /** Sets this tool's calls apart from others with the same call id, such as another user's. */
  readonly scope?: string;
}

export interface DelegatedTask {
  goal: string;
  context?: string;
  acceptance?: string[];
  output_schema?: Record<string, unknown>;
}

export interface DelegationInput extends Partial<DelegatedTask> {
  tasks?: DelegatedTask[];
}

/** The AI SDK passes these to `execute`. */
export interface DelegationCall {
  /** Without it, every call starts new tasks. */
  readonly toolCallId?: string;
  readonly messages?: readonly unknown[];
  readonly abortSignal?: AbortSignal;
}

export interface DelegationResult
  extends Pick<
    Task,
    "task_id" | "status" | "exit_reason" | "truncated" | "output" | "error" | "files_changed" | "worktree"
  > {
  readonly task_index: number;
  readonly summary: string;
  /** `null` when there were no acceptance bullets. */
  readonly confidence: Confidence | null;
  /** The bullets that did not pass. */
  readonly unmet: readonly Pick<GradedClaim, "text" | "verdict" | "evidence">[];
}

export interface DelegationTool {
  readonly description: string;
  readonly inputSchema: StandardSchemaV1<DelegationInput> & StandardJSONSchemaV1<DelegationInput>;
  execute(input: DelegationInput, call?: DelegationCall): Promise<{ results: DelegationResult[] }>;
}

/** A tool that gives another framework's agent durable, verified children. The AI SDK takes it as it is. */
export function delegationTool(depute: Depute, options: DelegationToolOptions = {}): DelegationTool {
  const { maxTasks = 10, scope, ...fixed } = options;
  const input = inputSchema(maxTasks);
  const tool = defineTool<DelegationInput, DelegationCall>({
    name: "delegate_task",
    description:
      `Hand independent pieces of work to other agents and wait for them: one goal, or up to ${maxTasks} tasks that run in parallel. ` +
      "A child cannot see this conversation or ask questions, so tell it all that it needs. Give no two children the same file to edit. " +
      "Its summary is only a claim. Give acceptance bullets to have the work checked, then read `confidence` and `unmet`.",
    input,
    async run(request, call) {
      const submissions = tasksOf(request).map((task) => submissionOf(task, fixed));
      await Promise.all(submissions.map(requireValid));
      const key = await keyOf(call, [scope, fixed.cwd, tasksOf(request)]);
      const keyed = submissions.map((submission, index) => ({ ...submission, key: key && `${key}/${index}` }));
      const tasks = await runAll(depute, keyed, call.abortSignal);
      return { results: tasks.map((task, index) => resultOf(task, index, Math.floor(BATCH_CHARS / tasks.length))) };
    },
  });
  // A copy each time, because frameworks edit the schema that they are given.
  const describe = () => structuredClone(tool.parameters);
  const { validate } = input["~standard"];
  return {
    description: tool.description,
    inputSchema: {
      "~standard": { version: 1, vendor: "depute", validate, jsonSchema: { input: describe, output: describe } },
    },
    execute: (request, call = {}) => tool.call(request as Json, call) as ReturnType<DelegationTool["execute"]>,
  };
}

function inputSchema(maxTasks: number) {
  const task = z.object({
    goal: z.string().check(z.describe("What to do, and what the answer must contain")),
    context: z.optional(z.string().check(z.describe("Paths, errors, constraints: all that the child needs"))),
    acceptance: z.optional(
      z.array(z.string()).check(z.describe("What must be true at the end, such as: `npm test` passes")),
    ),
    output_schema: z.optional(z.looseObject({}).check(z.describe("A JSON Schema for the answer"))),
  });
  return z.extend(z.partial(task), { tasks: z.optional(z.array(task).check(z.maxLength(maxTasks))) });
}

const joined = (...parts: (string | undefined)[]): string | undefined =>
  parts.filter(Boolean).join("\n\n") || undefined;

/** What is given beside `tasks` holds for all of them. */
function tasksOf({ tasks, goal, ...shared }: DelegationInput): DelegatedTask[] {
  if (!tasks?.length) {
    if (goal) return [{ goal, ...shared }];
    throw new DeputeError("invalid_input", "Give a `goal`, or `tasks` with a goal each.");
  }
  return tasks.map((own) => ({
    goal: own.goal,
    context: joined(shared.context, own.context),
    acceptance: [...(shared.acceptance ?? []), ...(own.acceptance ?? [])],
    output_schema: own.output_schema ?? shared.output_schema,
  }));
}

const submissionOf = (task: DelegatedTask, fixed: SubmitOptions) => ({
  ...fixed,
  goal: task.goal,
  context: joined(fixed.context, task.context),
  acceptance: [...(fixed.acceptance ?? []), ...(task.acceptance ?? [])],
  outputSchema: fixed.outputSchema ?? (task.output_schema as Json | undefined),
  untrusted: true,
});

/** Checks what differs between the tasks of a batch, so that a bad one is refused before any starts. */
async function requireValid(submission: SubmitOptions & { goal: string }): Promise<void> {
  await parseBrief(submission);
  if (submission.outputSchema === undefined) return;
  await (await import("../verify/output-schema.ts")).requireSchema(submission.outputSchema);
}

async function keyOf({ toolCallId, messages }: DelegationCall, work: unknown): Promise<string | undefined> {
  if (!toolCallId) return undefined;
  // Some providers count calls from `call_0` in every reply. Only the conversation tells those apart.
  const conversation = /(^|[_:.-])\d{1,4}$/.test(toolCallId) ? messages : undefined;
  const { createHash } = await import("node:crypto");
  const identity = JSON.stringify([toolCallId, conversation, work]);
  return `tool/${createHash("sha256").update(identity).digest("hex")}`;
}

async function runAll(depute: Depute, submissions: readonly SubmitOptions[], signal?: AbortSignal): Promise<Task[]> {
  const handles: TaskHandle[] = [];
  const stopAll = () => Promise.allSettled(handles.map((handle) => handle.stop()));
  try {
    signal?.throwIfAborted();
    for (const submission of submissions) {
      handles.push(await depute.submit(submission));
      signal?.throwIfAborted();
    }
  } catch (error) {
    await stopAll();
    throw error;
  }
  signal?.addEventListener("abort", stopAll);
  try {
    const tasks = await Promise.all(handles.map((handle) => handle.result()));
    signal?.throwIfAborted();
    return tasks;
  } finally {
    signal?.removeEventListener("abort", stopAll);
  }
}

const resultOf = (task: Task, index: number, room: number): DelegationResult => ({
  task_index: index,
  task_id: task.task_id,
  status: task.status,
  exit_reason: task.exit_reason,
  truncated: task.truncated,
  summary: excerpt(task.result ?? "", room),
  output: task.output,
  error: task.error,
  confidence: task.report?.confidence ?? null,
  unmet: (task.report?.claims ?? [])
    .filter(({ kind, verdict }) => kind === "user_requirement" && verdict !== "PASS")
    .map(({ text, verdict, evidence }) => ({ text, verdict, evidence })),
  files_changed: task.files_changed,
  worktree: task.worktree,
});
