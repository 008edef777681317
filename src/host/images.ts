import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { DeputeError, hasCode, messageOf } from "../core/errors.ts";
import { IMAGE, type ImagePiece, joinOffHeap, pieceKey } from "../core/images.ts";
import { LIMITS } from "../core/limits.ts";
import type { Records } from "../core/records.ts";
import { expandTilde } from "../core/tilde.ts";
import type { Policy } from "../core/workspace.ts";
import { resolveLinks } from "./paths.ts";
import { accessTo, denial } from "./policy.ts";

export interface ImageOptions {
  readonly cwd: string;
  /** Given when a model names the images: it may send only what it may read. */
  readonly policy?: Policy;
}

/** The formats that every provider takes, by their first bytes in hexadecimal. */
const SIGNATURES = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
};

const LONGEST_INLINE = 1024 * 1024;
/** Small, since records are copied and pruned hundreds at a time. */
const PIECE_CHARS = 128 * 1024;

const TOO_LARGE = `is larger than the limit of ${LIMITS.imageBytes / 2 ** 20} MB. Scale it down.`;

/** Turns paths and URLs into URLs for a model. A web address is passed on as it is, and never fetched here. */
export async function loadImages(sources: readonly string[], options: ImageOptions): Promise<string[]> {
  if (sources.length > LIMITS.images) {
    const message = `${sources.length} images exceed the limit of ${LIMITS.images} for a task. Send fewer.`;
    throw new DeputeError("invalid_input", message);
  }
  const urls: string[] = [];
  for (const source of sources) urls.push(await loadImage(source.trim(), options));
  return urls;
}

/** Moves the data of each large image to the store, where it stays as long as the task `ownerId` does. */
export async function storeImages(records: Records, ownerId: string, urls: readonly string[]): Promise<string[]> {
  const stored: string[] = [];
  for (const url of urls) {
    const isLarge = url.length > LONGEST_INLINE && url.startsWith("data:");
    stored.push(isLarge ? await storeImage(records, ownerId, url) : url);
  }
  return stored;
}

async function storeImage(records: Records, ownerId: string, url: string): Promise<string> {
  const start = url.indexOf(",") + 1;
  const standIn = `stored-${ownerId}-${createHash("sha256").update(url, "latin1").digest("hex")}`;
  const pieces = Array.from({ length: Math.ceil((url.length - start) / PIECE_CHARS) }, (_, index) => {
    const from = start + index * PIECE_CHARS;
    const value: ImagePiece = { storedAt: Date.now(), base64: url.slice(from, from + PIECE_CHARS) };
    return { kind: IMAGE, key: pieceKey(standIn, index), value, dueAt: null, version: 0 };
  });
  // A refusal means that this task has stored this image already.
  await records.put(...pieces);
  return url.slice(0, start) + standIn;
}

function refusal(source: string, why: string): DeputeError {
  const shown = source.length > 200 ? `${source.slice(0, 60)}…` : source;
  return new DeputeError("invalid_input", `The image ${JSON.stringify(shown)} ${why}`);
}

async function loadImage(source: string, options: ImageOptions): Promise<string> {
  if (/^https?:\/\//i.test(source) && URL.canParse(source)) return new URL(source).href;
  const bytes = /^data:/i.test(source) ? decode(source) : await read(source, options);
  if (bytes.length > LIMITS.imageBytes) throw refusal(source, TOO_LARGE);
  const head = bytes.toString("hex", 0, 12);
  const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head)) ?? [];
  if (!type) throw refusal(source, "is not a PNG, JPEG, GIF or WebP image. Convert it to one of those.");
  return joinOffHeap(`data:${type};base64,`, Buffer.from(bytes.toString("base64"), "latin1"));
}

function decode(source: string): Buffer {
  const [header] = /^data:[^,]*;base64,/i.exec(source) ?? [];
  const data = source.slice(header?.length);
  // Buffer skips what is not base64, which would send a damaged picture.
  if (!header || /[^\w+/=\s-]/.test(data)) throw refusal(source, "is not of the form data:image/png;base64,DATA.");
  return Buffer.from(data, "base64");
}

async function read(source: string, { cwd, policy }: ImageOptions): Promise<Buffer> {
  if (/^(?!file:)[a-z][\w+.-]*:\/\//i.test(source)) {
    throw refusal(source, "is not a path, a valid http(s) URL or a data: URL.");
  }
  try {
    const path = /^file:/i.test(source) ? fileURLToPath(source) : expandTilde(source, homedir());
    const real = resolveLinks(resolve(cwd, path));
    if (policy && accessTo(policy, real) === "none") throw refusal(source, `is refused. ${denial(policy, real)}`);
    const stats = await stat(real);
    if (!stats.isFile()) throw refusal(source, "is not a file. Check the path.");
    if (stats.size > LIMITS.imageBytes) throw refusal(source, TOO_LARGE);
    return await readFile(real);
  } catch (error) {
    if (error instanceof DeputeError) throw error;
    if (hasCode(error, "ENOENT", "ENOTDIR")) throw refusal(source, `does not exist. Paths start from ${cwd}.`);
    if (hasCode(error, "ENAMETOOLONG")) throw refusal(source, "is too long for a path. Give its data as a data: URL.");
    throw refusal(source, `cannot be read: ${messageOf(error)}`);
  }
}
