import { excerpt } from "../core/conversation.ts";
import { DeputeError } from "../core/errors.ts";
import * as z from "../core/schema.ts";
import { type Outcome, statusOf, type TaskSpec } from "../core/task.ts";
import type { Tool } from "../core/tool.ts";
import { type TaskToolContext, WAITING } from "../core/worker.ts";
import { defineTool } from "./define.ts";

/** All of a batch's summaries together stay under this, so that they reach the parent in one result. */
const BATCH_CHARS = 80_000;

const childRequest = z.object({
  goal: z.string().check(z.describe("What to do, and what the answer must contain")),
  context: z.optional(z.string().check(z.describe("Paths, errors, constraints: all that the child needs"))),
});

export type ChildRequest = z.infer<typeof childRequest>;

export interface DelegationOptions {
  readonly maxConcurrent: number;
  /** Throws if the request cannot be met, in which case no child of the batch starts. */
  childSpec(parent: TaskSpec, request: ChildRequest): TaskSpec;
  changesFiles(spec: TaskSpec): boolean;
}

export function createDelegateTask(options: DelegationOptions): Tool<TaskToolContext> {
  return defineTool({
    name: "delegate_task",
    toolset: "delegation",
    description:
      `Hand independent pieces of work to other agents: one goal, or up to ${options.maxConcurrent} tasks that run in parallel. ` +
      "A child cannot see this conversation or ask questions, so brief it like a contractor. Give no two children the same file to edit. " +
      "You get each one's final answer, which is a claim: check what matters. Do small or sequential work yourself.",
    input: z.extend(z.partial(childRequest), { tasks: z.optional(z.array(childRequest)) }),
    // A rerun finds its children in the journal.
    afterCrash: "rerun",
    async run({ tasks, goal, ...shared }, { task, callId }: TaskToolContext) {
      if (!task.state.delegations.has(callId)) {
        const requests = tasks?.length ? tasks.map((own) => inBatch(own, shared)) : goal ? [{ goal, ...shared }] : [];
        checkRoom(requests.length, task.state.delegations.values(), options.maxConcurrent);
        const specs = requests.map((request) => options.childSpec(task.state.spec, request));
        if (specs.some(options.changesFiles)) await task.beforeEffect();
        await task.spawn(callId, specs);
      }
      const { children = [], unsettled } = task.state.delegations.get(callId) ?? {};
      if (unsettled?.size) return WAITING;
      const outcomes = await Promise.all(children.map((id) => task.outcomeOf(id)));
      if (!outcomes.every((outcome) => outcome !== undefined)) return WAITING;
      const room = Math.floor(BATCH_CHARS / children.length);
      return { results: outcomes.map((outcome, index) => resultOf(index, children[index], outcome, room)) };
    },
  });
}

/** What is given beside `tasks` holds for all of them. */
const inBatch = (own: ChildRequest, shared: Omit<ChildRequest, "goal">): ChildRequest => ({
  ...shared,
  ...own,
  context: [shared.context, own.context].filter(Boolean).join("\n\n"),
});

function checkRoom(wanted: number, delegations: Iterable<{ unsettled: ReadonlySet<string> }>, limit: number): void {
  if (wanted === 0) throw new DeputeError("invalid_input", "Give a `goal`, or `tasks` with a goal each.");
  const running = [...delegations].reduce((count, { unsettled }) => count + unsettled.size, 0);
  if (running + wanted <= limit) return;
  const already = running > 0 ? `, with ${running} already running,` : "";
  throw new DeputeError(
    "invalid_input",
    `${wanted} tasks${already} exceed delegation.max_concurrent_children (${limit}). None was started. Send fewer at a time.`,
  );
}

const resultOf = (index: number, id: string | undefined, outcome: Outcome, room: number) => ({
  task_index: index,
  task_id: id,
  status: statusOf(outcome.exit_reason),
  exit_reason: outcome.exit_reason,
  truncated: outcome.truncated,
  summary: excerpt(outcome.result, room),
  output: outcome.output,
  error: outcome.error,
  confidence: outcome.report?.confidence ?? null,
  files_changed: outcome.files_changed,
  worktree: null,
});
