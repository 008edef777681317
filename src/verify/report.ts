import { type Cost, dollars } from "../core/cost.ts";
import type { GradedClaim, Report } from "../core/report.ts";
import type { TaskCost } from "../core/task.ts";

export const HEAD = ["id", "verdict", "basis", "claim", "evidence"];
export const ESCALATED = "Escalated: the work still fails after the last correction. A person must take over.";

type ReportCost = Cost & Pick<TaskCost, "expensiveToolsUsed">;

/** A code span that is safe as it stands, or else one character that Markdown would act on. */
const MARKUP = /(?<!`)`[^`|\\<[&]+`(?!`)|[\\|`*[<&~]|(?<![a-z\d])_|_(?![a-z\d])/gi;
const OWN_LINE = /(CONFIDENCE|STATUS|TIER)( *):/g;

/** One inert line: it cannot end a row, open a tag or a link, move a cursor, or spell one of the report's own lines. */
const quoted = (text: string) =>
  text
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, " ")
    .replace(MARKUP, (found) => (found.length > 1 ? found : `\\${found}`))
    .replace(OWN_LINE, "$1$2\\:");

export const unquoted = (cell: string): string => cell.replace(/\\(.)/g, "$1");

const row = (cells: readonly string[]) => `| ${cells.join(" | ")} |`;

const table = (head: readonly string[], rows: readonly (readonly string[])[]) =>
  [row(head), row(head.map(() => "---")), ...rows.map((cells) => row(cells.map(quoted)))].join("\n");

const DECLARATIONS: Readonly<Record<string, RegExp>> = {
  delegate_task: /\b(?:delegat|sub-?agent|child agent|swarm|fan[ -]out)/i,
  moa: /\bmoa\b|mixture[ -]of[ -]agents/i,
};
const FORBIDDING = /\b(?:no|not|never|without|don['’]t)\b[^.\n]{0,40}/gi;

function renderModes(modes: readonly string[], briefText: string | undefined): string[] {
  const asked = briefText?.replace(FORBIDDING, "");
  const isUndeclared = (mode: string) =>
    asked !== undefined && !(DECLARATIONS[mode]?.test(asked) ?? asked.includes(mode));
  const named = modes.map((mode) => `${quoted(mode)}${isUndeclared(mode) ? " (not declared in the brief)" : ""}`);
  return named.length > 0 ? [`Expensive modes: ${named.join(", ")}.`] : [];
}

function renderCost(cost: ReportCost | undefined): string[] {
  if (!cost || cost.perModelBreakdown.length === 0) return ["unavailable"];
  const price = (usd: number | null) => dollars(cost.costUnreconciled && usd === 0 ? null : usd);
  const rows = cost.perModelBreakdown.map(({ model, requests, promptTokens, completionTokens, estimatedUsd }) =>
    [model, requests, promptTokens, completionTokens, price(estimatedUsd)].map(String),
  );
  const total = cost.costUnreconciled ? "cost unreconciled: a usage or a price is unknown" : dollars(cost.estimatedUsd);
  return [
    table(["model", "requests", "tokens in", "tokens out", "estimate"], rows),
    `Total: ${cost.totalTokens} tokens, ${total}.`,
  ];
}

export function renderReport(
  report: Report,
  cost?: ReportCost,
  { briefText }: { briefText?: string | undefined } = {},
): string {
  const rank = ({ kind }: GradedClaim) => (kind === "user_requirement" ? 0 : 1);
  const claims = report.claims.toSorted((a, b) => rank(a) - rank(b));
  const blocks = [
    "## Report",
    `CONFIDENCE: ${report.confidence}`,
    `STATUS: ${report.status}`,
    `EVIDENCE_TIER: ${report.evidence_tier}`,
    ...(report.escalated ? [ESCALATED] : []),
    table(
      HEAD,
      claims.map(({ id, verdict, basis, text, evidence }) => [id, verdict, basis, text, evidence]),
    ),
    "### Cost",
    ...renderCost(cost),
    ...renderModes(cost?.expensiveToolsUsed ?? [], briefText),
  ];
  return `${blocks.join("\n\n")}\n`;
}
