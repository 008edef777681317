/** A Markdown table that also lines up in a terminal. The first `labels` columns are text, and the rest figures. */
export function markdownTable(header, rows, labels = 1) {
  const widths = header.map((title, i) => Math.max(3, title.length, ...rows.map((row) => row[i]?.length ?? 0)));
  const pad = (cell, i) => (i < labels ? cell.padEnd(widths[i]) : cell.padStart(widths[i]));
  const rule = widths.map((width, i) => "-".repeat(width - 1) + (i < labels ? "-" : ":"));
  return [header, rule, ...rows]
    .map((row) => `| ${header.map((_, i) => pad(row[i] ?? "", i)).join(" | ")} |`)
    .join("\n");
}
