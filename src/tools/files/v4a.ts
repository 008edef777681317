import { invalidInput } from "../../core/errors.ts";
import { usesCrlf } from "./edits.ts";
import { describeMiss } from "./replace.ts";

interface Hunk {
  /** The text after each `@@`: lines to pass on the way to the change. */
  readonly anchors: string[];
  /** Each begins with a space, `-` or `+`. */
  readonly rows: string[];
  atEnd: boolean;
}

export interface Operation {
  readonly kind: "Add" | "Update" | "Delete";
  readonly path: string;
  moveTo?: string;
  readonly hunks: Hunk[];
}

const FORMAT =
  'Use "*** Update File: PATH" (or Add File, Delete File), then "@@", then lines that begin with " ", "-" or "+".';

export function parsePatch(patch: string): Operation[] {
  const lines = patch.split(/\r?\n/);
  const begin = lines.findIndex((line) => /^\*\*\* ?Begin Patch/.test(line));
  const end = lines.findLastIndex((line) => /^\*\*\* ?End Patch/.test(line));
  const operations: Operation[] = [];
  const rows = lines.slice(begin + 1, end < 0 ? undefined : end);
  for (const [i, line] of rows.entries()) {
    if (!parseLine(operations, line)) throw invalidInput(`Line ${begin + i + 2} of the patch is not valid. ${FORMAT}`);
  }
  if (operations.length === 0) throw invalidInput(`The patch names no file. ${FORMAT}`);
  for (const { kind, path, hunks, moveTo } of operations) {
    for (const { rows } of hunks) {
      while (rows.at(-1) === "") rows.pop();
      // A blank line inside a hunk has lost its first character.
      for (const [i, row] of rows.entries()) if (row === "") rows[i] = kind === "Add" ? "+" : " ";
    }
    if (kind === "Update" && !moveTo && !hunks.some(({ rows }) => rows.some((row) => row[0] !== " "))) {
      throw invalidInput(`The patch changes nothing in ${path}. ${FORMAT}`);
    }
  }
  return operations;
}

function parseLine(operations: Operation[], line: string): boolean {
  const [, verb, rest = ""] = /^\*\*\* ?(Add File|Update File|Delete File|Move File|Move to):(.+)$/.exec(line) ?? [];
  const path = rest.trim();
  const current = operations.at(-1);
  if (verb === "Move File") {
    const [from, moveTo] = path.split(" -> ");
    if (!from || !moveTo) return false;
    operations.push({ kind: "Update", path: from, moveTo, hunks: [] });
  } else if (verb === "Move to") {
    if (current?.kind !== "Update") return false;
    current.moveTo = path;
  } else if (verb) {
    operations.push({
      kind: verb === "Add File" ? "Add" : verb === "Delete File" ? "Delete" : "Update",
      path,
      hunks: [],
    });
  } else if (!current || current.kind === "Delete") {
    return line.trim() === "" || (current !== undefined && line.startsWith("-"));
  } else {
    return parseRow(current, line);
  }
  return true;
}

function parseRow({ kind, hunks }: Operation, line: string): boolean {
  let hunk = hunks.at(-1);
  if (line === "" && !hunk?.rows.length) return true;
  if (!hunk || (line.startsWith("@@") && hunk.rows.length > 0)) {
    hunk = { anchors: [], rows: [], atEnd: false };
    hunks.push(hunk);
  }
  if (line.startsWith("@@")) {
    const anchor = line.replace(/^@@( -\d+(,\d+)? \+\d+(,\d+)? @@.*)?|@@$/g, "").trim();
    if (anchor) hunk.anchors.push(anchor);
  } else if (/^\*\*\* ?End of File/.test(line)) hunk.atEnd = true;
  else if (line === "" || (kind === "Add" ? /^\+/ : /^[ +-]/).test(line)) hunk.rows.push(line);
  else return line.startsWith("\\ No newline");
  return true;
}

export function applyHunks(name: string, text: string, hunks: readonly Hunk[]): string {
  const eol = usesCrlf(text) ? "\r\n" : "\n";
  const unterminated = text !== "" && !text.endsWith("\n");
  const lines = text === "" ? [] : (unterminated ? text + eol : text).split(/(?<=\n)/);
  const bare = lines.map((line) => line.replace(/\r?\n$/, ""));
  const places = placesOf(bare, hunks);
  const output: string[] = [];
  let position = 0;
  for (const [i, hunk] of hunks.entries()) {
    if (hunk.rows.length === 0) continue;
    const start = locate(`Hunk ${i + 1} of ${name}`, bare, places, position, hunk);
    output.push(lines.slice(position, start).join(""));
    position = start;
    for (const row of hunk.rows) {
      if (row[0] === "+") output.push(row.slice(1) + eol);
      else if (row[0] === " ") output.push(lines[position++] ?? "");
      else position++;
    }
  }
  const result = output.join("") + lines.slice(position).join("");
  return unterminated ? result.replace(/\r?\n$/, "") : result;
}

/** The lines, in order, that are the given one but for white space at either end. */
type Places = (line: string) => readonly number[];

/** One pass over the file serves every hunk. */
function placesOf(lines: readonly string[], hunks: readonly Hunk[]): Places {
  const named = hunks.flatMap(({ anchors, rows }) => [...anchors, ...rows.map((row) => row.slice(1).trim())]);
  const places = new Map(named.map((line): [string, number[]] => [line, []]));
  for (const [at, line] of lines.entries()) places.get(line.trim())?.push(at);
  return (line) => places.get(line.trim()) ?? [];
}

function findAnchor(lines: readonly string[], places: Places, anchor: string, from: number): number | undefined {
  const whole = places(anchor).find((at) => at >= from);
  if (whole !== undefined) return whole;
  for (let at = from; at < lines.length; at++) if (lines[at]?.includes(anchor)) return at;
  return undefined;
}

function locate(label: string, lines: readonly string[], places: Places, position: number, hunk: Hunk): number {
  const { anchors, rows, atEnd } = hunk;
  const wanted = rows.filter((row) => row[0] !== "+").map((row) => row.slice(1));
  let anchored = -1;
  for (const anchor of anchors) {
    const next = anchored + 1;
    // Several hunks may name the same function, which then lies behind the position.
    anchored =
      findAnchor(lines, places, anchor, Math.max(position, next)) ?? findAnchor(lines, places, anchor, next) ?? -1;
    if (anchored < 0) break;
  }
  if (wanted.length === 0) {
    if (anchors.length === 0 || atEnd) return lines.length;
    if (anchored + 1 >= Math.max(position, 1)) return anchored + 1;
    throw invalidInput(`${label}: the line after @@ is not in the file, or not in order. Add context lines.`);
  }
  const from = Math.max(position, anchored, atEnd ? lines.length - wanted.length : 0);
  const rarest = wanted.reduce((best, line) => (places(line).length < places(best).length ? line : best));
  const lead = wanted.indexOf(rarest);
  for (const clean of [(line: string) => line, (line: string) => line.trimEnd()]) {
    const fits = (at: number) =>
      at + wanted.length <= lines.length && wanted.every((line, i) => clean(line) === clean(lines[at + i] ?? ""));
    const starts: number[] = [];
    for (const place of places(rarest)) {
      if (place - lead >= from && fits(place - lead) && starts.push(place - lead) === 2) break;
    }
    const [first, second] = starts;
    if (first === undefined) continue;
    if (second === undefined || anchored >= 0) return first;
    throw invalidInput(
      `${label} fits at lines ${first + 1} and ${second + 1}. Add context, or name its function after @@.`,
    );
  }
  throw invalidInput(`${label} does not fit, or is out of order. Nothing was changed. ${describeMiss(lines, wanted)}`);
}
