import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** Resolves the links in an absolute path whose end may not exist yet. */
export function resolveLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === "/" ? path : join(resolveLinks(dirname(path)), basename(path));
  }
}
