import { existsSync } from "node:fs";
import { basename, isAbsolute, normalize, resolve } from "node:path";
import { realPath } from "./access.ts";

const PATH_CHARACTER = /[\p{L}\p{N}_./+-]/u;

/** Whether a call's JSON arguments name `path` by a whole word: app.py is not in test_app.py. */
export function mentions(json: string, path: string, cwd: string): boolean {
  const text = json
    .replace(/"\w+"\s*:/g, "")
    .replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (escaped) => JSON.parse(`"${escaped}"`));
  const name = basename(path);
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    const end = at + name.length;
    if (PATH_CHARACTER.test(text.charAt(end))) continue;
    let start = at;
    while (PATH_CHARACTER.test(text.charAt(start - 1))) start--;
    if (leadsTo(text.slice(start, end), path, cwd)) return true;
  }
  return false;
}

/** A word that names nothing in `cwd` may follow a `cd`. */
function leadsTo(word: string, path: string, cwd: string): boolean {
  const named = resolve(cwd, word);
  return existsSync(named) ? realPath(named) === path : !isAbsolute(word) && path.endsWith(normalize(`/${word}`));
}
