import { readLines } from "./lines.ts";

export interface Scope {
  readonly verdict: "OK" | "CAUTION" | "SPLIT";
  readonly score: number;
  /** What moved the score, each with its points. */
  readonly reasons: readonly string[];
}

const LONG = 2000;
const VERY_LONG = 4000;
const MANY_BULLETS = 6;
const MANY_SECTIONS = 3;

const DELEGATION_PLAN = /^\W*(?:\d+\W+)?delegation\s+plan(?![a-z])/i;

/** Characters as a reader counts them, however the file was saved. */
export const lengthOf = (text: string): number => [...text.replace(/^\ufeff|\r(?=\n)/g, "").normalize()].length;

/** Judges from its shape whether a brief is too much for one task. Markup in a code block does not count. */
export function checkScope(text: string): Scope {
  const length = lengthOf(text);
  const lines = readLines(text);
  const bullets = lines.filter(({ type, listed }) => type === "bullet" || listed).length;
  const sections = lines.filter(({ type, level }) => type === "heading" && level === 2);

  const found: [points: number, reason: string][] = [];
  if (length >= VERY_LONG) found.push([2, `${length} characters (${VERY_LONG} or more)`]);
  else if (length >= LONG) found.push([1, `${length} characters (${LONG} or more)`]);
  if (bullets >= MANY_BULLETS) found.push([1, `${bullets} bullets (${MANY_BULLETS} or more)`]);
  if (sections.length >= MANY_SECTIONS) found.push([1, `${sections.length} sections (${MANY_SECTIONS} or more)`]);
  if (sections.some(({ text }) => DELEGATION_PLAN.test(text))) found.push([-1, "a delegation plan"]);

  const score = found.reduce((sum, [points]) => sum + points, 0);
  return {
    verdict: score <= 0 ? "OK" : score === 1 ? "CAUTION" : "SPLIT",
    score,
    reasons: found.map(([points, reason]) => `${points > 0 ? "+" : ""}${points} for ${reason}`),
  };
}
