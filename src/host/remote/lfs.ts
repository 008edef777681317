import { createReadStream, statSync } from "node:fs";
import { join } from "node:path";
import { resolveLinks } from "../paths.ts";

const START = "version https://git-lfs";
const POINTER = /version https:\/\/git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n/g;

const fileOf = (repository: string, id: string) =>
  join(repository, "lfs", "objects", id.slice(0, 2), id.slice(2, 4), id);

/** The Git LFS objects that pointers in `content` name, of those that this repository holds. */
export function largeObjectsIn(repository: string, content: Buffer): string[] {
  const ids = new Set<string>();
  for (let at = content.indexOf(START); at >= 0; at = content.indexOf(START, at + 1)) {
    for (const [, id = ""] of content.toString("latin1", at, at + 1024).matchAll(POINTER)) ids.add(id);
  }
  // An agent can write there, and a link could lead to a file that is hidden from it.
  const isPlain = (file: string) => resolveLinks(file) === file && statSync(file, { throwIfNoEntry: false })?.isFile();
  return [...ids].filter((id) => isPlain(fileOf(repository, id)));
}

export async function holdsAny(repository: string, id: string, secrets: readonly string[]): Promise<boolean> {
  const overlap = Math.max(...secrets.map((secret) => Buffer.byteLength(secret)));
  let window = Buffer.alloc(0);
  for await (const chunk of createReadStream(fileOf(repository, id))) {
    window = Buffer.concat([window.subarray(-overlap), chunk]);
    if (secrets.some((secret) => window.includes(secret))) return true;
  }
  return false;
}
