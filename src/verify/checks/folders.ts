import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";

const MOST_FOLDERS = 2000;
const GENERATED = /^(?:\.(?!cargo$).*|node_modules|venv|site-packages|target|dist|build|__pycache__)$/;

/** What a project's own folders hold, whether or not git ignores it. Generated folders are named and not entered. */
export async function* entriesIn(cwd: string): AsyncGenerator<[path: string, entry: Dirent]> {
  const folders = [""];
  for (const folder of folders)
    for (const entry of await readdir(join(cwd, folder), { withFileTypes: true }).catch(() => [])) {
      const path = folder + entry.name;
      if (entry.isDirectory() && !GENERATED.test(entry.name) && folders.length < MOST_FOLDERS) folders.push(`${path}/`);
      yield [path, entry];
    }
}
