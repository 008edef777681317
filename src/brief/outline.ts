import { BLOCK_LEVEL, type Line, readLines } from "./lines.ts";
import { isGraded, kindOfName, type SectionKind } from "./sections.ts";

/** Consecutive lines of one kind of section. Those of a hidden run are withheld from the worker. */
export interface Run {
  readonly kind: SectionKind | undefined;
  /** The lines to take bullets from. */
  readonly lines: Line[];
  source: string;
}

interface Open {
  readonly opener: Line;
  readonly kind: SectionKind | undefined;
  /** A bullet, or text after the label's colon, has been seen. */
  filled: boolean;
  /** Its bullets come in groups, under labels of their own. */
  grouped: boolean;
}

const HIDDEN_TAG =
  /^[*_]{0,2}[([]hidden(?: check)?[)\]][*_:]{0,3}|[*_]{0,2}[([]hidden(?: check)?[)\]][*_.]{0,3}$|<!-- ?hidden ?-->$/i;

/** A single bullet marked as hidden reads as a label with the bullet as its text. */
function asHiddenLabel(line: Line): Line {
  if (line.type !== "bullet" || !/hidden/i.test(line.text)) return line;
  const text = line.text.replace(/^\[.?\]\s*/, "");
  if (HIDDEN_TAG.test(text)) {
    return { ...line, type: "label", kind: "hidden", listed: true, text: text.replace(HIDDEN_TAG, "").trim() };
  }
  const [label] = readLines(`- ${text}`);
  return label?.kind === "hidden" ? { ...line, ...label, source: line.source, indent: line.indent } : line;
}

function closes({ opener, kind, filled, grouped }: Open, line: Line, afterBlank: boolean): boolean {
  if (line.type === "blank" || line.type === "comment") return false;
  if (line.type === "end") return opener.level === BLOCK_LEVEL || (opener.type === "label" && kind !== "hidden");
  if (opener.type === "heading") return line.type === "heading" && (line.level ?? 0) <= (opener.level ?? 0);
  if (line.type === "heading") return line.level !== BLOCK_LEVEL;
  if (opener.listed) return line.indent <= opener.indent && (line.type !== "prose" || afterBlank);
  if (line.type === "label" && !line.listed)
    return line.kind !== undefined || (kind !== "hidden" && filled && !grouped);
  if (opener.text !== "" && !isGraded(kind)) return true;
  return line.type === "prose" && afterBlank && filled && line.indent === 0 && !line.text.endsWith(":");
}

function kindUnder(outer: SectionKind | undefined, line: Line): SectionKind | undefined {
  if (outer === "hidden" || line.kind === "hidden") return "hidden";
  if (outer === "status") return outer;
  // Under Acceptance, "Validation" or "Output" is a group of criteria.
  const isGroup = line.kind === "validation" || line.kind === "output" || line.kind === "report";
  return isGraded(outer) && isGroup ? outer : (line.kind ?? outer);
}

function hiddenComment(line: Line): Run | undefined {
  const inner = line.text.slice("<!--".length, -"-->".length).trim();
  if (kindOfName(/^[^:\r\n]*/.exec(inner)?.[0] ?? "") !== "hidden") return undefined;
  return { kind: "hidden", source: line.source, lines: readLines(inner.replace(/^[^:\r\n]*:?/, "")) };
}

/** Sorts a brief's lines into runs, by the section that each lies in. */
export function outline(lines: readonly Line[]): Run[] {
  const runs: Run[] = [];
  const open: Open[] = [];
  let afterBlank = false;

  for (const written of lines) {
    const line = asHiddenLabel(written);
    const comment = line.type === "comment" && hiddenComment(line);
    if (comment) {
      runs.push(comment);
      continue;
    }
    const closed = open.findIndex((section) => closes(section, line, afterBlank));
    const closesHidden = closed >= 0 && line.type === "end" && open[closed]?.kind === "hidden";
    if (closed >= 0) open.length = closed;
    afterBlank = line.type === "blank";

    const outer = open.at(-1);
    const kind = closesHidden ? "hidden" : kindUnder(outer?.kind, line);
    const isLabel = line.type === "label";
    const opens = line.type === "heading" || (isLabel && kind !== outer?.kind);
    if (opens) open.push({ opener: line, kind, filled: isLabel && line.text !== "", grouped: false });
    else if (outer && isLabel && !outer.filled) outer.grouped = true;
    else if (outer && (line.type === "bullet" || line.type === "row")) outer.filled = true;

    let run = runs.at(-1);
    if (!run || run.kind !== kind || line.type === "heading") {
      run = { kind, lines: [], source: "" };
      runs.push(run);
    }
    run.source += line.source;
    // A label that opens no section, as in "**Speed:** under a second", is a part of its bullet.
    const keepsName = isLabel && !opens && line.kind !== kind;
    const named = `${line.name}: ${line.text}`.trim();
    run.lines.push(keepsName ? { ...line, type: line.listed ? "bullet" : "prose", text: named } : line);
  }
  return runs;
}
