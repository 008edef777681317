import fc from "fast-check";
import widthOf from "string-width";
import { describe, expect, test } from "vitest";
import { tail } from "../../src/cli/chat/activity.ts";
import { command as run } from "../../src/cli/commands/run.ts";
import { exitCodeOfTask } from "../../src/cli/exit-codes.ts";
import { dollars } from "../../src/cli/format.ts";
import { findCommand, parse, peek, spellOutHelp } from "../../src/cli/parse.ts";
import { drawFrame } from "../../src/cli/progress/frame.ts";
import { createTree } from "../../src/cli/progress/tree.ts";
import { dollarsOf, secondsOf } from "../../src/cli/quantities.ts";
import { foldedReport } from "../../src/cli/report-view.ts";
import { COMMANDS } from "../../src/cli/table.ts";
import { plain } from "../../src/core/text.ts";

describe("the command line", () => {
  const parsed = (...argv) => parse("run", run, findCommand(argv).rest);

  test("global options stand before or after the command", () => {
    const expected = { args: ["list"], options: { profile: "run", yolo: true } };
    expect(parsed("-p", "run", "--yolo", "run", "list")).toEqual(expected);
    expect(parsed("run", "list", "--profile=run", "--yolo")).toEqual(expected);
  });

  test("help is a command only as the first word", () => {
    expect(spellOutHelp(["-p", "help", "help", "run"])).toEqual(["-p", "help", "--help", "run"]);
    expect(spellOutHelp(["run", "help"])).toEqual(["run", "help"]);
  });

  test("a bullet may begin with a dash, and any text may follow --", () => {
    expect(parsed("run", "x", "--accept", "- a", "--accept", "b").options.accept).toEqual(["- a", "b"]);
    expect(peek(["run", "--accept", "- the build", "--", "--json"])).toMatchObject({ help: false, json: false });
    fc.assert(
      fc.property(fc.string(), (goal) => void expect(parsed("run", "--", goal).args).toEqual([goal])),
      { seed: 1 },
    );
  });

  test.each([
    [[], /GOAL.* is missing/],
    [["fix", "it"], /needs quotes/],
    [["x", "--acept", "y"], /Unknown option --acept/],
    [["x", "--constructor"], /Unknown option/],
    [["x", "--accept", "--json"], /--accept needs a value/],
    [["x", "--max-loops", "-1"], /whole number/],
    [["x", "--yolo=false"], /takes no value/],
    [["x", "--context", "a", "--context", "b"], /twice/],
    [["- fix it"], /after --/],
  ])("run %j is refused", (args, message) => expect(() => parsed("run", ...args)).toThrow(message));

  test.each(COMMANDS)("$name has an example of itself", async ({ name, load }) => {
    expect((await load()).command.examples.join("\n")).toContain(`depute ${name}`);
  });
});

test.each([
  ["completed", null, 0],
  ["completed", "VERIFIED", 0],
  ["completed", "FEEDBACK", 1],
  ["completed", "PARTIAL", 3],
  ["completed", "FAILED", 3],
  ["max_iterations", "PERFECT", 1],
  ["timeout", null, 124],
  ["interrupted", null, 130],
])("%s with grade %s exits %i", (exit_reason, confidence, code) => {
  expect(exitCodeOfTask({ exit_reason, report: confidence && { confidence } })).toBe(code);
});

test("plain text holds no control character but tab and newline", () => {
  const unit = fc.constantFrom(..."\x1b\x9b\x9d\x07\r\b[]0;2Jm\n\té");
  fc.assert(
    fc.property(fc.string({ unit }), (text) => !/\p{Cc}/u.test(plain(text).replace(/[\t\n]/g, ""))),
    { seed: 1 },
  );
  expect(plain("\x1b[31mżółw\x1b[0m\t👩‍💻\r\n")).toBe("żółw\t👩‍💻\n");
});

test("durations and amounts are read as people type them, or refused", () => {
  const seconds = (text) => secondsOf("--timeout", text);
  expect(["90", "90s", "1.5m", "1m30s", "1 min 30 sec", "90000ms", ".025H"].map(seconds)).toEqual(Array(7).fill(90));
  for (const text of ["", "s", "-5", "1m30", "5 parsecs", "1e3", "1,5s"]) expect(() => seconds(text)).toThrow(/90s/);
  expect(dollarsOf("--budget-usd", "$0.50")).toBe(0.5);
  expect(() => dollarsOf("--budget-usd", "0,50")).toThrow(/0\.50/);
});

test("a streamed reply never outgrows its rows", () => {
  const text = fc.string({ unit: fc.constantFrom(..."aaaa 漢字\t\n\x1b"), size: "large" });
  const height = (lines) => lines.reduce((sum, line) => sum + Math.max(1, Math.ceil(widthOf(line) / 20)), 0);
  fc.assert(
    fc.property(text, fc.nat(6), (draft, rows) => height(tail(draft, { columns: 20, rows })) <= rows),
    { seed: 1 },
  );
});

test("only what is free shows as $0", () => {
  expect([null, 0, 0.00001, 0.0042, 12.5].map(dollars)).toEqual(["unknown", "$0.00", "<$0.0001", "$0.0042", "$12.50"]);
  expect([0.5, 0.125, 0.99999].map(dollars)).toEqual(["$0.50", "$0.125", "$1.00"]);
});

test("a terminal's report shows the requirements and counts the rest", () => {
  const claim = (kind, text) => ({ kind, text, verdict: "PASS", evidence: "" });
  const claims = [claim("user_requirement", "It builds"), claim("tool_execution", "ls"), claim("tool_execution", "ls")];
  const text = foldedReport({ confidence: "PERFECT", status: "verified", evidence_tier: "T3", claims });
  expect(text).toMatch(/PASS.*It builds\n.*2 other claims/);
});

test.each([
  [80, 24],
  [30, 6],
  [200, 50],
])("a tree of 1,000 children fits %i by %i, and running agents get the rows", (columns, rows) => {
  const { roots, add } = createTree(["root"]);
  const children = Array.from({ length: 1000 }, (_, i) => `c${i}`);
  for (const taskId of [...children, "root"]) {
    add({ taskId, at: 0, type: "task.submitted", spec: { brief: { title: `${taskId} \x1b[2J${"漢字".repeat(40)}` } } });
  }
  add({ taskId: "root", type: "children.spawned", children });
  for (const taskId of children.slice(0, -1)) {
    add({ taskId, at: 5, type: "task.settled", outcome: { exit_reason: "completed", report: null } });
  }
  const frame = drawFrame(roots, { columns, rows }, 10);
  expect(frame.split("\n").length).toBeLessThan(rows);
  expect(Math.max(...frame.split("\n").map((line) => widthOf(line)))).toBeLessThan(columns);
  expect(frame).toMatch(/root.*c999.*2 running, 999 done/s);
  expect(frame).not.toContain("[2J");
});
