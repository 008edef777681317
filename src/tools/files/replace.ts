import { invalidInput } from "../../core/errors.ts";
import { toCrlf, usesCrlf } from "./edits.ts";

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");
const lineAt = (text: string, index: number): number => text.slice(0, index).split("\n").length;

/** Exact but for line endings: a looser match could silently edit the wrong place. */
export function replaceText(name: string, text: string, old: string, replacement: string, all: boolean): string {
  if (old === "")
    throw invalidInput("old_string is empty. Quote the text to replace, or use write_file for a new file.");
  if (old === replacement) throw invalidInput("old_string and new_string are the same, so there is nothing to change.");
  const plain = toLf(text);
  const wanted = toLf(old);
  const first = plain.indexOf(wanted);
  if (first < 0)
    throw invalidInput(`old_string is not in ${name}. ${describeMiss(plain.split("\n"), wanted.split("\n"))}`);
  const second = plain.indexOf(wanted, first + 1);
  if (second >= 0 && !all) {
    throw invalidInput(
      `old_string is in ${name} more than once, first at lines ${lineAt(plain, first)} and ${lineAt(plain, second)}. ` +
        "Add nearby lines to make it unique, or set replace_all.",
    );
  }
  // Walks the original beside its LF form, so that what is not replaced keeps its own line endings.
  let position = 0;
  function advance(length: number): string {
    const start = position;
    for (let i = 0; i < length; i++) position += text.startsWith("\r\n", position) ? 2 : 1;
    return text.slice(start, position);
  }
  const isCrlf = usesCrlf(text);
  const pieces = plain.split(wanted).slice(0, -1);
  const edited = pieces.map((piece) => {
    const kept = advance(piece.length);
    const removed = advance(wanted.length);
    return kept + ((isCrlf || usesCrlf(removed)) && !old.includes("\r") ? toCrlf(replacement) : replacement);
  });
  return edited.join("") + text.slice(position);
}

/** Quotes the part of the file that is most like what was wanted, so that the next try needs no further read. */
export function describeMiss(lines: readonly string[], wanted: readonly string[]): string {
  const wordsOf = (line: string) => line.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const sought = wanted.slice(0, 20).map((line) => new Set(wordsOf(line)));
  const scores = new Float64Array(lines.length);
  for (const [at, line] of lines.slice(0, 50_000).entries()) {
    const words = wordsOf(line.slice(0, 500));
    for (const [i, set] of sought.entries()) {
      const shared = words.filter((word) => set.has(word)).length;
      if (shared > 0 && at >= i) scores[at - i] = (scores[at - i] ?? 0) + shared / Math.max(words.length, set.size);
    }
  }
  const best = scores.reduce((most, score) => Math.max(most, score), 0);
  if (best < 0.3) return "Nothing like it is there. Read the file again.";
  const start = scores.indexOf(best);
  const closest = lines.slice(start, start + sought.length).join("\n");
  if (closest.length > 4000) return `The closest text is at line ${start + 1}. Read it again.`;
  return `Copy the text exactly, whitespace included. The closest is at line ${start + 1}:\n${closest}`;
}
