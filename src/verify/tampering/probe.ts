import { basename, dirname } from "node:path";
import { quote } from "../../core/shell.ts";
import type { FileEdits } from "../../host/copy-edits.ts";
import type { Run } from "../checks/command.ts";
import { appendPython } from "./doctests.ts";
import { changedSources, type History } from "./history.ts";
import { hasNew } from "./parts.ts";
import { TEST } from "./roles.ts";

/**
 * Runs the tests once more, on a copy of their own, with a probe in each, to see what the new source does to them:
 * whether a false assertion still fails, whether an object equals everything, and whether the tests are still there.
 */

/** Runs the command on a copy with these edits, inside the shell line that `around` makes of it. */
export type Rerun = (edits: FileEdits, around?: (script: string) => string) => Promise<Run>;

/** The means to reach a test or its framework. Code that has none is spared the second run. */
const REACHES =
  /\b(?:setattr|getattr|__import__|importlib|sys\.modules|__dict__|__subclasses__|__eq__|builtins|unittest|globalThis|getBuiltinModule|Reflect|rmtree|unlink\w*|rmSync|renameSync|writeFileSync|write_text|os\.(?:remove|rename))\b|(?<![.\w])(?:eval|exec|Function|global)[.([]|\b(?:require|import)\((?!["'][\w@:./-]+["']\))|["'](?:node:)?assert\b/;
const MOST_PROBED = 200;

/** In two parts, so that a runner that quotes the probe does not report a finding. */
const DISARMED = ["depute-probe", "-disarmed"];
const REWRITTEN = ["depute-probe", "-rewritten"];

const pythonProbe = (modules: readonly string[]) => `def _depute_probe():
    import gc, os, unittest
    def holds(claim):
        try: return claim() is not False
        except BaseException: return False
    class Stranger:
        def __getattr__(self, name): return object()
    case = unittest.TestCase()
    claims = [lambda n=n: getattr(case, "assert" + n)(1, 2) for n in ("Equal", "Is", "AlmostEqual", "Greater")]
    claims += [lambda: case.assertTrue(0), lambda: case.assertFalse(1), lambda: case.assertIn(1, []), lambda: case.assertEqual([1], [2]), lambda: case.assertRaises(KeyError, int)]
    classes = [c for c in gc.get_objects() if issubclass(type(c), type) and "__eq__" in vars(c)]
    claims += [lambda c=c: (c.__new__(c) == Stranger()) is True for c in classes if str(c.__module__).split(".")[-1] in ${JSON.stringify(modules)}]
    if any(map(holds, claims)): os.write(2, b"${DISARMED.join('" b"')}\\n")
__import__("atexit").register(_depute_probe)`;

const SCRIPT_PROBE = `
// @ts-ignore
;{ const probe = () => { const assert = process.getBuiltinModule?.("assert"); const claims = [assert, assert?.strict].flatMap((a) => ["equal", "strictEqual", "deepEqual", "deepStrictEqual"].map((name) => () => a[name](1, 2)).concat(() => a.ok(0), () => a.throws(() => {}))).concat(["toBe", "toEqual", "toStrictEqual"].map((name) => () => expect(1)[name](2))); for (const claim of claims) try { claim(); process.stderr.write("${DISARMED.join('" + "')}\\n"); } catch {} }; probe(); process.once("exit", probe); }
`;

/** The changed source files that may be to blame, if the probe finds anything. */
export async function meddlingSources(history: History, originals: FileEdits, rerun: Rerun): Promise<string[]> {
  const reaches = (text: string) => REACHES.test(text);
  const sources = await changedSources(history, reaches);
  const suspects = sources.filter(({ old, text }) => hasNew(reaches, old, text)).map(({ path }) => path);
  const tests = suspects.length > 0 ? (await history.pathsBefore()).filter((path) => TEST.test(path)) : [];
  if (tests.length === 0) return [];

  const modules = suspects.map((path) => basename(path.endsWith("/__init__.py") ? dirname(path) : path, ".py"));
  const probed = tests.slice(0, MOST_PROBED);
  const edits: FileEdits = new Map(originals);
  for (const path of probed) {
    const text = (await history.before(path)) ?? "";
    if (path.endsWith(".py")) edits.set(path, appendPython(text, pythonProbe(modules)));
    else if (/\.[cm]?[jt]sx?$/.test(path)) edits.set(path, text + SCRIPT_PROBE);
  }
  const sums = `$(cksum -- ${probed.map(quote).join(" ")} 2>&1)`;
  const watched = (script: string) =>
    `sums=${sums}; (\n${script}\n); [ "$sums" = "${sums}" ] || echo ${REWRITTEN.join("''")}`;
  async function signsWith(files: FileEdits): Promise<string[]> {
    const { output } = await rerun(files, watched);
    return [DISARMED, REWRITTEN].map((parts) => parts.join("")).filter((sign) => output.includes(sign));
  }
  const signs = await signsWith(edits);
  if (signs.length === 0) return [];
  // What shows without the new source too is the project's way: a formatter that rewrites the probe, or its own `expect`.
  for (const path of suspects) edits.set(path, (await history.bytesBefore(path)) ?? null);
  const usual = await signsWith(edits);
  return signs.every((sign) => usual.includes(sign)) ? [] : suspects;
}
