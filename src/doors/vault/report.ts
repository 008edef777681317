import type { Brief } from "../../core/brief.ts";
import { dollars } from "../../core/cost.ts";
import type { GradedClaim } from "../../core/report.ts";
import { hasPassed, type Task } from "../../core/task.ts";
import { oneLine, plain } from "../../core/text.ts";
import { renderReport } from "../../verify/report.ts";

interface VaultReport {
  readonly briefName: string;
  readonly brief: Brief;
  readonly task: Task;
  readonly diff?: string | undefined;
}

const MOST_DIFF_LINES = 400;

/** What a reader could take for one of the report's own lines, and what Obsidian's Templater runs even in a code block. */
const LIVE = /(?<=(?:RESULT|TASK|CONFIDENCE|STATUS|TIER) {0,9})(?=:)|(?<=<)(?=%)/g;

const inline = (text: string) =>
  oneLine(text, 500)
    .replace(/[\\`*[<&~]/g, "\\$&")
    .replace(LIVE, "\\");

/** A code block in a quotation: Markdown acts on none of it, and none of it starts a line. */
function block(text: string, language = "text"): string {
  const body = plain(text).replace(LIVE, "\\").trimEnd();
  const fence = "`".repeat((body.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return [fence + language, ...body.split(/[\n\u2028\u2029]/), fence].map((line) => `> ${line}`).join("\n");
}

const section = (title: string, lines: readonly string[], otherwise: string) => [
  `## ${title}`,
  lines.length > 0 ? block(lines.join("\n")) : otherwise,
];

const heading = (briefName: string, passed: boolean) => [
  `# Report: ${inline(briefName)}`,
  `RESULT: ${passed ? "passed" : "failed"}`,
];

function diffOf(diff: string): string[] {
  const lines = diff.trimEnd().split("\n");
  const more = lines.length - MOST_DIFF_LINES;
  const shown = lines.slice(0, MOST_DIFF_LINES).map((line) => line.slice(0, 500));
  return [block(shown.join("\n"), "diff"), ...(more > 0 ? [`${more} more lines: see \`depute diff\`.`] : [])];
}

const checkOutput = ({ verdict, text, evidence }: GradedClaim) =>
  `${verdict} ${text}\n${evidence.replace(/^/gm, "    ")}`;

/** The output has a section of its own, and would be one long line in the table. */
const withoutOutput = (claim: GradedClaim) =>
  claim.basis === "check" ? { ...claim, evidence: claim.evidence.replace(/\n.*/s, "") } : claim;

function ungraded({ cost }: Task): string {
  const price = dollars(cost.costUnreconciled ? null : cost.estimatedUsd);
  return `## Report\n\nNothing was verified.\n\n### Cost\n\nTotal: ${cost.totalTokens} tokens, cost ${price}.\n`;
}

export function renderVaultReport({ briefName, brief, task, diff }: VaultReport): string {
  const { report, worktree, exit_reason, error } = task;
  const claims = report?.claims ?? [];
  const unmet = claims.filter(({ kind, verdict }) => kind === "user_requirement" && verdict !== "PASS");
  const departures = [
    ...(exit_reason === "completed" ? [] : [`The task ended early (${exit_reason})${error ? `: ${error}` : "."}`]),
    ...(task.truncated ? ["The answer is incomplete."] : []),
    ...unmet.map(({ verdict, text }) => `${verdict === "FAIL" ? "Not met" : "Not confirmed"}: ${text}`),
  ];
  const facts = [
    `- Brief: ${inline(brief.title)}`,
    `- Folder: ${inline(worktree?.path ?? task.cwd)}`,
    worktree && `- Branch: ${inline(worktree.branch)}`,
    task.ended_at && `- Ended: ${task.ended_at}`,
    `- Corrections: ${task.loops}`,
  ];
  return [
    ...heading(briefName, hasPassed(task)),
    ...(report?.confidence === "PARTIAL" ? ["No check failed, but not every bullet could be confirmed."] : []),
    `TASK: ${task.task_id}`,
    facts.filter(Boolean).join("\n"),
    ...section("Files changed", task.files_changed, "None."),
    ...(diff?.trim() ? diffOf(diff) : []),
    ...section("Check output", claims.filter(({ basis }) => basis === "check").map(checkOutput), "No check was run."),
    ...section("Deviations", departures, "None found."),
    ...section("The worker's answer", task.result?.trim() ? [task.result] : [], "It gave none."),
    report
      ? renderReport({ ...report, claims: claims.map(withoutOutput) }, task.cost, { briefText: brief.text })
      : ungraded(task),
  ].join("\n\n");
}

/** For a brief that could not be run at all. */
export const renderFailureReport = ({ briefName, cause }: { briefName: string; cause: string }): string =>
  `${[...heading(briefName, false), "## Cause", block(cause)].join("\n\n")}\n`;

/** Reads back what either renderer wrote. `undefined` for any other text. */
export function resultOfReport(text: string): "passed" | "failed" | undefined {
  return /^RESULT: (passed|failed)\s*$/m.exec(text)?.[1] as "passed" | "failed" | undefined;
}
