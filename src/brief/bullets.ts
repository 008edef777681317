import type { Line } from "./lines.ts";

interface Item {
  text: string;
  readonly indent: number;
  readonly prose: boolean;
  readonly children: Item[];
}

const DEEPEST = 16;
/** A longer parent is not repeated before each child. */
const LONGEST_LEAD = 300;

const DECORATIONS = [
  /^\[(?:[ xX~/-]?|[✅☐☑✓✔❌]\ufe0f?)\](?!\()\s*/,
  /^[✅☐☑✓✔❌⬜]\ufe0f?\s*/,
  /^(?:#\d+|\d+(?:\.\d+)*[.)]|\d+\.\d+(?= [A-Z][a-z]))\s+/,
  /^(?:\*\*)?(?:(?:AC|SC|N?FR|REQ|DOD|WP)[- ]?\d+(?:\.\d+)*|T\d{3,})(?:[:.]?\*\*[:.]?|[:.])?\s+(?:[-–—] )?/,
  /^(?:\[(?:P|US\d+)\]\s*)+/,
  /\s?[✅✓✔]\ufe0f?$/,
];

/** A bullet without its checkbox, number or id. */
export const undecorated = (text: string) =>
  DECORATIONS.reduce((rest, decoration) => rest.replace(decoration, ""), text.trim()).trim();

const leadsIn = (text: string) => /[:：]\**$|^\*\*[^*]+\*\*$/.test(text);
const isFragment = ({ text, children }: Item) =>
  children.length === 0 && /^(?:`[^`]+`|[!-~]+)(?: \([^()]*\))?[,.;]?$/.test(text);
const isAside = (text: string) => /^[*_]*(?:note|none|n\/a|tbd)[*_]*(?:[:：]|\.?$)/i.test(text);

/** "The work is done when:" adds nothing to its bullets, where "Do not touch:" turns their meaning round. */
const isPreamble = (text: string) =>
  /\b(?:following|below|done|complete|criteria|accepted|all of)\b/i.test(text) &&
  !/\b(?:not|no|none|never|one of|any of|either|files?|commands?)\b/i.test(text);

/** Whether a line of prose is the rest of the sentence before it. */
const continues = (before: string, text: string) =>
  !/[.!?:。：]$/.test(before) &&
  (/^[a-z(]/.test(text) || before.length > 70 || /(?:,| and| or| the| with)$/.test(before));

function textOfFence({ text, name = "" }: Line, alone: boolean): string {
  const lines = text.split(/[\r\n]+/).map((line) => line.trim());
  const code = lines.filter(Boolean);
  const isShell = /^(?:(?:ba|z)?sh|shell)$/.test(name) || (name === "" && code.length === 1);
  const isScript = isShell && !code.some((line) => /^[#$]|[\\|&{]$| #|\b(?:do|then)$|<</.test(line));
  const span = (inner: string) => (inner.includes("`") ? `\`\` ${inner} \`\`` : `\`${inner}\``);
  if (code.length === 0) return "";
  return isScript ? `${span(code.join(" && "))}${alone ? " passes" : ""}` : code.map(span).join(" ");
}

function textOfRow(row: string): string {
  // A bar inside backticks is a shell pipe.
  const cells = row.match(/(?:`[^`]*`|\\\||[^|])+/g) ?? [];
  const texts = cells.map((cell) => undecorated(`${cell.trim()} `.replaceAll("\\|", "|")));
  return texts.filter((text, index) => text && !(index === 0 && /^(?:#?\d+\.?|[A-Z]+-?\d+)$/.test(text))).join(": ");
}

const isDivider = (line: Line | undefined) =>
  line !== undefined && /^[-:| ]+$/.test(line.text) && line.text.includes("|");

function readItems(lines: readonly Line[], everyFence: boolean): Item[] {
  const roots: Item[] = [];
  let path: Item[] = [];
  let previous: Line | undefined;
  let inTable = false;

  function add(text: string, indent: number, prose: boolean) {
    const item = { text, indent, prose, children: [] };
    path = path.filter((above, depth) => depth < DEEPEST && above.indent + 1 < indent);
    (path.at(-1)?.children ?? roots).push(item);
    path.push(item);
  }

  lines.forEach((line, index) => {
    const last = path.at(-1);
    const afterBlank = previous?.type === "blank";
    const indented = last !== undefined && !last.prose && line.indent > last.indent;
    inTable = isDivider(line) || line.type === "row" || (inTable && line.type === "prose" && line.text.includes("|"));
    if (inTable) {
      if (!isDivider(line) && !isDivider(lines[index + 1])) add(textOfRow(line.text), line.indent, false);
    } else if (line.type === "bullet" || line.type === "label") {
      add(undecorated(line.text), line.indent, false);
    } else if (line.type === "fence") {
      if (last && (indented || leadsIn(previous?.text || last.text))) last.text += ` ${textOfFence(line, false)}`;
      else if (everyFence || !last) add(textOfFence(line, true), 0, false);
    } else if (line.type === "prose") {
      if (last && (indented || (!afterBlank && continues(previous?.text ?? "", line.text))))
        last.text += ` ${line.text}`;
      else {
        // The bullets after a lead-in are its children, though they are not indented.
        path = [];
        add(line.text, leadsIn(line.text) ? -2 : Number.POSITIVE_INFINITY, true);
      }
    }
    previous = line;
  });
  return roots;
}

function flatten(item: Item): string[] {
  const { children } = item;
  const text = item.text.trim();
  if (children.length === 0) return text && !isAside(text) && !(item.prose && leadsIn(text)) ? [text] : [];
  const fragments = children.filter(isFragment);
  const joined = (parts: string[], glue: string) => `${text}${leadsIn(text) ? "" : ":"} ${parts.join(glue)}`;
  const texts = (items: Item[]) => items.flatMap(flatten);

  if (text === "" || (item.prose && isPreamble(text) && fragments.length === 0)) return texts(children);
  if (fragments.length === children.length) return [joined(texts(children), ", ")];
  if (/\b(?:one of|any of|either)\b/i.test(text) || (leadsIn(text) && text.length > LONGEST_LEAD)) {
    return [joined(texts(children), "; ")];
  }
  if (leadsIn(text)) return texts(children).map((child) => `${text} ${child}`);
  const sentences = children.filter((child) => !isFragment(child));
  return [fragments.length > 0 ? joined(texts(fragments), ", ") : text, ...texts(sentences)];
}

/** The statements of one section, each on one line and able to stand alone. `everyFence` counts code blocks too. */
export function bulletsOf(lines: readonly Line[], everyFence = false): string[] {
  const items = readItems(lines, everyFence);
  const [first, second] = items;
  const introduces = first?.prose && first.children.length === 0 && second?.prose === false;
  return items
    .slice(introduces && /\b(?:following|below)\b/i.test(first.text) && isPreamble(first.text) ? 1 : 0)
    .flatMap(flatten);
}
