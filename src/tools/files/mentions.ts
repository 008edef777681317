import { basename, normalize } from "node:path";

const PATH_CHARACTER = /[\p{L}\p{N}_./+-]/u;

/** Whether a call's JSON arguments hold `path`, or its last parts, as a whole word: app.py is not in test_app.py. */
export function mentions(json: string, path: string): boolean {
  const text = json.replace(/\\(?:u[\da-f]{4}|["\\/bfnrt])/gi, (escaped) => JSON.parse(`"${escaped.toLowerCase()}"`));
  const name = basename(path);
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    const end = at + name.length;
    if (PATH_CHARACTER.test(text.charAt(end))) continue;
    let start = at;
    while (PATH_CHARACTER.test(text.charAt(start - 1))) start--;
    if (path.endsWith(normalize(`/${text.slice(start, end)}`))) return true;
  }
  return false;
}
