import { isUtf8 } from "node:buffer";
import { LIMITS } from "../core/limits.ts";
import { usageError } from "./command.ts";
import { note } from "./output.ts";

/** The text of an argument, where `-` stands for stdin. */
export const textOf = async (argument: string) => (argument === "-" ? await readStdin() : argument);

async function readStdin(): Promise<string> {
  if (process.stdin.isTTY) note("Type the brief, then Ctrl-D.");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > LIMITS.briefBytes)
      throw usageError("The brief on stdin is over the limit of 1 MB. Name files in it instead.");
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) || bytes.includes(0)) throw usageError("The brief on stdin is not UTF-8 text. Save it as UTF-8.");
  return new TextDecoder().decode(bytes);
}
