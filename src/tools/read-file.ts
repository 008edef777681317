import { isUtf8 } from "node:buffer";
import { closeSync, readSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "../core/schema.ts";
import type { Mask } from "../core/secrets.ts";
import { defineTool } from "./define.ts";
import { openRegular, readablePath } from "./files/access.ts";
import { stampOf, versionOf } from "./files/versions.ts";

const MOST_LINES = 2000;
const MOST_BYTES = 72_000;
/** Read beyond the limit, so that a key that straddles it is masked before the cut. */
const MARGIN = 8192;
const CHUNK_BYTES = 256 * 1024;
/** Past this size, the rest of a file is not read just to count its lines. */
const LARGEST_COUNTED = 64 * 1024 * 1024;
const NEWLINE = 10;

interface Page {
  readonly bytes: Buffer;
  readonly totalLines: number | null;
  readonly isBinary: boolean;
}

export const readFile = defineTool({
  name: "read_file",
  toolset: "file",
  readOnly: true,
  description: "Read a text file exactly as it is, up to 2000 lines a call. offset is the first line, from 1.",
  input: () => z.object({ path: z.string(), offset: z.optional(z.int()), limit: z.optional(z.int()) }),
  async run({ path, offset = 1, limit = MOST_LINES }, { workspace, mask, signal, sawFile }) {
    const real = readablePath(workspace, path);
    const first = Math.max(offset, 1);
    const count = limit > 0 ? Math.min(limit, MOST_LINES) : MOST_LINES;
    const { fd, stats } = openRegular(real);
    const version = versionOf(stampOf(stats));
    let page: Page;
    try {
      page = await readPage(fd, stats.size, first, first + count, signal);
    } finally {
      closeSync(fd);
    }
    sawFile(real, version, "read");
    const { content, truncated, hint } = present(page, first, count, mask);
    return {
      content,
      total_lines: page.totalLines,
      file_size: stats.size,
      truncated,
      is_binary: page.isBinary,
      is_image: page.isBinary && /\.(png|jpe?g|gif|webp|bmp|ico)$/i.test(real),
      hint,
    };
  },
});

/** Lines `first` up to, but without, `end`. Memory stays bounded whatever the size of the file. */
async function readPage(fd: number, size: number, first: number, end: number, signal: AbortSignal): Promise<Page> {
  const parts: Buffer[] = [];
  let room = MOST_BYTES + MARGIN;
  let line = 1;
  let endsLine = true;
  for (let position = 0; ; ) {
    // Asking for one byte more than the file has finds its end without another read.
    const buffer = Buffer.allocUnsafe(size > 0 ? Math.min(size + 1, CHUNK_BYTES) : CHUNK_BYTES);
    const chunk = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));
    if (position === 0 && chunk.includes(0)) return { bytes: Buffer.alloc(0), totalLines: null, isBinary: true };
    let from = line >= first ? 0 : chunk.length;
    let to = line >= end ? 0 : chunk.length;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) {
      line++;
      if (line === first) from = at + 1;
      if (line === end) to = at + 1;
    }
    const part = chunk.subarray(from, Math.min(to, from + room));
    if (part.length > 0) parts.push(part);
    room -= part.length;
    position += chunk.length;
    if (chunk.length > 0) endsLine = chunk.at(-1) === NEWLINE;
    const atEnd = chunk.length === 0 || (position === size && chunk.length < buffer.length);
    if (atEnd || (size > LARGEST_COUNTED && (line >= end || room === 0))) {
      const bytes = position === chunk.length ? part : Buffer.concat(parts);
      return { bytes, totalLines: atEnd ? line - Number(endsLine) : null, isBinary: false };
    }
    await nextTurn();
    signal.throwIfAborted();
  }
}

function present({ bytes, totalLines, isBinary }: Page, first: number, count: number, mask: Mask) {
  if (isBinary) return { content: "", truncated: false, hint: "Binary, or UTF-16. Inspect it with the terminal." };
  const hasBom = first === 1 && bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  let content = bytes.toString("utf8", hasBom ? 3 : 0);
  let next = first + count;
  let valid = bytes;
  const hints: string[] = [];
  const overflows = bytes.length === MOST_BYTES + MARGIN;
  if (overflows) {
    const kept = mask(content).slice(0, -MARGIN / 4);
    content = kept.slice(0, kept.lastIndexOf("\n") + 1) || kept;
    next = first + Math.max(content.split("\n").length - 1, 1);
    valid = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
    if (!content.endsWith("\n")) hints.push(`Line ${first} is too long and was cut. Use the terminal for its rest.`);
  }
  const hasMore = totalLines === null || next <= totalLines;
  if (hasMore) hints.push(`Go on with offset=${next}.`);
  else if (first > Math.max(totalLines, 1)) hints.push(`The file ends at line ${totalLines}.`);
  if (!isUtf8(valid)) hints.push("Not UTF-8: \uFFFD stands for other bytes. Edit it with the terminal.");
  return { content, truncated: hasMore || overflows, hint: hints.join(" ") || null };
}
