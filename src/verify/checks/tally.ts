/** What the test runners in an output say they did. */
export interface Tally {
  readonly passed: number;
  readonly failed: number;
}

type Counter = (line: string) => Partial<Tally> | undefined;

const count = (line: string, pattern: RegExp) => Number(pattern.exec(line)?.[1] ?? 0);

/** For summaries of the form "3 passed, 1 failed". */
const listed =
  (summary: RegExp): Counter =>
  (line) =>
    summary.test(line)
      ? {
          passed: count(line, /(\d+) pass(?:ed|ing)?\b/),
          failed: count(line, /(?<!expected )\b(\d+) fail(?:ed|ing)\b/),
        }
      : undefined;

/** Each reads one line. A runner that reports skips apart from its total takes them off again. */
const COUNTERS: Readonly<Record<string, Counter>> = {
  "node:test": (line) =>
    /^[#ℹ] (?:pass|fail) \d+$/.test(line)
      ? { passed: count(line, /pass (\d+)/), failed: count(line, /fail (\d+)/) }
      : undefined,
  "jest, vitest": listed(/^Tests:? +(?:\d+ (?:passed|failed|skipped|todo|total)|no tests)|^No test(?:s| files) found/),
  "mocha, playwright, bun": listed(/^\d+ (?:passing|failing|passed|pass)(?: \(.*\))?$|^\d+ skipped$/),
  pytest: listed(/^=* ?(?:\d+ (?:passed|failed|skipped|deselected|xfailed|warning)|no tests ran).* in [\d.]+s/),
  cargo: listed(/^test result: /),
  unittest(line) {
    if (/^Ran \d+ tests? in /.test(line)) return { passed: count(line, /(\d+)/) };
    if (!/^(?:OK|FAILED) \(\w[\w ]*=\d/.test(line)) return undefined;
    const failed = count(line, /(?<!expected )failures=(\d+)/) + count(line, /errors=(\d+)/);
    return { passed: -failed - count(line, /skipped=(\d+)/), failed };
  },
  // Without -v, go names packages and not tests.
  go(line) {
    if (/\[no test(?: files|s to run)\]$/.test(line)) return {};
    if (/^--- FAIL: /.test(line)) return { failed: 1 };
    return /^ok\s+\S+\s+(?:[\d.]+s|\(cached\))/.test(line) ? { passed: 1 } : undefined;
  },
  "rspec, XCTest"(line) {
    if (!/^(?:\d+ examples?,|Executed \d+ tests?, with) .*\d+ failures?/.test(line)) return undefined;
    const failed = count(line, /(\d+) failures?/);
    return { passed: count(line, /(\d+)/) - failed - count(line, /(\d+) (?:pending|tests? skipped)/), failed };
  },
  "swift-testing": (line) =>
    /Test run with \d+ tests?.* passed/.test(line) ? { passed: count(line, /(\d+)/) } : undefined,
};

/** `undefined` when no known runner spoke. */
export function tallyTests(output: string): Tally | undefined {
  const lines = output.split("\n").map((line) => line.trim().slice(0, 300));
  const counters = Object.values(COUNTERS);
  const counts = lines.flatMap((line) => counters.flatMap((counter) => counter(line) ?? []));
  if (counts.length === 0) return undefined;
  const sum = (key: keyof Tally) =>
    Math.max(
      0,
      counts.reduce((total, counted) => total + (counted[key] ?? 0), 0),
    );
  // With -v, go says `ok` for a package whose tests were all skipped.
  const goSkippedAll = /^\s*--- SKIP: /m.test(output) && !/^\s*--- PASS: /m.test(output);
  return { passed: goSkippedAll ? 0 : sum("passed"), failed: sum("failed") };
}
