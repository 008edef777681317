const [ESC, BELL, CSI] = ["\x1b", "\x07", "\x9b"];

/** Colours and cursor moves, then titles and links. Any other escape is harmless once its ESC is gone. */
const ESCAPES = new RegExp(
  `(?:${ESC}\\[|${CSI})[0-?]*[ -/]*[@-~]|${ESC}\\]\\P{Cc}*(?:${BELL}|${ESC}\\\\)|${ESC}\\(B`,
  "gu",
);

/** Control characters but tab and newline, and the marks that reorder a line. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that a terminal can only display. Everything from a model, a tool or a brief goes through this. */
export const plain = (text: string): string => text.replace(ESCAPES, "").replace(UNSAFE, "");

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

/** The part of an id that is shown. Every command takes it in place of the whole. */
export const shortId = (id: string) => id.slice(0, 8);

export function duration(ms: number): string {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 10) return `${(Math.floor(Math.max(0, ms) / 100) / 10).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
}
