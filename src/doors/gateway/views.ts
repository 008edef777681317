import type { Task } from "../../core/task.ts";
import { GatewayError } from "./errors.ts";

export const hasEnded = ({ status }: Task): boolean => status !== "pending" && status !== "running";

export const seconds = (time: string): number => Math.floor(Date.parse(time) / 1000);

/** Where a schema was given, the answer is its JSON alone, without any fence or prose that the model put around it. */
export const answerOf = ({ output, result }: Task): string =>
  output === null ? (result ?? "") : JSON.stringify(output);

/** What OpenAI's shapes have no place for. */
export function extrasOf({ task_id, session_id, exit_reason, report, loops, files_changed, cost }: Task) {
  return { task_id, session_id, exit_reason, report, loops, files_changed, cost };
}

/**
 * Why an ended task has no answer to give, if it has none. The statuses are ones that no client retries: some ignore
 * `x-should-retry`, and would do the work again on a 5xx.
 */
export function failureOf(task: Task): GatewayError | undefined {
  const { task_id, status, exit_reason, report, error } = task;
  const details = () => ({ depute: { ...extrasOf(task), partial_output: task.result } });
  if (exit_reason && status !== "completed") {
    const message = `Run ${task_id} did not finish (${exit_reason}). ${error ?? ""}`.trim();
    return new GatewayError(424, `run_${exit_reason}`, message, details());
  }
  if (report?.confidence !== "FEEDBACK" && report?.confidence !== "FAILED") return undefined;
  const unmet = report.claims
    .filter(({ kind, verdict }) => kind === "user_requirement" && verdict !== "PASS")
    .map(({ verdict, text }) => `\n- ${verdict}: ${text}`);
  const message = `Run ${task_id} did not pass verification (${report.confidence}).${unmet.slice(0, 10).join("")}`;
  return new GatewayError(422, "verification_failed", message, details());
}

const STATUSES = {
  pending: "queued",
  running: "running",
  completed: "completed",
  failed: "failed",
  interrupted: "cancelled",
} as const;

/** A task in the shape of Hermes's runs. */
export function runOf(task: Task) {
  const failure = failureOf(task);
  const status = failure && task.status === "completed" ? "failed" : STATUSES[task.status];
  const { promptTokens, completionTokens, totalTokens } = task.cost;
  return {
    object: "hermes.run",
    run_id: task.task_id,
    status,
    session_id: task.session_id,
    created_at: seconds(task.created_at),
    output: status === "completed" ? answerOf(task) : null,
    error: failure?.message ?? null,
    usage: { input_tokens: promptTokens, output_tokens: completionTokens, total_tokens: totalTokens },
    depute: failure?.details.depute ?? extrasOf(task),
  };
}
