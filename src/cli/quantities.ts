import { usageError } from "./command.ts";

const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const PART = new RegExp(`(${NUMBER}) ?([a-z]+) ?`, "gy");

const UNITS: readonly (readonly [RegExp, seconds: number])[] = [
  [/^ms$/, 0.001],
  [/^(s|secs?|seconds?)$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
];

const numberOf = (text: string) => (new RegExp(`^${NUMBER}$`).test(text) ? Number(text) : Number.NaN);

/** `90s`, `10m`, `1h30m`, or a bare number of seconds. */
export function secondsOf(option: string, given: string): number {
  const text = given.trim().toLowerCase();
  const parts = [...text.matchAll(PART)];
  let seconds = numberOf(text);
  if (text && parts.map(([part]) => part).join("") === text) {
    const unitOf = (name = "") => UNITS.find(([names]) => names.test(name))?.[1] ?? Number.NaN;
    seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * unitOf(unit), 0);
  }
  if (Number.isFinite(seconds)) return seconds;
  throw usageError(`${option} needs a duration such as 90s, 10m or 1h30m, not "${given}".`);
}

export function dollarsOf(option: string, given: string): number {
  const usd = numberOf(given.trim().replace(/^\$/, ""));
  if (Number.isFinite(usd)) return usd;
  throw usageError(`${option} needs an amount such as 2 or 0.50, not "${given}".`);
}
