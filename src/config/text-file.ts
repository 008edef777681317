import { isUtf8 } from "node:buffer";
import { closeSync, openSync, readSync } from "node:fs";
import { DeputeError, type ErrorCode, hasCode, messageOf } from "../core/errors.ts";

export interface TextFileOptions {
  /** What the file is to the user, such as `brief`. */
  readonly what: string;
  readonly maxBytes: number;
  /** `invalid_input` unless given. */
  readonly code?: ErrorCode;
}

/** Shared, since reads are synchronous and a vault has thousands of briefs. */
let chunk: Buffer | undefined;

/** Stops just past the limit, and trusts no reported size: the path may be a pipe or a device. */
function readAtMost(path: string, maxBytes: number): Buffer {
  const file = openSync(path, "r");
  try {
    chunk ??= Buffer.allocUnsafe(64 * 1024);
    const chunks: Buffer[] = [];
    for (let total = 0; total <= maxBytes; ) {
      const length = readSync(file, chunk);
      if (length === 0) break;
      chunks.push(Buffer.from(chunk.subarray(0, length)));
      total += length;
    }
    return Buffer.concat(chunks);
  } finally {
    closeSync(file);
  }
}

function whyUnreadable(error: unknown): string {
  if (hasCode(error, "ENOENT", "ENOTDIR")) return "does not exist. Check the path.";
  if (hasCode(error, "EISDIR")) return "is a folder, not a file. Check the path.";
  if (hasCode(error, "EACCES", "EPERM")) return "cannot be read: permission denied. Check its owner and mode.";
  return `cannot be read: ${messageOf(error)}`;
}

/** UTF-8 text, without a byte order mark. */
export function readTextFile(path: string, { what, maxBytes, code = "invalid_input" }: TextFileOptions): string {
  const refusal = (why: string, cause?: unknown) => new DeputeError(code, `The ${what} ${path} ${why}`, { cause });
  let bytes: Buffer;
  try {
    bytes = readAtMost(path, maxBytes);
  } catch (error) {
    throw refusal(whyUnreadable(error), error);
  }
  if (bytes.length > maxBytes) {
    const limit = maxBytes % 2 ** 20 === 0 ? `${maxBytes / 2 ** 20} MB` : `${maxBytes} bytes`;
    throw refusal(`is larger than the limit of ${limit}. Shorten it.`);
  }
  if (!isUtf8(bytes) || bytes.includes(0)) throw refusal("is not UTF-8 text. Save it as UTF-8.");
  return new TextDecoder().decode(bytes);
}

/** One of a home's files, all of which are optional: a missing one is empty. */
export function readHomeFile(path: string, what: string): string {
  try {
    return readTextFile(path, { what, maxBytes: 2 ** 20, code: "invalid_config" });
  } catch (error) {
    if (error instanceof DeputeError && hasCode(error.cause, "ENOENT")) return "";
    throw error;
  }
}
