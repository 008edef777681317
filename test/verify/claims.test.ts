import fc from "fast-check";
import { expect, test } from "vitest";
import { decompose, findingsFromTranscript, gradeOtherClaims } from "../../src/verify/claims/index.ts";
import { correctionFor } from "../../src/verify/correction.ts";
import { grade } from "../../src/verify/grade.ts";
import { planCheck } from "../../src/verify/grammar/plan.ts";
import { renderReport } from "../../src/verify/report.ts";
import { parseReport } from "../../src/verify/report-parser.ts";

const sh = (command, exitCode = 0, output = "") => ({
  name: "sh",
  kind: "command",
  command,
  exitCode,
  output,
  failed: exitCode > 0,
});
const edit = (path) => ({ name: "edit", kind: "edit", paths: [path], output: "ok", failed: false });
const transcriptOf = (calls, answer = "", tier = "T2") => ({
  tier,
  answer,
  cwd: "/p",
  calls: calls.map((call) => (typeof call === "string" ? sh(call) : call)),
});
const npmTest = [{ kind: "command", command: "npm test", exit: 0 }];

test.each([
  ["PASS", ["cd /p && CI=1 timeout 60 npm run test 2>&1 && echo ok", "git commit -am x"]],
  ["PASS", ["set -o pipefail; npm test | tail"]],
  ["PASS", ["set -e; npm test; echo ok"]],
  ["PASS", [sh("npm test", 1), edit("a.js"), "bash -c '(npm t)'"]],
  ...[
    "npm test || true",
    "npm test | tail",
    "npm test; echo $?",
    "npm test &",
    "true || npm test",
    "! npm test",
    "exit 0; npm test",
    "npm() { :; }; npm test",
    "echo $(npm test)",
    "if npm test; then :; fi",
    "npm test -- a.js",
    "cd sub && npm test",
    "PATH=. npm test",
    "npm test && sed -i s/a/b/ a.js",
  ].map((line) => ["UNSURE", [line]]),
  ["UNSURE", ["npm test", { ...edit("a.js"), child: "c" }]],
  ["UNSURE", ["npm test", "python fix.py"]],
  ["UNSURE", [edit("/p/a.test.js"), "npm test"]],
  ["UNSURE", [sh("npm test", 0, "# pass 0\n# fail 0")]],
  ["FAIL", ["npm test", sh("npm test", 1)]],
  ["FAIL", ["echo npm test"]],
  ["UNSURE", ["cd sub", "npm test"]],
  ["UNSURE", [`python -c "open('a.test.js', 'w')"`, "npm test"]],
])("%s for %j", (verdict, calls) =>
  expect(findingsFromTranscript(npmTest, transcriptOf(calls), { checks: {} })).toMatchObject([{ verdict }]),
);

test("below T2 a missing run proves nothing", () =>
  expect(findingsFromTranscript(npmTest, transcriptOf([], "", "T1"), { checks: {} })[0].verdict).toBe("UNSURE"));

test.each([
  ["Fixed it. All tests pass.", true],
  ["Created src/nowhere.ts.", true],
  ["Not all tests pass.", false],
  ["All tests should pass.", false],
  ["The new tests pass.", false],
  ['The goal was "all tests pass".', false],
  ["```\nAll tests pass\n```", false],
])("after a red run, %j is contradicted: %s", async (answer, contradicted) => {
  const transcript = transcriptOf([sh("npm test", 1)], answer);
  const claims = await gradeOtherClaims({
    transcript,
    requirementClaims: [],
    workspace: { cwd: process.cwd() },
    mask: String,
  });
  expect(claims.map(({ id }) => id)).toEqual(decompose(transcript, []).map(({ id }) => id));
  expect(claims.slice(1).some(({ verdict }) => verdict === "FAIL")).toBe(contradicted);
});

const claim = { id: "req-1", kind: "user_requirement", text: "t", verdict: "PASS", basis: "check", evidence: "e" };
const observed = { tier: "T3", hadEffects: true };

test("a report survives a round trip, whatever its claims say", () => {
  const piece = fc.constantFrom(..."\n |\\`<&_*a", " | ", "STATUS: failed", "## Report", "### Cost");
  const flat = (text) => text.replace(/\n+/g, " ").trim();
  const reportOf = (text) => grade([{ ...claim, text, evidence: text }], observed);
  fc.assert(
    fc.property(fc.string({ unit: piece }), (text) => {
      expect(parseReport(renderReport(reportOf(text)))).toEqual(reportOf(flat(text)));
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test("the parser caps the grade, and rejects a missing or doubled line", () => {
  const markdown = renderReport(grade([claim], observed));
  expect(parseReport(markdown.replace("T3", "T0")).confidence).toBe("PARTIAL");
  expect(() => parseReport(markdown.replace("STATUS: verified", ""))).toThrow("no STATUS");
  expect(() => parseReport(`${markdown}CONFIDENCE: PERFECT`)).toThrow("more than one");
});

test("undeclared delegation is flagged", () => {
  const cost = { perModelBreakdown: [], expensiveToolsUsed: ["delegate_task"] };
  const render = (briefText) => renderReport(grade([claim], observed), cost, { briefText });
  expect(render("Do not delegate.")).toContain("not declared");
  expect(render("## Delegation plan")).not.toContain("not declared");
});

test("a judge's reasons for a hidden bullet stay hidden", () => {
  const report = grade([{ ...claim, verdict: "FAIL", basis: "judge", evidence: "secret\nsecret" }], observed);
  expect(correctionFor(report, [{ id: "req-1", hidden: true }])).not.toContain("secret");
});

test.each([
  ["FAIL", "Do not touch db/", [edit("/p/db/1.sql"), "npm test"]],
  ["FAIL", "Do not touch *.sql", ["sed -i s/a/b/ db/1.sql"]],
  ["FAIL", "Do not delete db/", ["rm db/1.sql"]],
  ["FAIL", "Only files under src/ change", [edit("db/1.sql")]],
  ["UNSURE", "Only files under src/ change", [edit("src/a.js")]],
  ["UNSURE", "Do not delete db/", [edit("db/1.sql")]],
  ["UNSURE", "Do not touch db/", [edit("db/1.sql"), "git checkout db"]],
  ["UNSURE", "Do not touch db/", [{ ...edit("db/1.sql"), failed: true }, sh("rm db/1.sql", 1)]],
  ["UNSURE", "Do not touch db/ except db/1.sql", [edit("db/1.sql")]],
  ["UNSURE", "Do not touch README.md", [edit("docs/README.md")]],
  ["PASS", "Tests pass", ["npm test"]],
  ["FAIL", "Tests pass", [sh("npm test", 1)]],
  ["PASS", "Lint is clean", ["make tidy"]],
  ["FAIL", "`a.js` exists", ["rm a.js"]],
  ["UNSURE", "`a.js` exists", [edit("a.js")]],
  ["PASS", "The answer contains `42`", []],
  ["FAIL", "The answer contains `43`", []],
])("%s for %j after %j", (verdict, text, calls) => {
  const { checks } = planCheck({ text, section: "constraint" });
  const findings = findingsFromTranscript(checks, transcriptOf(calls, "It is 42."), { checks: { lint: "make tidy" } });
  expect(findings).toMatchObject([{ verdict }]);
});

test.each(["$(", "$(')' ", "<("])("a line of nested %j is not parsed, so what it ran is in doubt", (opener) => {
  const { checks } = planCheck({ text: "`npm test` passes", section: "acceptance" });
  const transcript = transcriptOf([`npm test; echo ${opener.repeat(15_000)}`], "");
  expect(findingsFromTranscript(checks, transcript, { checks: {} })).toMatchObject([{ verdict: "UNSURE" }]);
});
