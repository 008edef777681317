import { createReadStream, statSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { hasCode } from "../core/errors.ts";
import { HEAD_BYTES, TAIL_BYTES } from "./wrapper.ts";

/** No secret is longer, so dropping this much at a cut leaves no half of one for the mask to miss. */
const SEAM_BYTES = 4096;

const DROPPED =
  `The output passed ${HEAD_BYTES / 2 ** 20} MB. What follows that is dropped, but for the last ` +
  `${TAIL_BYTES / 1024} KB once the command ends. To keep it all, send it to a file.`;

const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

/** Says so if a command's stream outgrew its file. */
export const lossIn = (file: string): string | undefined => (sizeOf(file) < HEAD_BYTES ? undefined : DROPPED);

/** All that was kept of a command's stream, with the gap marked if it outgrew its file. */
export async function readOutput(file: string): Promise<string> {
  if (sizeOf(file) < HEAD_BYTES) return (await readIfThere(file)).toString();
  return withTail(file, Buffer.concat(await createReadStream(file, { end: HEAD_BYTES - 1 }).toArray()));
}

/** Reads no more than it takes to show a stream's last `chars` characters. Mask it, then cut it to those. */
export async function readOutputEnd(file: string, chars: number): Promise<string> {
  const size = sizeOf(file);
  if (size === 0) return "";
  const end = Buffer.alloc(Math.min(size, 4 * chars + 64 * SEAM_BYTES));
  const handle = await open(file);
  await handle.read(end, 0, end.length, size - end.length).finally(() => handle.close());
  return size < HEAD_BYTES ? end.toString() : withTail(file, end);
}

async function withTail(file: string, head: Buffer): Promise<string> {
  const tail = await readIfThere(`${file}.tail`);
  return `${head.subarray(0, -SEAM_BYTES)}\n[... ${DROPPED} ...]\n${tail.subarray(SEAM_BYTES)}`;
}

/** Keeps the start and the end, where errors and summaries are. */
export function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit * 0.4).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(-limit * 0.6 + 100).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n[... ${text.length - head.length - tail.length} characters cut ...]\n${tail}`;
}

const readIfThere = (file: string): Promise<Buffer> =>
  readFile(file).catch((error) => (hasCode(error, "ENOENT") ? Buffer.alloc(0) : Promise.reject(error)));
