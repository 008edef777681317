import { kindOfName, type SectionKind } from "./sections.ts";

// A Markdown parser is of little use here. Briefs mark sections in ways that Markdown does not know, hidden lines
// must be cut from the source exactly, and the time must stay linear whatever the text.

/** One line of a brief, or a whole fenced block. */
export interface Line {
  /** As written, with its line end. */
  readonly source: string;
  readonly type: "blank" | "heading" | "label" | "bullet" | "row" | "prose" | "fence" | "comment" | "end";
  /** Without its marker. For a label, what follows the colon. */
  readonly text: string;
  readonly indent: number;
  readonly level?: number;
  readonly kind?: SectionKind;
  /** A label's name, or a fence's language. */
  readonly name?: string;
  /** A label that is itself a bullet. */
  readonly listed?: boolean;
}

/** The level of a `<details>` block or a pair of marker comments: below every heading, and with an end of its own. */
export const BLOCK_LEVEL = 7;

const MARGIN = /^[\s>]*/;
const MARKER =
  /^(?:[-*+–—](?:\s+|$|(?=\[))|[•◦▪·☐☑✅✓✔]\ufe0f?\s*|\(?(?:\d{1,4}(?:\.\d{1,4})*|[a-z])[.)]\s+|\d{1,4}、|(?=\[[ xX]\]\s))/;
const FENCE = /^(`{3,}(?!.*`)|~{3,})\s*(\w*)/;
const RULE = /^[-*_= ]{3,}$/;
const BOLD_LABEL = /^[^\w*`]{0,6}(\*\*|__)([^*]{1,120}?)\1(\s?\([^()]{0,80}\))?\s?([:：]?)(.*)$/s;
const PLAIN_LABEL = /^([^:：`]{1,80})[:：](.*)$/s;
const HIDDEN_MID_LINE = /(?<=[.;!] )(?=(?:\*\*)?hidden (?:checks?|tests?)(?:\*\*)?:)/i;

export const withoutMarker = (text: string) => text.replace(MARKER, "");

function readLabel(text: string): Pick<Line, "name" | "text" | "kind"> | undefined {
  const [, , bold, suffix = "", colon, rest = ""] = BOLD_LABEL.exec(text) ?? [];
  if (bold && (colon || /[:：]$/.test(bold) || rest.trim() === "")) {
    return { name: bold.replace(/[:：]$/, ""), kind: kindOfName(bold + suffix), text: rest.trim() };
  }
  const [, name = text, value = ""] = PLAIN_LABEL.exec(text) ?? [];
  // Without emphasis, only a section's own name makes a label, and never a part of a sentence.
  const kind = name.length <= 80 && !/,|\.$|^\S+ \S+ \S+ \S+ [^(]*$/.test(name) ? kindOfName(name) : undefined;
  const isBare = name === text;
  if (!kind || (isBare && (!/^[A-Z\u0080-\uffff]|^hidden/.test(name) || / and /.test(name)))) return undefined;
  if (kind === "acceptance" && isBare && !/^(?:acceptance|success|definition|do|[^a-z])/i.test(name)) return undefined;
  return { name, kind, text: value.replace(/^[*_]+\s|^\s*[|>][-+]?\s*$/, "").trim() };
}

function readComment(text: string): Pick<Line, "type" | "text" | "kind" | "level"> {
  const [, name, edge] = /^<!--\s*(?:SECTION:)?([\w -]{1,40})[: ](BEGIN|START|END)\s*-->$/i.exec(text) ?? [];
  if (!name) return { type: "comment", text };
  const kind = kindOfName(name);
  return edge?.toUpperCase() === "END"
    ? { type: "end", text, kind }
    : { type: "heading", text: "", kind, level: BLOCK_LEVEL };
}

function readHeading(text: string): Pick<Line, "text" | "level"> | undefined {
  const [, hashes, gap, title = ""] = /^(#{1,6})(\s?)(.*)$/s.exec(text) ?? [];
  if (hashes && (gap || kindOfName(title))) return { level: hashes.length, text: title.trim() };
  const [, level, tagged] = /^(?:<details>\s*)?<(?:h([1-6])|summary)>(.*)$/i.exec(text) ?? [];
  return tagged ? { level: Number(level ?? BLOCK_LEVEL), text: tagged.replace(/<[^<>]*>/g, "").trim() } : undefined;
}

function readLine(source: string, next = ""): Line {
  const margin = MARGIN.exec(source)?.[0] ?? "";
  const text = source.slice(margin.length).trimEnd();
  if (text === "") return { source, type: "blank", text, indent: 0 };
  const indent = margin === "" ? 0 : margin.replace(/> ?/g, "").replaceAll("\t", "    ").length;
  const line = (type: Line["type"], said = text): Line => ({ source, type, text: said, indent });
  const heading = (name: string, level?: number): Line => {
    return { source, type: "heading", text: name, indent, level, kind: kindOfName(name) };
  };

  if (RULE.test(text) || /^<(?:details|\/?[uo]l)>$/.test(text)) return line("blank");
  if (text === "</details>") return line("end");
  if (text.startsWith("|")) return line("row");
  const marked = /^[#<]/.test(text) && readHeading(text);
  if (marked) return heading(marked.text, marked.level);

  const body = withoutMarker(text);
  const label = readLabel(body);
  if (body !== text) {
    const isSection = label?.kind && label.kind !== "other" && (label.kind === "hidden" || /[:：]|\*\*/.test(body));
    return isSection ? { source, type: "label", indent, listed: true, ...label } : line("bullet", body);
  }
  // An indented line is the rest of a bullet, whatever stands under it.
  const underline = indent < 2 && /^(=|-)\1{2,}$/.exec(next.trimEnd())?.[1];
  if (underline && !label?.text && (underline === "=" || label)) return heading(text, underline === "=" ? 1 : 2);
  if (label) return { source, type: "label", indent, ...label };
  return line(text.includes(" | ") && /^[-:| ]+\|[-:| ]+$/.test(next.slice(0, 80).trim()) ? "row" : "prose");
}

/** Splits a brief into lines whose sources, joined, give it back exactly. */
export function readLines(markdown: string): Line[] {
  const sources = markdown.match(/[^\r\n]*(?:\r\n?|\n)|[^\r\n]+/g) ?? [];
  const bare = (index: number) => (sources[index] ?? "").replace(MARGIN, "").trimEnd();
  const lines: Line[] = [];

  // A block that never closes is ordinary text, or it would swallow every section after it.
  const unclosed = new Set<string>();
  function findEnd(opener: string, from: number, closes: (text: string) => boolean): number | undefined {
    if (unclosed.has(opener)) return undefined;
    for (let index = from; index < sources.length; index++) if (closes(bare(index))) return index;
    unclosed.add(opener);
    return undefined;
  }

  for (let index = 0; index < sources.length; index++) {
    const text = bare(index);
    const [, fence, language] = FENCE.exec(withoutMarker(text)) ?? [];
    const end = fence
      ? findEnd(fence.slice(0, 8), index + 1, (one) => one.startsWith(fence) && /^[`~]+$/.test(one))
      : text.startsWith("<!--")
        ? findEnd("<!--", index, (one) => one.includes("-->"))
        : undefined;
    const source = sources[index] ?? "";
    if (end === undefined || (!fence && !bare(end).endsWith("-->"))) {
      if (end !== undefined && end > index) unclosed.add("<!--");
      const cut = source.search(HIDDEN_MID_LINE);
      if (cut > 0 && !text.startsWith("#") && readLine(source).kind !== "hidden") {
        lines.push(readLine(source.slice(0, cut)), readLine(source.slice(cut)));
      } else lines.push(readLine(source, sources[index + 1]));
      continue;
    }
    const block = sources.slice(index, end + 1);
    const whole = { source: block.join(""), indent: source.search(/\S/) };
    const code = block.slice(1, -1).join("");
    lines.push(
      fence
        ? { ...whole, type: "fence", name: language, text: code }
        : { ...whole, ...readComment(whole.source.trim()) },
    );
    index = end;
  }
  return lines;
}
