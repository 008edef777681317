import { DeputeError } from "./errors.ts";
import type { Message } from "./message.ts";
import type { Records } from "./records.ts";

// A large image is kept out of the journal and off the heap. Its `data:` URL holds a stand-in, `stored-TASK-HASH`,
// and its base64 lies in records until it is put into the bytes of a request.

/** The kind of those records. Their keys are the stand-in and a serial number. */
export const IMAGE = "image";

export interface ImagePiece {
  readonly storedAt: number;
  readonly base64: string;
}

/** Base64, by its stand-in. */
export type StoredImages = ReadonlyMap<string, Uint8Array>;

const STAND_IN = /(?<=^data:[^,]+,)stored-\w+-\w+$/;

const standInOf = (url: string): string | undefined => STAND_IN.exec(url)?.[0];
export const ownerOfImage = (key: string): string => key.split("-")[1] ?? "";
export const withoutOwner = (url: string): string => url.replace(/,stored-\w+-/, ",");
export const pieceKey = (standIn: string, index: number): string => `${standIn}-${index}`;

export const imagesIn = (messages: readonly Message[]): string[] =>
  messages.flatMap((message) => (message.role === "user" && message.images) || []);

/** `undefined` if none of these URLs holds a stand-in. */
export async function readImages(records: Records, urls: readonly string[]): Promise<StoredImages | undefined> {
  const images = new Map<string, Buffer>();
  for (const standIn of new Set(urls.flatMap((url) => standInOf(url) ?? []))) {
    const pieces: Buffer[] = [];
    for (;;) {
      const record = await records.get<ImagePiece>(IMAGE, pieceKey(standIn, pieces.length));
      if (!record) break;
      pieces.push(Buffer.from(record.value.base64, "latin1"));
    }
    if (pieces.length === 0) throw new DeputeError("store_failed", "An image is gone from the store. Submit it again.");
    images.set(standIn, Buffer.concat(pieces));
  }
  return images.size > 0 ? images : undefined;
}

/** Pieces of JSON, with each image in the place of its stand-in. */
export function spliceImages(json: readonly Buffer[], images: StoredImages | undefined): readonly Buffer[] {
  if (!images) return json;
  let pieces = json;
  for (const [standIn, { buffer, byteOffset, length }] of images) {
    const base64 = Buffer.from(buffer, byteOffset, length);
    const splice = (piece: Buffer): Buffer[] => {
      const at = piece.indexOf(`${standIn}"`);
      return at < 0 ? [piece] : [piece.subarray(0, at), base64, ...splice(piece.subarray(at + standIn.length))];
    };
    pieces = pieces.flatMap(splice);
  }
  return pieces;
}

/** Node keeps a long string off the heap if it comes whole from a buffer. */
export const joinOffHeap = (header: string, base64: Uint8Array): string =>
  Buffer.concat([Buffer.from(header), base64]).toString("latin1");

/** The URL with its data, for code that must be given a string. */
export function wholeUrl(url: string, images: StoredImages | undefined): string {
  const base64 = images?.get(standInOf(url) ?? "");
  return base64 ? joinOffHeap(url.slice(0, url.indexOf(",") + 1), base64) : url;
}
