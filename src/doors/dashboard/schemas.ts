// What the API takes and sends. `satisfies` holds a reply that the library makes to the library's type.
import * as z from "../../core/schema.ts";
import type * as Shape from "./shapes.ts";

type Of<Type> = z.ZodMiniType<Type>;

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const [maybeText, maybeNumber, texts] = [z.nullable(text), z.nullable(number), z.array(text)];
const listOf = <Fields extends z.core.$ZodShape>(fields: Fields) => z.array(z.object(fields));
const whole = (least: number, most: number, fallback: number) =>
  z._default(z.pipe(z.coerce.number(), z.int().check(z.gte(least), z.lte(most))), fallback);

const status = z.enum(["pending", "running", "completed", "failed", "interrupted"]);
const confidence = z.enum(["PERFECT", "VERIFIED", "PARTIAL", "FEEDBACK", "FAILED"]);

const filter = z.optional(text.check(z.maxLength(500), z.regex(/^\P{Cc}*$/u, "Control characters match nothing")));
export const taskQuery = z.object({
  status: z.optional(status),
  confidence: z.optional(confidence),
  door: filter,
  text: filter,
  before: filter,
  limit: whole(1, 500, 50),
});
export const eventQuery = z.object({ after: whole(0, 2 ** 31 - 1, 0) });
export const spendQuery = z.object({ days: whole(1, 366, 30) });
export const message = z.strictObject({ message: text });
export const newBrief = z.strictObject({
  goal: text,
  acceptance: z.optional(texts),
  worktree: z.optional(flag),
});

export const failure = z.object({ error: z.object({ message: text, code: text }) });

const taskHead = {
  task_id: text,
  title: text,
  door: text,
  status,
  exit_reason: z.nullable(
    z.enum(["completed", "max_iterations", "timeout", "stalled", "budget", "invalid_output", "error", "interrupted"]),
  ),
  orphaned: flag,
  loops: number,
  error: maybeText,
  created_at: text,
  started_at: maybeText,
  ended_at: maybeText,
};

export const taskPage = z.object({
  tasks: listOf({
    ...taskHead,
    confidence: z.nullable(confidence),
    escalated: flag,
    children: number,
    tokens: number,
    usd: maybeNumber,
  }),
  /** The `before` of the next page. */
  next: maybeText,
});

const report = z.object({
  confidence,
  status: z.enum(["verified", "failed", "unsure"]),
  evidence_tier: z.enum(["T0", "T1", "T2", "T3"]),
  escalated: flag,
  claims: listOf({
    id: text,
    kind: z.enum(["user_requirement", "tool_execution", "assistant_assertion", "structured_assistant_claim"]),
    text,
    verdict: z.enum(["PASS", "FAIL", "UNSURE"]),
    basis: z.enum(["check", "judge", "transcript", "none"]),
    evidence: text,
  }),
});

const usage = { promptTokens: number, completionTokens: number, estimatedUsd: maybeNumber };

export const taskDetail = z.object({
  task: z.object({
    ...taskHead,
    session_id: text,
    parent_task_id: maybeText,
    follows_task_id: maybeText,
    children: texts,
    cwd: text,
    caller: maybeText,
    result: maybeText,
    truncated: flag,
    output: z.unknown(),
    files_changed: texts,
    report: z.nullable(report),
    worktree: z.nullable(z.object({ path: text, branch: text })),
    cost: z.looseObject({
      ...usage,
      totalTokens: number,
      costUnreconciled: flag,
      perModelBreakdown: listOf({ ...usage, model: text, provider: text, requests: number, unmeteredRequests: number }),
    }),
  }),
  brief: z.object({
    title: text,
    text,
    requirements: listOf({
      id: text,
      text,
      section: z.enum(["acceptance", "deliverable", "constraint", "out_of_scope"]),
      hidden: flag,
    }),
    fields: z.record(text, text),
  }),
}) satisfies Of<{ task: Omit<Shape.Task, "output" | "cost">; brief: Shape.TaskDetail["brief"] }>;

export const tree = z.object({
  now: number,
  nodes: listOf({
    task_id: text,
    depth: number,
    title: text,
    status,
    confidence: z.nullable(confidence),
    created: number,
    started: maybeNumber,
    ended: maybeNumber,
    marks: listOf({ kind: z.enum(["crash", "resume", "correction", "steer"]), at: number }),
  }),
}) satisfies Of<Shape.Tree>;

export const eventPage = z.object({
  events: z.array(z.looseObject({ type: text, seq: number, at: number })),
  more: flag,
});

export const diff = z.object({ diff: text });

export const plan = z.object({
  title: text,
  checks: listOf({
    id: text,
    text,
    hidden: flag,
    by: z.enum(["check", "check and judge", "judge", "nothing"]),
    steps: texts,
    hint: z.optional(text),
  }),
}) satisfies Of<Shape.Plan>;

export const mergeResult = z.object({
  status: z.enum(["merged", "up_to_date", "conflict", "checks_failed", "blocked"]),
  branch: text,
  checkout: text,
  commit: text,
  conflicts: texts,
  report: z.nullable(report),
  error: maybeText,
}) satisfies Of<Shape.MergeResult>;

export const attention = z.object({
  items: listOf({
    kind: z.enum(["escalated", "unsure", "orphaned", "overdue", "failed_schedule"]),
    title: text,
    why: text,
    task_id: maybeText,
    at: maybeText,
  }),
});

export const schedules = z.object({
  scheduler_running: flag,
  jobs: listOf({
    job_id: text,
    name: text,
    schedule: text,
    timezone: text,
    paused: flag,
    next_run_at: maybeText,
    runs: listOf({ at: text, status: text, why: maybeText, task_id: maybeText }),
  }),
});

export const vault = z.object({
  path: maybeText,
  briefs: listOf({ name: text, title: text, state: text, overdue: flag, task_id: maybeText, confidence: maybeText }),
});

export const runners = z.object({
  backlog: number,
  cwd: text,
  runners: listOf({ id: text, host: text, pid: number, alive: flag, running: number }),
});

export const spend = z.object({
  rows: listOf({ day: text, model: text, requests: number, tokens: number, usd: maybeNumber }),
});

/** The tasks that changed, and their roots. */
export const changed = z.object({ ids: texts });
