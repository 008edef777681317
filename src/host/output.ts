import { readFile } from "node:fs/promises";
import { hasCode } from "../core/errors.ts";
import { HEAD_BYTES } from "./wrapper.ts";

/** No secret is longer, so dropping this much at a cut leaves no half of one for the mask to miss. */
const SEAM_BYTES = 4096;

/** All that was kept of a command's stream, with the gap marked if it outgrew its file. */
export async function readOutput(file: string): Promise<string> {
  const head = await readIfThere(file);
  if (head.length < HEAD_BYTES) return head.toString();
  const tail = await readIfThere(`${file}.tail`);
  const gap = `\n[... output past ${HEAD_BYTES / 2 ** 20} MB was cut; its end follows ...]\n`;
  return head.subarray(0, -SEAM_BYTES).toString() + gap + tail.subarray(SEAM_BYTES).toString();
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
