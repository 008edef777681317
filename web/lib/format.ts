export { dollars } from "../../src/core/cost.ts";
export { duration, oneLine, plain, shortId } from "../../src/core/text.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export const tokens = (count: number): string => compact.format(count);

/** `5m ago`, `in 2h`. */
export function fromNow(iso: string): string {
  const ms = Date.parse(iso) - Date.now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(ms) >= size) ?? [];
  if (unit && size) return relative.format(Math.trunc(ms / size), unit);
  return ms > 1000 ? "in under a minute" : "just now";
}
