import type { TaskEvent } from "../../core/events.ts";
import * as z from "../../core/schema.ts";
import type { TaskContext } from "../../core/worker.ts";

const maybe = <Schema extends z.ZodMiniType>(schema: Schema) => z._default(z.nullable(schema), null);
const text = maybe(z.string());
const amount = maybe(z.number().check(z.gte(0)));
const spend = {
  model: text,
  provider: text,
  requests: amount,
  promptTokens: amount,
  completionTokens: amount,
  estimatedUsd: amount,
};

const cost = z.object({
  ...spend,
  billingProvider: text,
  costSource: text,
  perModelBreakdown: maybe(z.array(z.object(spend))),
});

const report = z.object({
  confidence: z.enum(["PERFECT", "VERIFIED", "PARTIAL", "FEEDBACK", "FAILED"]),
  status: z.enum(["verified", "failed", "unsure"]),
  evidence_tier: z.enum(["T0", "T1", "T2", "T3"]),
  claims: z.array(
    z.object({
      id: z.string(),
      kind: z.enum(["user_requirement", "tool_execution", "assistant_assertion", "structured_assistant_claim"]),
      text: z.string(),
      verdict: z.enum(["PASS", "FAIL", "UNSURE"]),
      basis: z.enum(["check", "judge", "transcript", "none"]),
      evidence: z.string(),
      callId: z.optional(z.string()),
    }),
  ),
});

/** A host's account of a task that has ended. A cost or report that cannot be read does not lose the rest. */
export const resultSchema = z.object({
  task_id: z.string(),
  session_id: text,
  status: z.string(),
  result: text,
  error: text,
  cost: z.catch(maybe(cost), null),
  report: z.catch(maybe(report), null),
});

type Result = z.infer<typeof resultSchema>;
export type Snapshot = z.infer<typeof cost>;

/** A turn that has left, or may have, and whose result is not in yet. */
export type Sent = {
  /** The local task. */
  readonly owner: string;
  readonly key: string;
  readonly at: number;
  /** The host's task, once it is known. */
  readonly id: string | null;
};

/** The last result of the session, without its text. */
export type Ended = Omit<Result, "result"> & {
  readonly owner: string;
  readonly hostVerifies: boolean;
};

type Notes = {
  readonly sent?: Sent | null;
  readonly ended?: Ended;
  /** The last snapshot that was charged. */
  readonly charged?: Snapshot | null;
};

export const notesOf = ({ state }: TaskContext) => state.notes as Notes;
export const wentToHost = ({ notes }: TaskContext["state"]) => (notes as Notes).sent !== undefined;
export const noted = (notes: Notes): TaskEvent => ({ type: "worker.noted", notes });
