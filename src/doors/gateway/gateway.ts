import type { Context } from "hono";
import type { Authenticated, Door } from "../server/door.ts";
import type { Admitted, Intake, Submission } from "./intake.ts";
import type { Waits } from "./waits.ts";

export type Call = Context<Authenticated>;

/** What the gateway's handlers share. */
export interface Gateway {
  readonly door: Door;
  readonly intake: Intake;
  readonly waits: Waits;
  /** The name that `/models` lists. */
  readonly model: string;
}

export const submissionOf = (c: Call, body: string, turn: Submission["turn"], session?: string | null): Submission => ({
  caller: c.get("caller"),
  turn,
  body,
  session: session || c.req.header("x-hermes-session-id") || undefined,
  key: c.req.header("idempotency-key"),
  isRetry: Number(c.req.header("x-stainless-retry-count")) > 0,
});

/** Starts or rejoins the task, and names it in the headers of whatever answer follows. */
export async function admit({ intake }: Gateway, c: Call, submission: Submission): Promise<Admitted> {
  const admitted = await intake.admit(submission);
  c.header("x-depute-task-id", admitted.task.task_id);
  c.header("x-hermes-session-id", submission.session ?? admitted.task.session_id);
  if (admitted.replayed) c.header("idempotency-replayed", "true");
  return admitted;
}
