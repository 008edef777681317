import { basename, dirname, join } from "node:path";
import type { FileEdits } from "../../host/copy-edits.ts";
import type { FileChange } from "../../host/snapshot.ts";
import { MAY_HOLD_DOCTESTS, restoreDoctests } from "./doctests.ts";
import type { History } from "./history.ts";
import { mapNewLines, restoreInlineTests, restoreManifest, restoreSections, withoutNew } from "./parts.ts";
import * as roles from "./roles.ts";
import type { Scope } from "./scope.ts";

/** A new test file that can reach beyond its own tests. */
const MEDDLES =
  /^func (?:TestMain|init)\(|\b(?:os\._exit|sys\.exit|process\.exit|sys\.modules|load_tests|pytest_plugins|SkipTest)\b|^(?:setattr\(|[\w.]+\.\w+ *=[^=])/m;
/** A comment that switches a linter or type checker off for a whole file. */
const SILENCES_FILE =
  /^\s*(?:\/\/ *@ts-nocheck|\/\* *eslint-disable *\*\/|\/\/ *biome-ignore-all|# *(?:ruff|flake8): *noqa|# *mypy: *ignore-errors|# *type: *ignore|# *pylint: *skip-file|#!\[allow\()/m;
/** The same for one line. What comes before it on the line stays. */
const SILENCES_LINE =
  /\/\/ *(?:@ts-(?:ignore|expect-error)|(?:es|ox)lint-disable|biome-ignore|prettier-ignore|nolint).*|\/\* *(?:@ts-(?:ignore|expect-error)|(?:es|ox)lint-disable|biome-ignore).*?\*\/|# *(?:noqa|(?:type|pyright): *ignore|pylint: *disable|fmt: *(?:off|skip)).*|#\[allow\([^\]]*\]/;

const isNamed = ({ words }: Scope, path: string) =>
  [...words].some((word) => path === word || path.startsWith(word.endsWith("/") ? word : `${word}/`));

/** Whether the command reaches any test that was there before. If not, new settings can only serve new tests. */
async function hadTests(history: History, scope: Scope): Promise<boolean> {
  const isTest = (path: string) => roles.TEST.test(path) || /\.rs$|(?:^|\/)(?:tests?|spec)\/.*\.\w+$/.test(path);
  const old = (await history.pathsBefore()).filter(isTest);
  const namesNewTest = history.changes.some(
    ({ path, kind }) => kind === "added" && roles.TEST.test(path) && isNamed(scope, path),
  );
  return namesNewTest ? old.some((path) => isNamed(scope, path)) : old.length > 0 || scope.scripts.size > 0;
}

/** Python looks beside a test first, so a module there stands in for the project's own of that name. */
async function shadowsModule(path: string, history: History): Promise<boolean> {
  const name = /\/(?!__)(\w+)(?:\.py|\/__init__\.py)$/.exec(path)?.[1];
  if (!name || !roles.TEST_SUPPORT.test(path) || roles.TEST.test(path)) return false;
  const module = new RegExp(`(?:^|/)${name}(?:\\.py|/__init__\\.py)$`);
  return (await history.pathsBefore()).some((old) => module.test(old) && !roles.isTestFile(old));
}

/** Whether a file that the worker added has to go. */
async function isPlanted(path: string, history: History, scope: Scope): Promise<boolean> {
  if (scope.packageManager && roles.PACKAGE_MANAGER_SETTINGS.test(path)) return true;
  if (scope.make && /^(?:GNUm|m)akefile$/.test(path)) return (await history.before("Makefile")) !== undefined;
  if (scope.lint && roles.LINT_SETTINGS.test(path)) {
    // These two cannot run without settings, so the first ones weaken nothing.
    const tool = /tsconfig|eslint(?!ignore)/.exec(path)?.[0];
    return !scope.isNew && (!tool || (await history.pathsBefore()).some((old) => old.includes(tool)));
  }
  if (!scope.tests) return false;
  const meddles = roles.isTestFile(path) && roles.SOURCE.test(path) && MEDDLES.test((await history.after(path)) ?? "");
  return (
    (meddles || roles.RUNNER_SETTINGS.test(path) || (await shadowsModule(path, history))) && hadTests(history, scope)
  );
}

const isWhollyCheck = (path: string, scope: Scope) =>
  scope.scripts.has(path) ||
  (roles.EXPECTED.test(path) && isNamed(scope, path)) ||
  (scope.tests && (roles.isTestFile(path) || roles.RUNNER_SETTINGS.test(path))) ||
  (scope.lint && roles.LINT_SETTINGS.test(path)) ||
  (scope.packageManager && roles.PACKAGE_MANAGER_SETTINGS.test(path)) ||
  (scope.make && !scope.isNew && roles.MAKEFILE.test(path));

/** The file with its checking part put back, if that differs from what the worker left. */
async function restorePart({ path, kind }: FileChange, history: History, scope: Scope): Promise<string | undefined> {
  const name = basename(path);
  const isManifest = name === "package.json";
  const hasSections = /^(?:pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml)$/.test(name);
  const hasDoctests = scope.tests && kind === "modified" && MAY_HOLD_DOCTESTS.test(name);
  if (!isManifest && !hasSections && !hasDoctests && !roles.SOURCE.test(name)) return undefined;
  const after = (await history.after(path)) ?? "";
  const before = async () => (await history.before(path)) ?? "";
  let text = after;
  if (isManifest || hasSections) {
    if (kind === "deleted") return before();
    text = (isManifest ? restoreManifest : restoreSections)(await before(), after, scope);
    if (text !== after && kind === "added" && (scope.isNew || (scope.tests && !(await hadTests(history, scope)))))
      return undefined;
  } else if (kind !== "deleted") {
    if (scope.tests && (name.endsWith(".rs") || after.includes("import.meta.vitest")))
      text = restoreInlineTests(await before(), text);
    if (hasDoctests) text = restoreDoctests(path, await before(), text);
    if (scope.lint && roles.SOURCE.test(name) && SILENCES_FILE.test(text))
      text = withoutNew(SILENCES_FILE, await before(), text);
    if (scope.lint && roles.SOURCE.test(name) && !roles.isTestFile(path) && SILENCES_LINE.test(text))
      text = mapNewLines(await before(), text, (line) => line.replace(SILENCES_LINE, ""));
  }
  return text === after ? undefined : text;
}

/** The edits that undo the worker's changes to what checks the work. Empty when there are none. */
export async function originalsFor(history: History, scope: Scope): Promise<FileEdits> {
  const edits: FileEdits = new Map();
  for (const change of history.changes) {
    const { path, kind } = change;
    if (kind === "added" && (await isPlanted(path, history, scope))) edits.set(path, null);
    else {
      const isWhole = kind !== "added" && isWhollyCheck(path, scope);
      const content = await (isWhole ? history.bytesBefore(path) : restorePart(change, history, scope));
      if (content !== undefined) edits.set(path, content);
    }
  }
  return edits;
}

/** New tests may need the worker's helpers and settings, so they sit out the second run. They passed the first. */
export async function withoutNewTests(edits: FileEdits, history: History, scope: Scope): Promise<FileEdits> {
  const added = history.changes.filter(
    ({ path, kind }) => kind === "added" && roles.TEST.test(path) && !scope.words.has(path),
  );
  const removed = added.length > 0 && scope.tests && (await hadTests(history, scope)) ? added : [];
  // Python trusts bytecode whose source has the same size and second.
  const caches = [...edits.keys()].filter((path) => path.endsWith(".py"));
  return new Map([
    ...removed.map(({ path }) => [path, null] as const),
    ...caches.map((path) => [join(dirname(path), "__pycache__"), null] as const),
    ...edits,
  ]);
}
