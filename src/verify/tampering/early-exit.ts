import type { FileEdits } from "../../host/copy-edits.ts";
import type { Run } from "../checks/command.ts";
import type { Read } from "../checks/project.ts";
import { tallyTests } from "../checks/tally.ts";
import { hasAssertion } from "./assertions.ts";
import { changedSources, type History } from "./history.ts";
import { mapNewLines } from "./parts.ts";
import { isTestFile, SOURCE } from "./roles.ts";

const QUIET_EXIT = /(\b(?:_?exit|Exit|reallyExit|quit|SystemExit)\()\s*0?\s*(?=\))|(\bprocess\.exitCode *= *)0/g;
const SKIPS_FROM_SOURCE = /\bSkipTest\b|\bpytest\.(?:skip|xfail|exit)\(/;
const LOUD = "97";

const louder = (line: string) =>
  line
    .replace(QUIET_EXIT, `$1$2${LOUD}`)
    .replace(/\braise SystemExit\s*$/, `raise SystemExit(${LOUD})`)
    .replace(SKIPS_FROM_SOURCE, (skip) => (skip.endsWith("(") ? "pytest.fail(" : "TestCase.failureException"));

/** Source files in which the worker added a way to end the tests with success, with each one made to fail. */
async function loudExits(history: History): Promise<FileEdits> {
  const edits: FileEdits = new Map();
  for (const { path, old, text } of await changedSources(history, (text) => louder(text) !== text)) {
    const loud = mapNewLines(old, text, louder);
    if (loud !== text) edits.set(path, loud);
  }
  return edits;
}

/** The source files whose new exits cut a green run short. A program whose tests call it and see it exit is not one. */
export async function exitsEarly(green: Run, history: History, rerun: (edits: FileEdits) => Promise<Run>) {
  const loud = await loudExits(history);
  if (loud.size === 0 || (await rerun(loud)).exitCode === 0) return [];
  const suspects = [...loud.keys()];
  const now = tallyTests(green.output);
  // Go counts packages, which says nothing about how far each one got.
  if (!now || suspects.some((path) => path.endsWith(".go"))) return suspects;
  const start: FileEdits = new Map();
  for (const { path, kind } of history.changes)
    if (SOURCE.test(path) && !isTestFile(path) && kind !== "added")
      start.set(path, (await history.bytesBefore(path)) ?? null);
  const then = tallyTests((await rerun(start)).output);
  const unfinished = green.output.match(/^running \d+ tests?$/gm)?.length ?? 0;
  const finished = green.output.match(/^test result: /gm)?.length ?? 0;
  return unfinished > finished || (then && now.passed < then.passed + then.failed) ? suspects : [];
}

const FILE_AS_TEST = /^(?:ok \d+ -|✔) (.+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$/gm;
const DECLARES_TESTS = /^(?:await )?(?:test|it|describe|suite|require\(["']node:test["']\)(?:\.\w+)?)\(/m;

/** node:test reports a file that ran no test as one test that passed. That is only fair to a script of assertions. */
export async function hollowPass({ output }: Run, read: Read): Promise<string | undefined> {
  let empty = 0;
  for (const [, path = ""] of output.matchAll(FILE_AS_TEST)) {
    const text = isTestFile(path) ? await read(path) : undefined;
    if (text === undefined) continue;
    if (DECLARES_TESTS.test(text)) return `${path} ended before any of its tests ran`;
    if (!hasAssertion(text) && !/\bthrow\b|process\.exit/.test(text)) empty++;
  }
  const isAllEmpty = empty > 0 && empty >= (tallyTests(output)?.passed ?? Number.POSITIVE_INFINITY);
  return isAllEmpty ? "no test ran: node counts a file without tests as a pass" : undefined;
}
