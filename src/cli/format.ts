import { type Cost, dollars } from "../core/cost.ts";

export { dollars } from "../core/cost.ts";
export { duration, shortId } from "../core/text.ts";

export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? "" : "s"}`;

/** A `+` says that some requests reported no usage. */
export function tokens({ totalTokens: n, perModelBreakdown }: Cost): string {
  const figure = n < 1000 ? `${n}` : n < 999_950 ? `${(n / 1e3).toFixed(1)}k` : `${(n / 1e6).toFixed(2)}M`;
  return perModelBreakdown.some((model) => model.unmeteredRequests > 0) ? `${figure}+` : figure;
}

export function spend(cost: Cost): string {
  if (cost.perModelBreakdown.length === 0) return "no tokens";
  return `${tokens(cost)} tokens · ${cost.estimatedUsd === null ? "cost " : ""}${dollars(cost.estimatedUsd)}`;
}

/** Aligns cells by their length, so free text belongs in the last column. */
export function columns(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length);
  const line = (row: readonly string[]) => row.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
