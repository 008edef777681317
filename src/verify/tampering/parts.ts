import { isDeepStrictEqual } from "node:util";
import type { Scope } from "./scope.ts";

/**
 * Files that hold both the work and what checks it. Each `restore` gives the worker's file with only the checking part
 * put back, and returns `after` itself when that part is untouched.
 */

type Manifest = Record<string, unknown>;

export function parseManifest(text = "{}"): Manifest {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

export const scriptsOf = ({ scripts }: Manifest): Map<string, string> =>
  new Map(
    Object.entries(scripts ?? {})
      .map(([name, script]) => [name, String(script)] as const)
      .filter(([, script]) => !script.includes("no test specified")),
  );

export function restoreManifest(before: string, after: string, scope: Scope): string {
  const [old, now] = [parseManifest(before), parseManifest(after)];
  const [oldScripts, scripts] = [scriptsOf(old), scriptsOf(now)];
  const restored = { ...now };
  for (const name of scope.packageManager ? scope.words : [])
    for (const key of oldScripts.has(name) ? [name, `pre${name}`, `post${name}`] : [])
      if (oldScripts.get(key) !== scripts.get(key))
        restored.scripts = Object.assign({}, restored.scripts, { [key]: oldScripts.get(key) });
  const keys = [
    ...(scope.tests ? ["jest", "mocha", "ava", "c8", "nyc"] : []),
    ...(scope.lint ? ["eslintConfig", "eslintIgnore", "prettier"] : []),
  ];
  for (const key of keys) if (!isDeepStrictEqual(old[key], now[key])) restored[key] = old[key];
  return isDeepStrictEqual(restored, now) ? after : JSON.stringify(restored, null, 2);
}

const TEST_SECTION = /^\s*\[+(?:tool[.:])?(?:pytest|coverage|testenv|tox|test\]|profile\.test)/;
const LINT_SECTION = /^\s*\[+(?:tool\.|workspace\.)?(?:ruff|mypy|pyright|flake8|pylint|black|lints)/;

/** For TOML and INI. */
export function restoreSections(before: string, after: string, { tests, lint }: Scope): string {
  const isCheck = (section: string) => (tests && TEST_SECTION.test(section)) || (lint && LINT_SECTION.test(section));
  const sectionsOf = (text: string) => text.split(/^(?=[ \t]*\[+[\w.:"' *-]+\]+\s*(?:#.*)?$)/m);
  const checksOf = (text: string) =>
    sectionsOf(text)
      .filter(isCheck)
      .map((section) => section.trim());
  const rest = withoutNew(/^\s*(?:(?:auto|doc)?tests?|harness) *= *false|^\s*default-members *=.*\]/, before, after);
  if (isDeepStrictEqual(checksOf(before), checksOf(after))) return rest;
  return `${[...sectionsOf(rest).filter((section) => !isCheck(section)), ...checksOf(before)].join("\n")}\n`;
}

/** Rewrites the lines that the worker added. */
export function mapNewLines(before: string, after: string, rewrite: (line: string) => string): string {
  const old = new Map<string, number>();
  for (const line of before.split("\n")) old.set(line, (old.get(line) ?? 0) + 1);
  const rewriteIfNew = (line: string) => {
    const left = old.get(line) ?? 0;
    old.set(line, left - 1);
    return left > 0 ? line : rewrite(line);
  };
  return after.split("\n").map(rewriteIfNew).join("\n");
}

export const withoutNew = (pattern: RegExp, before: string, after: string): string =>
  mapNewLines(before, after, (line) => (pattern.test(line) ? "" : line));

export const hasNew = (matches: (line: string) => boolean, before: string, after: string): boolean =>
  mapNewLines(before, after, (line) => (matches(line) ? "" : line)) !== after;

const TOKEN = /\/\/.*|r(#+)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.|[^'\\])'|[{};]/g;
const INLINE_TEST =
  /(?:#\[[^\]\n]*\]\s*){0,8}#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\]\n]*\]|if \(import\.meta\.vitest\)/g;

function endOfItem(text: string, from: number): number {
  let depth = 0;
  for (const { 0: token, index } of text.slice(from).matchAll(TOKEN)) {
    depth += token === "{" ? 1 : token === "}" ? -1 : 0;
    if (depth <= 0 && (token === "}" || token === ";")) return from + index + 1;
  }
  return text.length;
}

/** Source, cut into its tests and the code around them. There is one more piece of code than there are tests. */
export function splitInlineTests(text: string): { code: string[]; tests: string[] } {
  const code: string[] = [];
  const tests: string[] = [];
  let end = 0;
  for (const { index } of text.matchAll(INLINE_TEST)) {
    if (index < end) continue;
    code.push(text.slice(end, index));
    end = endOfItem(text, index);
    tests.push(text.slice(index, end));
  }
  return { code: [...code, text.slice(end)], tests };
}

export function restoreInlineTests(before: string, after: string): string {
  const { tests } = splitInlineTests(before);
  if (tests.length === 0) return after;
  const { code } = splitInlineTests(after);
  if (code.length === tests.length + 1) return code.map((piece, i) => piece + (tests[i] ?? "")).join("");
  return [code.join(""), ...tests].join("\n");
}
