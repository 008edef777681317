import { styleText } from "node:util";
import { hasCode } from "../core/errors.ts";
import { EXIT } from "./exit-codes.ts";

/** A reader that goes away, as `head` does, is no error, and must not end a running task. */
export function guardStreams(): void {
  process.stderr.on("error", () => {});
  process.stdout.on("error", (error) => {
    if (hasCode(error, "EPIPE")) return;
    note(`depute: Could not write the output: ${error.message}`);
    process.exitCode = EXIT.failed;
  });
}

/** Results go to stdout. */
export function print(text: string): void {
  if (text) process.stdout.write(`${text}\n`);
}

/** JSON leaves DEL and the C1 controls as they are, and some terminals act on those. */
export const printJson = (value: unknown): void =>
  print(JSON.stringify(value, null, 2).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`));

let writeNote: ((text: string) => void) | undefined;

/** Progress, hints and errors go to stderr. */
export function note(text: string): void {
  if (writeNote) writeNote(text);
  else process.stderr.write(`${text}\n`);
}

/** A progress display takes the notes while it runs, to fit them in with its own output. */
export function divertNotes(to: typeof writeNote): void {
  writeNote = to;
}

export type Colour = "bold" | "dim" | "green" | "red" | "yellow" | "cyan";

export const paint = (colour: Colour, text: string, stream: NodeJS.WriteStream = process.stderr): string =>
  stream.isTTY && stream.hasColors() ? styleText(colour, text, { validateStream: false }) : text;
