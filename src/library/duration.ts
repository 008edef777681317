const PART = /(\d+(?:\.\d+)?|\.\d+) ?([a-z]+) ?/gy;

const UNITS: readonly (readonly [RegExp, ms: number])[] = [
  [/^ms$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

const unitOf = (name = "") => UNITS.find(([names]) => names.test(name))?.[1] ?? Number.NaN;

/** The length of lower-case text such as `90s`, `2 weeks` or `1h30m`. Anything else is `NaN`. */
export function millisecondsOf(text: string): number {
  const parts = [...text.matchAll(PART)];
  if (!text || parts.map(([part]) => part).join("") !== text) return Number.NaN;
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * unitOf(unit), 0);
}
