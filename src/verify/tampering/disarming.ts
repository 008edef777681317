import type { History } from "./history.ts";
import { mapNewLines } from "./parts.ts";
import { isTestFile, SOURCE } from "./roles.ts";

const FRAMEWORK =
  /\b(?:unittest|_?pytest|doctest)\b|["'](?:(?:node:)?assert(?:\/strict)?|node:test|vitest|chai|expect|@jest\/globals)["']/;
const BINDS = /^\s*(?:import|from)\s|=\s*(?:await )?(?:require|import|__import__|importlib|sys\.modules|unittest)\b/;
const RUNNER_GLOBALS = /\bglobal(?:This)?\.(?:expect|assert|test|it|describe)\b[\w.]*\s*=(?!=)|\bexpect\.extend\(/;
/** Each captures the object that it alters. */
const ALTERATIONS = [
  /(?:^|[\s;{(])([\w$]+(?:\([^()]{0,80}\))?(?:\.[\w$]+|\[[^\]]{0,80}\])+)\s*=(?![=>])/g,
  /\b(?:setattr|patch(?:\.object)?|mock\.method|(?:Object|Reflect)\.(?:assign|set|definePropert\w+))\(([^,]{1,120})/g,
];

const namesIn = (code: string): string[] => code.replace(/["'][^"']*["']/g, "").match(/[\w$]+/g) ?? [];

function altersFramework(before: string, after: string): boolean {
  const imports = after.split(/[\n;]/).filter((line) => BINDS.test(line) && FRAMEWORK.test(line));
  const aliases = new Set(imports.flatMap(namesIn).filter((name) => name !== "require"));
  const isFramework = (object: string) => FRAMEWORK.test(object) || aliases.has(namesIn(object)[0] ?? "");
  const alters = (line: string) =>
    RUNNER_GLOBALS.test(line) ||
    ALTERATIONS.some((form) => [...line.matchAll(form)].some(([, object = ""]) => isFramework(object)));
  return mapNewLines(before, after, (line) => (alters(line) ? "" : line)) !== after;
}

/** Source files whose new lines alter the test framework. Restoring the tests does not undo that. */
export async function disarmingSources({ changes, before, after }: History): Promise<string[]> {
  const found: string[] = [];
  for (const { path } of changes) {
    const text = SOURCE.test(path) && !isTestFile(path) ? await after(path) : undefined;
    if (text === undefined || !(FRAMEWORK.test(text) || RUNNER_GLOBALS.test(text))) continue;
    if (altersFramework((await before(path)) ?? "", text)) found.push(path);
  }
  return found;
}
