import { createInterface } from "node:readline";
import { print } from "../output.ts";
import type { Screen } from "./screen.ts";

/** One message a line on stdin, and only the answers on stdout. */
export function openPipes(): Screen {
  const reader = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY });
  // Taken at once, since a line that comes before the iterator is lost.
  const lines = reader[Symbol.asyncIterator]();
  return {
    live: false,
    messages: { [Symbol.asyncIterator]: () => lines },
    say: print,
    remember() {},
    close() {
      reader.close();
      process.stdin.destroy();
    },
  };
}
