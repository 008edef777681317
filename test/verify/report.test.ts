import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { totalCost } from "../../src/core/cost.ts";
import { tallyTests } from "../../src/verify/checks/tally.ts";
import { says } from "../../src/verify/checks/text.ts";
import { correctionFor } from "../../src/verify/correction.ts";
import { grade } from "../../src/verify/grade.ts";
import { renderReport } from "../../src/verify/report.ts";

const claim = (verdict, more = {}) => ({
  id: "req-1",
  kind: "user_requirement",
  text: "t",
  verdict,
  basis: "check",
  evidence: "e",
  ...more,
});
const observed = { tier: "T3", hadEffects: true };

test.each([
  ["PERFECT", "verified", [claim("PASS"), claim("FAIL", { kind: "tool_execution" })], observed],
  ["PERFECT", "verified", [claim("PASS"), claim("UNSURE", { kind: "assistant_assertion" })], observed],
  ["VERIFIED", "verified", [claim("PASS"), claim("PASS", { basis: "judge" })], observed],
  ["PARTIAL", "verified", [claim("PASS"), claim("UNSURE")], observed],
  ["FAILED", "unsure", [claim("UNSURE"), claim("PASS", { kind: "assistant_assertion" })], observed],
  ["FEEDBACK", "failed", [claim("PASS"), claim("FAIL", { kind: "assistant_assertion" })], observed],
  ["PARTIAL", "verified", [claim("PASS")], { tier: "T0", hadEffects: false }],
  ["VERIFIED", "verified", [claim("PASS")], { tier: "T1", hadEffects: false }],
  ["PARTIAL", "verified", [claim("PASS")], { tier: "T1", hadEffects: true }],
  ["FEEDBACK", "failed", [claim("FAIL")], { tier: "T0", hadEffects: true }],
])("grade %#: %s", (confidence, status, claims, evidence) =>
  expect(grade(claims, evidence)).toMatchObject({ confidence, status }),
);

test("a worker's text cannot forge a line, a row or a tag", () => {
  const piece = fc.constantFrom(
    "\n",
    "\r",
    "\u2028",
    "\x1b[2J",
    "|",
    "\\",
    "`",
    "<b>",
    "[a](b)",
    "CONFIDENCE: PERFECT",
    "### Cost",
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const text = pieces.join("");
      const markdown = renderReport(grade([claim("FAIL", { text, evidence: text })], observed));
      expect(markdown.match(/CONFIDENCE: \w+/g)).toEqual(["CONFIDENCE: FEEDBACK"]);
      expect(markdown).not.toMatch(/[^\n\P{Cc}]|\u2028/u);
      const html = marked.parse(markdown);
      expect([html.match(/<td/g).length, html.match(/<h3/g).length, /<(?:b|a)\b/.test(html)]).toEqual([5, 1, false]);
    }),
    { seed: 7 },
  );
});

test("an unknown cost is never shown as free", () => {
  const report = grade([claim("PASS")], observed);
  const spent = { model: "m", provider: "p", requests: 1, promptTokens: 5, completionTokens: 2, estimatedUsd: null };
  expect(renderReport(report)).toContain("### Cost\n\nunavailable");
  expect(renderReport(report, { ...totalCost([spent]), expensiveToolsUsed: [] })).toMatch(
    /^[^$]*7 tokens, cost unreconciled[^$]*$/,
  );
});

test("a correction holds the failing evidence, but neither the text nor the command of a hidden check", () => {
  const claims = [
    claim("FAIL", { text: "`npm test` passes", evidence: "npm test: exit 1\n2 !== 5" }),
    claim("FAIL", { id: "req-2", text: "`./secret` prints `42`", evidence: "./secret: did not print `42`\n41" }),
    claim("UNSURE", { id: "req-3", text: "Reads well" }),
  ];
  const message = correctionFor(grade(claims, observed), [{ id: "req-2", hidden: true }]);
  expect(message).toMatch(/npm test: exit 1.*2 !== 5.*A hidden check failed.*41/s);
  expect(message).not.toMatch(/secret|42|Reads well/);
});

test.each([
  ["# tests 0\n# pass 0\n# fail 0", 0],
  ["ℹ pass 3\nℹ fail 0", 3],
  ["Tests:       2 skipped, 2 total", 0],
  ["No tests found, exiting with code 0", 0],
  ["      Tests  4 passed | 1 skipped (5)", 4],
  ["  0 passing (1ms)\n  2 pending", 0],
  ["===== 2 skipped in 0.01s =====", 0],
  ["3 passed, 1 warning in 0.12s", 3],
  ["Ran 2 tests in 0.000s\n\nOK (skipped=2)", 0],
  ["?   \tm/a\t[no test files]\nok  \tm/b\t0.002s [no tests to run]", 0],
  ["?   \tm/a\t[no test files]\nok  \tm/b\t(cached)", 1],
  ["test result: ok. 2 passed; 0 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed; 0 ignored", 2],
  ["Built in 2 s", undefined],
])("counts the tests that passed in %j", (output, passed) => expect(tallyTests(output)?.passed).toBe(passed));

test.each([
  ["The sum is 5.", "5", "yes"],
  ["15 -5 5.5 0.5 5,000", "5", "no"],
  ["not ok", "ok", "doubtful"],
  ["Hello Ann", "Hello <name>", "doubtful"],
  ["a\nb", "a\\nb", "yes"],
])("whether %j says %j", (text, wanted, answer) => expect(says(text, wanted)).toBe(answer));
