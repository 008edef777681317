import { DeputeError } from "../core/errors.ts";
import { bulletsOf } from "./bullets.ts";
import { type Draft, toBullet } from "./draft.ts";
import { readFields } from "./fields.ts";
import { type Line, readLines } from "./lines.ts";
import { outline, type Run } from "./outline.ts";
import { isGraded } from "./sections.ts";

const CHECKBOX = /^\[[^\w]?x?\]\s/i;

/** A task list's own lines: each checkbox, with what is indented under it. */
function checkboxesOf({ lines }: Run) {
  let boxIndent = Number.POSITIVE_INFINITY;
  return lines.filter(({ type, text, indent }) => {
    if (type === "blank" || indent > boxIndent) return true;
    boxIndent = type === "bullet" && CHECKBOX.test(text) ? indent : Number.POSITIVE_INFINITY;
    return indent === boxIndent;
  });
}

/** With no acceptance section, the next best statement of what is wanted. */
function standIns(runs: readonly Run[]): Map<Run, string[]> {
  if (runs.some(({ kind }) => kind === "acceptance")) return new Map();
  const hasDeliverables = runs.some(({ kind }) => kind === "deliverable");
  // "Output: a list" in a sentence or two is an instruction, not a section.
  const sections = runs.filter(
    ({ kind, lines: [first] }) =>
      (kind === "validation" || (kind === "output" && !hasDeliverables)) &&
      (first?.type === "heading" || first?.source.includes("**") || (kind === "validation" && first?.text === "")),
  );
  if (sections.length > 0 || hasDeliverables) return new Map(sections.map((run) => [run, bulletsOf(run.lines)]));
  const rest = runs.filter(({ kind }) => !isGraded(kind) && kind !== "status" && kind !== "report");
  return new Map(rest.map((run) => [run, bulletsOf(checkboxesOf(run))]));
}

/** "Context & Constraints" mixes background with rules. Its prose is background. */
const statementsOf = ({ kind, lines }: Run) =>
  lines[0]?.type === "heading" && kind === "constraint" && /context/i.test(lines[0].text)
    ? lines.filter(({ type, indent }) => type !== "prose" || indent > 0)
    : lines;

const HIDDEN_HEADING = /^#{2,6} hidden checks[ \t]*$/im;

/** A block that was left open ends at the next block's fence, and may have taken in hidden checks on the way. */
function checkFence({ type, text }: Line): void {
  if (type !== "fence" || !HIDDEN_HEADING.test(text) || text.match(/^```/gm)?.length !== 1) return;
  throw new DeputeError("invalid_input", "A code block above the brief's hidden checks is never closed. Add its ```.");
}

export function readMarkdown(markdown: string): Draft {
  const lines = readLines(markdown);
  lines.forEach(checkFence);
  const runs = outline(lines);
  const others = standIns(runs);
  const shown = runs.filter(({ kind }) => kind !== "hidden");
  return {
    // A hidden check may end a line that the worker sees, and must not take the line end with it.
    text: runs
      .map(({ kind, source }, index) =>
        kind !== "hidden" ? source : runs[index - 1]?.source.endsWith(" ") ? "\n" : "",
      )
      .join(""),
    bullets: runs.flatMap((run) => {
      const texts = isGraded(run.kind) ? bulletsOf(statementsOf(run), run.kind === "hidden") : (others.get(run) ?? []);
      return texts.map((text) => toBullet(text, run.kind));
    }),
    fields: readFields(runs),
    title: shown.find(({ kind, lines: [first] }) => !isGraded(kind) && first?.level === 1)?.lines[0]?.text,
  };
}
