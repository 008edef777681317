import { childResults } from "../core/child-results.ts";
import { invalidInput } from "../core/errors.ts";
import { delegationId } from "../core/mail.ts";
import * as z from "../core/schema.ts";
import type { TaskState } from "../core/state.ts";
import type { TaskSpec } from "../core/task.ts";
import type { Tool } from "../core/tool.ts";
import { type TaskContext, type TaskToolContext, WAITING } from "../core/worker.ts";
import { controlChildren } from "./control-children.ts";
import { defineTool } from "./define.ts";

const described = <Schema extends z.ZodMiniType>(schema: Schema, text: string) =>
  z.optional(schema.check(z.describe(text)));
const texts = () => z.array(z.string());

const childRequest = () =>
  z.object({
    goal: z.string(),
    context: z.optional(z.string()),
    acceptance: z.optional(texts()),
    toolsets: z.optional(texts()),
    max_iterations: z.optional(z.int().check(z.gte(1))),
    role: z.optional(z.enum(["leaf", "orchestrator"])),
    model: z.optional(z.string()),
    worker: z.optional(z.string()),
    acp_command: z.optional(z.string()),
    acp_args: z.optional(texts()),
    skills: z.optional(texts()),
    images: z.optional(texts()),
    output_schema: z.optional(z.record(z.string(), z.unknown())),
  });

export type ChildRequest = z.infer<ReturnType<typeof childRequest>>;

const input = () =>
  z.extend(childRequest(), {
    goal: described(z.string(), "What to do, and what the answer must contain"),
    context: described(z.string(), "Paths, errors, constraints: all that the child needs"),
    toolsets: described(texts(), "Narrows its tools. file_read gives files without writing"),
    acceptance: described(texts(), "Checked independently, and corrected: `npm test` passes"),
    tasks: described(z.array(childRequest()), "A batch. Fields given beside it hold for every task"),
    background: described(z.boolean(), "Return at once; the results come later as a message, so never poll"),
    action: described(z.enum(["spawn", "list", "steer", "stop"]), "steer and stop take subagent_id"),
    subagent_id: z.optional(z.string()),
    message: z.optional(z.string()),
  });

export interface DelegationOptions {
  readonly maxConcurrent: number;
  /** The names that `model` may take. */
  readonly models: readonly string[];
  /** The outside workers that the user has set up. */
  readonly workers?: readonly string[];
  /** Throws if any request cannot be met, in which case no child of the batch starts. */
  childSpecs(parent: TaskContext, requests: readonly ChildRequest[], background: boolean): Promise<TaskSpec[]>;
  changesFiles(spec: TaskSpec): boolean;
}

export function createDelegateTask(options: DelegationOptions): Tool<TaskToolContext> {
  const models = options.models.length > 0 ? ` Models: ${options.models.join(", ")}.` : "";
  const workers = options.workers?.length ? ` Outside agents, for \`worker\`: ${options.workers.join(", ")}.` : "";
  return defineTool({
    name: "delegate_task",
    toolset: "delegation",
    description:
      `Hand independent pieces of work to other agents: one goal, or up to ${options.maxConcurrent} tasks that run in parallel. ` +
      "A child cannot see this conversation or ask questions, so brief it like a contractor. Give no two children the same file to edit. " +
      `Its summary is only a claim, unless you gave it acceptance bullets. Do small or sequential work yourself.${models}${workers}`,
    input,
    // A rerun finds its children in the journal.
    afterCrash: "rerun",
    async run(
      { action = "spawn", subagent_id, message, background, tasks, goal, ...shared },
      context: TaskToolContext,
    ) {
      const { task, callId } = context;
      if (action !== "spawn") return controlChildren(context, action, subagent_id, message);
      const { delegations, spec } = task.state;

      if (!delegations.has(callId)) {
        const requests = tasks?.length ? tasks.map((own) => inBatch(own, shared)) : goal ? [{ goal, ...shared }] : [];
        checkRoom(task.state, requests.length, options.maxConcurrent);
        // An orchestrator has nobody to talk to in the meantime, so it always waits.
        const inBackground = spec.depth === 0 && (background ?? spec.interactive ?? false);
        const specs = await options.childSpecs(task, requests, inBackground);
        if (specs.some(options.changesFiles)) await task.beforeEffect();
        await task.spawn(callId, specs, inBackground);
      }

      const { children = [], unsettled, background: dispatched } = delegations.get(callId) ?? {};
      if (dispatched) return handleOn(task, children);
      return unsettled?.size ? WAITING : { results: await childResults(task, children) };
    },
  });
}

const inBatch = (own: ChildRequest, shared: Omit<ChildRequest, "goal">): ChildRequest => ({
  ...shared,
  // A task's own choice of worker holds, whichever field makes it.
  ...(own.acp_command && { worker: undefined }),
  ...own,
  context: [shared.context, own.context].filter(Boolean).join("\n\n"),
});

function checkRoom({ delegations, childCount, spec }: Readonly<TaskState>, wanted: number, limit: number): void {
  if (wanted === 0) throw invalidInput("Give a `goal`, or `tasks` with a goal each.");
  if (spec.maxChildren && childCount + wanted > spec.maxChildren) {
    const rule = `A one-shot run may start ${spec.maxChildren} children in all (delegation.oneshot_max_children)`;
    throw invalidInput(`${rule}, and has started ${childCount}. None was started now. Do the rest yourself.`);
  }
  const running = [...delegations.values()].reduce((count, { unsettled }) => count + unsettled.size, 0);
  if (running + wanted <= limit) return;
  const already = running > 0 ? `, with ${running} already running,` : "";
  const rule = `${wanted} tasks${already} exceed delegation.max_concurrent_children (${limit})`;
  throw invalidInput(`${rule}. None was started. Send fewer at a time.`);
}

async function handleOn(task: TaskContext, children: readonly string[]) {
  return {
    status: "dispatched",
    mode: "background",
    count: children.length,
    delegation_id: delegationId(children),
    subagent_ids: children,
    live_transcripts: await Promise.all(children.map(async (id) => (await task.child(id)).liveTranscript)),
    note: "The results will come as one message. Do other work, or end your turn to wait at no cost.",
  };
}
