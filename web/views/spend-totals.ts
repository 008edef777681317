import type { Spend } from "../../src/doors/dashboard/shapes.ts";
import { dollars } from "../lib/format.ts";

export type Rows = Spend["rows"];

export const sum = (rows: Rows, field: "usd" | "tokens" | "requests"): number =>
  rows.reduce((total, row) => total + (row[field] ?? 0), 0);

export const isUnpriced = (row: Rows[number]): boolean => row.usd === null;

/** A total never passes an unknown cost off as free. */
export function costOf(rows: Rows): string {
  const known = dollars(sum(rows, "usd"));
  if (!rows.some(isUnpriced)) return known;
  return rows.every(isUnpriced) ? "unknown" : `${known} + unknown`;
}

/** The last UTC days, oldest first, as `2027-01-02`. */
export const lastDays = (count: number): string[] =>
  Array.from({ length: count }, (_, index) =>
    new Date(Date.now() - (count - 1 - index) * 86_400_000).toISOString().slice(0, 10),
  );

const dayFormat = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
export const dayName = (day: string): string => dayFormat.format(new Date(day));
