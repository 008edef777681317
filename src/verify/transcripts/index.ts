import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { DeputeError, hasCode, messageOf } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Transcript } from "../../core/transcript.ts";
import { childFiles } from "./children.ts";
import { createLineReader } from "./lines.ts";

export type { HermesSession } from "../../core/transcript.ts";
export { readSessions } from "./hermes.ts";
export { createLineReader };

const LARGE_BYTES = 16 * 2 ** 20;
/** Part of the heap's limit, though nothing can be kept there. */
const YOUNG_HEAP_BYTES = 48 * 2 ** 20;

function refuseIfOver(bytes: number, subject: string): void {
  if (bytes <= LIMITS.transcriptBytes) return;
  const limit = `${LIMITS.transcriptBytes / 2 ** 20} MB`;
  throw new DeputeError("invalid_input", `${subject} is larger than the limit of ${limit}. Export one session.`);
}

/** Every call's output is kept, and a full heap would end the process with no word of why. */
async function refuseIfMemoryIsShort(subject: string, lineChars: number): Promise<void> {
  const { used_heap_size: used, heap_size_limit: limit } = (await import("node:v8")).getHeapStatistics();
  // A line is copied once to be joined and once to be parsed, at up to two bytes a character.
  if (used + 4 * lineChars < 0.8 * (limit - YOUNG_HEAP_BYTES)) return;
  const next = "Raise it with NODE_OPTIONS=--max-old-space-size=4096, or export one session.";
  throw new DeputeError("invalid_input", `${subject} does not fit in Node's memory limit. ${next}`);
}

export function readTranscriptText(text: string): Transcript {
  refuseIfOver(Buffer.byteLength(text), "The transcript");
  const reader = createLineReader();
  for (const line of text.split("\n")) reader.push(line);
  return reader.transcript();
}

export async function readTranscriptFile(path: string): Promise<Transcript> {
  const subject = `The transcript ${path}`;
  const reader = createLineReader(subject);
  let bytes = 0;

  async function feed(file: string) {
    refuseIfOver(bytes + (await stat(file)).size, subject);
    const decoder = new TextDecoder();
    let rest = "";
    for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) {
      // A pipe reports no size.
      bytes += chunk.length;
      refuseIfOver(bytes, subject);
      if (bytes > LARGE_BYTES) await refuseIfMemoryIsShort(subject, rest.length);
      const text = decoder.decode(chunk, { stream: true });
      if (!reader.recognised && text.includes("\0")) {
        throw new DeputeError("invalid_input", `${subject} is not UTF-8 text. Save it as UTF-8.`);
      }
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) reader.push(line);
    }
    reader.push(rest);
  }

  try {
    await feed(path);
    const transcript = reader.transcript();
    const files = await childFiles(path, transcript);
    if (files.length === 0) return transcript;
    for (const file of files) await feed(file);
  } catch (cause) {
    if (cause instanceof DeputeError) throw cause;
    const why = hasCode(cause, "ENOENT") ? "does not exist" : `cannot be read (${messageOf(cause)})`;
    throw new DeputeError("invalid_input", `${subject} ${why}. Check the path.`, { cause });
  }
  return reader.transcript();
}
