import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DeputeError, messageOf } from "../core/errors.ts";
import { readHomeFile } from "./text-file.ts";

export type Env = Readonly<Record<string, string>>;

interface Entry {
  /** As written, with its line end. */
  readonly source: string;
  readonly name?: string;
  readonly value?: string;
}

const NAME = /^[A-Za-z_]\w*$/;
const BLANK = /[^\S\n]*(?:#[^\n]*)?(?:\n|$)/y;
const ASSIGNMENT = /[^\S\n]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[^\S\n]*=/y;
const QUOTED = /[^\S\n]*(?:"((?:[^"\\]|\\[\s\S])*)"|'([^']*)')/y;
const BARE = /(?![^\S\n]*["'“‘])[^\n]*/y;
const ESCAPES: Env = { n: "\n", r: "\r", t: "\t" };

/** Node's own parser skips or merges malformed lines in silence, and cannot say where an entry lies. */
function readEntries(path: string): Entry[] {
  const text = readHomeFile(path, "environment file").replace(/\r\n?/g, "\n");
  const entries: Entry[] = [];
  let at = 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const takeValue = () => {
    const [, double, single] = take(QUOTED) ?? [];
    const unescaped = double?.replace(/\\(["\\nrt])/g, (_, letter: string) => ESCAPES[letter] ?? letter);
    return unescaped ?? single ?? take(BARE)?.[0].split(/\s#/, 1)[0]?.trim();
  };
  while (at < text.length) {
    const start = at;
    const name = take(ASSIGNMENT)?.[1];
    const value = name && takeValue();
    if ((name && value === undefined) || !take(BLANK)) {
      const line = text.slice(0, start).split("\n").length;
      const fix = name ? "Put the value between a pair of straight quotes, or none." : "Write NAME=value, or # first.";
      throw new DeputeError("invalid_config", `${path}:${line}: this line cannot be read. ${fix}`);
    }
    entries.push({ source: text.slice(start, at), name, value });
  }
  return entries;
}

export const readEnvFile = (home: string): Env =>
  Object.fromEntries(readEntries(join(home, ".env")).flatMap(({ name, value }) => (name ? [[name, value ?? ""]] : [])));

const quote = (value: string) =>
  /^[\w@%+=:,./-]*$/.test(value)
    ? value
    : `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}"`;

/** Sets one variable in a home's `.env`, atomically and with mode 600. Other lines stay as they are. */
export function writeEnvValue(home: string, name: string, value: string): void {
  if (!NAME.test(name) || value.includes("\0")) {
    throw new DeputeError("invalid_input", "A variable needs a name of letters, digits and _, and text as its value.");
  }
  const link = join(home, ".env");
  const path = existsSync(link) ? realpathSync(link) : link;
  const entries = readEntries(path);
  const line = `${name}=${quote(value)}\n`;
  const lines = entries.map((entry) => (entry.name === name ? line : entry.source.replace(/\n?$/, "\n")));
  if (!entries.some((entry) => entry.name === name)) lines.push(line);

  const draft = `${path}.${process.pid}.${Math.random().toString(36).slice(2)}`;
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(draft, lines.join(""), { mode: 0o600, flag: "wx", flush: true });
    renameSync(draft, path);
  } catch (cause) {
    rmSync(draft, { force: true });
    const message = `Cannot write ${path}: ${messageOf(cause)}. Check its folder's permissions and free space.`;
    throw new DeputeError("invalid_config", message, { cause });
  }
}
