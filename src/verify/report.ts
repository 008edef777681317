import type { GradedClaim, Report } from "../core/report.ts";
import type { TaskCost } from "../core/task.ts";

/** One inert line: it cannot end a row, open a tag or a link, move a cursor, or spell one of the report's own lines. */
const quoted = (text: string) =>
  text
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, " ")
    .replace(/[\\|`*_[\]<>&#~]/g, "\\$&")
    .replace(/(CONFIDENCE|STATUS|TIER)(\s*):/gi, "$1$2&#58;");

const row = (cells: readonly string[]) => `| ${cells.join(" | ")} |`;

const table = (head: readonly string[], rows: readonly (readonly string[])[]) =>
  [row(head), row(head.map(() => "---")), ...rows.map((cells) => row(cells.map(quoted)))].join("\n");

const dollars = (usd: number | null) => {
  if (usd === null) return "unknown";
  return usd > 0 && usd < 0.0001 ? "under $0.0001" : `$${usd.toFixed(4)}`;
};

function renderCost(cost: TaskCost | undefined): string[] {
  if (!cost || cost.perModelBreakdown.length === 0) return ["unavailable"];
  const rows = cost.perModelBreakdown.map(({ model, requests, promptTokens, completionTokens, estimatedUsd }) =>
    [model, requests, promptTokens, completionTokens, dollars(estimatedUsd)].map(String),
  );
  const total = cost.costUnreconciled ? "cost unreconciled: a usage or a price is unknown" : dollars(cost.estimatedUsd);
  return [
    table(["model", "requests", "tokens in", "tokens out", "estimate"], rows),
    `Total: ${cost.totalTokens} tokens, ${total}.`,
    ...(cost.expensiveToolsUsed.length > 0 ? [`Expensive modes: ${quoted(cost.expensiveToolsUsed.join(", "))}.`] : []),
  ];
}

export function renderReport(report: Report, cost?: TaskCost): string {
  const rank = ({ kind }: GradedClaim) => (kind === "user_requirement" ? 0 : 1);
  const claims = report.claims.toSorted((a, b) => rank(a) - rank(b));
  const blocks = [
    "## Report",
    `CONFIDENCE: ${report.confidence}`,
    `STATUS: ${report.status}`,
    `EVIDENCE_TIER: ${report.evidence_tier}`,
    ...(report.escalated
      ? ["Escalated: the work still fails after the last correction. A person must take over."]
      : []),
    table(
      ["id", "verdict", "basis", "claim", "evidence"],
      claims.map(({ id, verdict, basis, text, evidence }) => [id, verdict, basis, text, evidence]),
    ),
    "### Cost",
    ...renderCost(cost),
  ];
  return `${blocks.join("\n\n")}\n`;
}
