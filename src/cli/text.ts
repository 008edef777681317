import { stripVTControlCharacters } from "node:util";

/** Control characters but tab and newline, and the marks that reorder a line. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that a terminal can only display. Everything from a model, a tool or a brief goes through this. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(UNSAFE, "");

/** Plain text on one line, at most `limit` characters long. */
export function oneLine(text: string, limit = 100): string {
  // The first cut keeps the work small when the text is a whole file.
  const characters = [
    ...plain(text.slice(0, limit * 20))
      .replace(/\s+/g, " ")
      .trim(),
  ];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : characters.join("");
}
