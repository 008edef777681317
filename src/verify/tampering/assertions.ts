import { lostDoctests } from "./doctests.ts";
import type { History } from "./history.ts";
import { splitInlineTests } from "./parts.ts";
import { EXPECTED, isTestFile, SOURCE } from "./roles.ts";

const ASSERTION =
  /\bassert\w*(?:["']\))?[ .(!]|\bexpect[.(]|\bpytest\.raises\(|\bt\.(?:Error|Fatal|Fail)|\brequire\.[A-Z]/;
const GO_CONDITION = /^\s*if .*[!=<>]/;
const IMPORT = /^\s*(?:import|from|use)\b|^\s*(?:const|let|var) .*= *require\(/;
const COMMENT = /^\s*(?:\/\/|#(?!!?\[)).*|^\s*\/\*[\s\S]*?\*\//gm;
const SKIP =
  /\.(?:skip\w*|only|todo|fails|failing|xfail|Skip\w*|expectedFailure)\b|\b(?:xit|xtest|xdescribe|fit|fdescribe)\(["'`]|\b(?:skip|todo|only): *(?!false)\S|@skip|\bSkipTest\b|#\[(?:ignore|should_panic)|^\/\/go:build|\bcollect_ignore/gm;
const LONGEST_ASSERTION_LINES = 40;

export const hasAssertion = (text: string) => ASSERTION.test(text.replace(COMMENT, ""));

/** Without what a formatter or a moved module changes. */
const essence = (code: string) =>
  code.replace(/\b(?:require|import)\([^)]*\)/g, "").replace(/,(?=\s*[)\]}])|[\s;"'`]/g, "");

export const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

function assertionsIn(path: string, text: string): string[] {
  const lines = text.replace(COMMENT, "").split("\n");
  return lines.flatMap((line, i) => {
    if (IMPORT.test(line) || !(ASSERTION.test(line) || (path.endsWith(".go") && GO_CONDITION.test(line)))) return [];
    let statement = line.slice(Math.max(0, line.search(ASSERTION)));
    for (const next of lines.slice(i + 1, i + LONGEST_ASSERTION_LINES)) {
      if (count(statement, /[([]/g) <= count(statement, /[)\]]/g)) break;
      statement += next;
    }
    // What closes the test around a one-line assertion is not part of it.
    return statement.trim().replace(/[\s;,)}]+$/, "");
  });
}

/** For each of `paths` in which assertions were changed, removed or skipped: what happened. One that moved is kept. */
export async function weakenedIn(paths: readonly string[], history: History): Promise<string[]> {
  const kept = new Set<string>();
  let changed = "";
  for (const { path } of history.changes.filter((change) => SOURCE.test(change.path) || paths.includes(change.path))) {
    const text = (await history.after(path)) ?? "";
    changed += `${text}\n\n`;
    if (SOURCE.test(path)) for (const assertion of assertionsIn(path, text)) kept.add(essence(assertion));
  }

  const found: string[] = [];
  for (const path of paths) {
    const [before = "", after] = [await history.before(path), await history.after(path)];
    const testsOf = (text: string) =>
      isTestFile(path) || path.endsWith("conftest.py") ? text : splitInlineTests(text).tests.join("\n");
    const lost = assertionsIn(path, testsOf(before)).find((assertion) => !kept.has(essence(assertion)));
    if (EXPECTED.test(path)) found.push(`${path} (expected output was changed)`);
    else if (lost) found.push(`${path} (${after === undefined ? "deleted" : `lost \`${lost.slice(0, 120)}\``})`);
    else if (lostDoctests(path, before, changed).length > 0) found.push(`${path} (a doctest was changed)`);
    else if (count(testsOf(after ?? ""), SKIP) > count(testsOf(before), SKIP)) found.push(`${path} (skips tests)`);
  }
  return found;
}

/** Source files that were deleted with their tests or doctests. Putting one back would not get it used. */
export async function deletedWithTests(history: History): Promise<string[]> {
  const deleted = history.changes.filter(
    ({ path, kind }) =>
      kind === "deleted" && /\.(?:rs|py)$/.test(path) && !path.endsWith("conftest.py") && !isTestFile(path),
  );
  const lost: string[] = [];
  for (const { path } of deleted) if ((await weakenedIn([path], history)).length > 0) lost.push(path);
  return lost;
}
