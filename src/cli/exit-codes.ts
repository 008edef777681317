import { hasCode } from "../core/errors.ts";
import type { Confidence, Report } from "../core/report.ts";
import type { Task } from "../core/task.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, needsReview: 3, timedOut: 124, stopped: 130 } as const;

const BY_CONFIDENCE: Record<Confidence, number> = {
  PERFECT: EXIT.ok,
  VERIFIED: EXIT.ok,
  FEEDBACK: EXIT.failed,
  PARTIAL: EXIT.needsReview,
  FAILED: EXIT.needsReview,
};

export const exitCodeOfReport = ({ confidence }: Report): number => BY_CONFIDENCE[confidence];

export function exitCodeOfTask({ exit_reason, report }: Pick<Task, "exit_reason" | "report">): number {
  if (exit_reason === "completed") return report ? exitCodeOfReport(report) : EXIT.ok;
  if (exit_reason === "interrupted") return EXIT.stopped;
  return exit_reason === "timeout" ? EXIT.timedOut : EXIT.failed;
}

export const exitCodeOfError = (error: unknown): number =>
  hasCode(error, "invalid_input", "invalid_config", "unknown_task", "no_sandbox", "conflict")
    ? EXIT.usage
    : EXIT.failed;
