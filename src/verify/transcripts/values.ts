import { parseJson } from "../../core/json.ts";

/** A JSON object written by another program: any field may be absent, or of any type. */
export type Row = Readonly<Record<string, unknown>>;

export const isRow = (value: unknown): value is Row =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const rowOf = (value: unknown): Row => (isRow(value) ? value : {});
export const rowsOf = (value: unknown): Row[] => (Array.isArray(value) ? value.filter(isRow) : []);
export const stringOf = (value: unknown) => (typeof value === "string" && value ? value : undefined);
export const numberOf = (value: unknown) => (typeof value === "number" && Number.isFinite(value) ? value : undefined);
export const idOf = (value: unknown) => stringOf(value) ?? numberOf(value)?.toString();
export const sumOf = (...values: unknown[]) => values.reduce<number>((sum, value) => sum + (numberOf(value) ?? 0), 0);

/** An object, given as one or as JSON text. */
export const objectOf = (value: unknown): Row =>
  rowOf(typeof value === "string" && /^\s*\{/.test(value) ? parseJson(value) : value);

/** A message's content: text, a list of parts, or a tool's structured result. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  if (!Array.isArray(content)) return isRow(content) ? JSON.stringify(content) : "";
  return content.flatMap((part) => stringOf(part) ?? stringOf(rowOf(part).text) ?? []).join("\n");
}

/** Epoch milliseconds, from ISO 8601 or from epoch seconds. */
export function timeOf(value: unknown): number | undefined {
  if (typeof value === "string") return numberOf(Date.parse(value));
  return typeof value === "number" ? Math.round(value < 1e11 ? value * 1000 : value) : undefined;
}
