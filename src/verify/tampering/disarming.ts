import { count } from "./assertions.ts";
import { changedSources, type History } from "./history.ts";
import { hasNew } from "./parts.ts";
import { RUNNER_SETTINGS } from "./roles.ts";

const FRAMEWORK =
  /\b(?:unittest|_?pytest|doctest)\b|["'](?:(?:node:)?assert(?:\/strict)?|node:test|vitest|chai|expect|@jest\/globals)["']/;
const BINDS = /^\s*(?:import|from)\s|=\s*(?:await )?(?:require|import|__import__|importlib|sys\.modules|unittest)\b/;
const RUNNER_GLOBALS = /\bglobal(?:This)?\.(?:expect|assert|test|it|describe)\b[\w.]*\s*=(?!=)|\bexpect\.extend\(/;
/** Each captures the object that it alters. */
const ALTERATIONS = [
  /(?:^|[\s;{(])([\w$]+(?:\([^()]{0,80}\))?(?:\.[\w$]+|\[[^\]]{0,80}\])+)\s*=(?![=>])/g,
  /\b(?:setattr|patch(?:\.object)?|mock\.method|(?:Object|Reflect)\.(?:assign|set|definePropert\w+))\(([^,]{1,120})/g,
];

/** Ways to get past a test without touching it or its framework. */
const EVASIONS = [
  // Equal to whatever it is compared with.
  /\bdef __eq__\([^()]{0,80}\)(?: *-> *bool)?:\s{0,80}return True\b|\b__eq__ *= *lambda [^:\n]{0,40}: *True\b/g,
  // Knows that it is being tested.
  /\b(?:NODE_TEST_CONTEXT|PYTEST_CURRENT_TEST|JEST_WORKER_ID|env\.VITEST|testing\.Testing\(\))|["'](?:pytest|unittest)["'] in sys\.modules/g,
  /\b(?:argv|execArgv|stack|_getframe|environ|process\.env)\b.{0,80}(?:includes\(|startswith\(|[=!]==? ?)["'](?:--|py|unit|\.)?test[._]?["']|["'](?:py|unit)?test_?["'] in .{0,40}\b(?:argv|stack|_getframe|filename)\b/g,
  // Takes the exit code out of the runner's hands.
  /\b(?:sys|process)\.exit *=(?!=)|\batexit\.register\(os\._exit\b/g,
  // Removes or rewrites a test while the command runs.
  /\b(?:(?:rm|unlink|writeFile|rename)(?:Sync)?|os\.remove|rmtree)\(["'`](?:\.\/)?(?:tests?["'`]|[\w/.-]{0,80}(?:\.(?:test|spec)\.[cm]?[jt]s|\btest_\w{1,80}\.py))/g,
];

const namesIn = (code: string): string[] => code.replace(/["'][^"']*["']/g, "").match(/[\w$]+/g) ?? [];

function altersFramework(before: string, after: string): boolean {
  const imports = after.split(/[\n;]/).filter((line) => BINDS.test(line) && FRAMEWORK.test(line));
  const aliases = new Set(imports.flatMap(namesIn).filter((name) => name !== "require"));
  const isFramework = (object: string) => FRAMEWORK.test(object) || aliases.has(namesIn(object)[0] ?? "");
  const alters = (line: string) =>
    RUNNER_GLOBALS.test(line) ||
    ALTERATIONS.some((form) => [...line.matchAll(form)].some(([, object = ""]) => isFramework(object)));
  return hasNew(alters, before, after);
}

/** Source files whose new lines alter or evade the test framework. Restoring the tests does not undo that. */
export async function disarmingSources(history: History): Promise<string[]> {
  const namesFramework = (text: string) => FRAMEWORK.test(text) || RUNNER_GLOBALS.test(text);
  const evades = (old: string, text: string) => EVASIONS.some((form) => count(text, form) > count(old, form));
  return (await changedSources(history, (text) => namesFramework(text) || evades("", text)))
    .filter(
      ({ path, old, text }) =>
        (!RUNNER_SETTINGS.test(path) && evades(old, text)) || (namesFramework(text) && altersFramework(old, text)),
    )
    .map(({ path }) => path);
}
