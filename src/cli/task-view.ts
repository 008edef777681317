import type { Report } from "../core/report.ts";
import type { Task } from "../core/task.ts";
import { plain } from "../core/text.ts";
import type { TaskHandle } from "../library/api.ts";
import type { renderReport } from "../verify/report.ts";
import type { Context } from "./command.ts";
import { EXIT, exitCodeOfTask } from "./exit-codes.ts";
import { count, duration, shortId, spend } from "./format.ts";
import { note, paint } from "./output.ts";

export function stateOf({ orphaned, status, exit_reason }: Task): string {
  if (orphaned) return "orphaned";
  return status === "failed" && exit_reason !== "error" ? `failed (${exit_reason})` : status;
}

export const timeTaken = ({ created_at, ended_at }: Task) =>
  duration((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(created_at));

/** A line of the answer that a reader or a script could take for the report's. */
const GRADE_LINE = /^(?= *(?:CONFIDENCE|STATUS|EVIDENCE_TIER|Report):|## Report$)/gm;

/** Folded on a terminal, and whole in a pipe. */
export async function reportOf(
  report: Report,
  cost: Parameters<typeof renderReport>[1],
  briefText?: string,
): Promise<string> {
  if (process.stdout.isTTY) return (await import("./report-view.ts")).foldedReport(report);
  return plain((await import("../verify/report.ts")).renderReport(report, cost, { briefText })).trimEnd();
}

/** The answer, then the report. */
export async function answerOf({ result, report, cost }: Task, handle?: TaskHandle): Promise<string> {
  const answer = plain(result ?? "").trimEnd();
  if (!report) return answer;
  const rendered = await reportOf(report, cost, (await handle?.brief())?.text);
  return answer ? `${answer.replace(GRADE_LINE, "> ")}\n\n${rendered}` : rendered;
}

export const worktreeOf = ({ worktree }: Task) => worktree && plain(`${worktree.path} (branch ${worktree.branch})`);

export const canResume = (task: Task) => task.orphaned || (task.exit_reason ?? "completed") !== "completed";

/** The last lines on stderr: how the task ended, and what to do next. */
export function noteEnding(task: Task, { hint }: Context, resumable = canResume(task)): void {
  const code = exitCodeOfTask(task);
  const colour = code === EXIT.ok ? "green" : code === EXIT.failed ? "red" : "yellow";
  const facts = [
    paint(colour, task.report ? `${stateOf(task)}, ${task.report.confidence}` : stateOf(task)),
    task.loops > 0 && count(task.loops, "correction"),
    task.files_changed.length > 0 && `${count(task.files_changed.length, "file")} changed`,
    timeTaken(task),
    spend(task.cost),
  ];
  note(`${process.stderr.isTTY ? "\n" : ""}Task ${shortId(task.task_id)} ${facts.filter(Boolean).join(" · ")}`);
  if (task.error && task.status !== "interrupted") note(plain(task.error));
  if (task.truncated) note("The answer is incomplete.");
  if (task.worktree) {
    const id = shortId(task.task_id);
    note(`Worktree: ${worktreeOf(task)}`);
    const toMerge = task.worktree.path.startsWith("/") ? `. To merge: ${hint(`merge ${id}`)}` : "";
    if (task.files_changed.length > 0) note(`To review: ${hint(`diff ${id}`)}${toMerge}`);
  }
  if (resumable) note(`To go on: ${hint(`resume ${shortId(task.task_id)}`)}`);
}
