import type { Run } from "./outline.ts";

const FIELD = /^\*\*([^*:：]{1,40})(?:[:：]\*\*|\*\*[:：])(.*)$/s;
const PLAIN_FIELD = /^(repo|repository|branch|due|deadline|report)[:：](.*)$/is;
const REPORT_PATH = /^[^\s:]+\.(?:md|markdown|txt|json|html)$/i;
const ALIASES = new Map([
  ["repository", "repo"],
  ["deadline", "due"],
  ["due date", "due"],
  ["branchname", "branch"],
]);

export type Field = readonly [key: string, value: string];

function reportPath({ source }: Run): string | undefined {
  const pathIn = (text: string) =>
    (text.match(/`[^`]+`|[^\s`"'()[\]*]+/g) ?? [])
      .map((word) => word.replace(/^`|[`.,:;]$/g, ""))
      .find((word) => REPORT_PATH.test(word.replaceAll(" ", "")));
  // "Compare with notes.md, and write to out.md" names two files.
  const destination = source.search(/\b(?:to|in|at|as):?\s+[`"'[*]*[^\s.]{1,200}\.\w/);
  return pathIn(source.slice(Math.max(destination, 0)));
}

/** The `**Key:** value` lines of a brief, and the path that its Report section names. */
export function readFields(runs: readonly Run[]): Field[] {
  const shown = runs.filter(({ kind }) => kind !== "hidden");
  const fields = shown.flatMap(({ lines }) =>
    lines.flatMap(({ type, source }) => {
      if (type === "fence" || type === "comment" || !/[:：]/.test(source)) return [];
      const parts = source.replace(/^[\s>]*(?:[-*+] )?/, "").split(/[·|•] ?(?=\*\*)/);
      return parts.flatMap((part): Field[] => {
        const [, key, value = ""] = FIELD.exec(part) ?? PLAIN_FIELD.exec(part) ?? [];
        return key ? [[key, value.trim().replace(/^`([^`]+)`$/, "$1")]] : [];
      });
    }),
  );
  const reports = ["report", "output"].flatMap((wanted) =>
    shown.filter(({ kind, source }) => kind === wanted && /report/i.test(source)),
  );
  const report = reports.map(reportPath).find(Boolean);
  return report ? [["report", report], ...fields] : fields;
}

/** By lower-case key, and under the usual name too. The first value of a key stands. */
export function indexFields(fields: readonly Field[]): Record<string, string> {
  const index = new Map<string, string>();
  for (const [written, value] of fields) {
    const key = written.trim().toLowerCase();
    for (const name of [key, ALIASES.get(key) ?? key]) if (value && !index.has(name)) index.set(name, value);
  }
  return Object.fromEntries(index);
}
