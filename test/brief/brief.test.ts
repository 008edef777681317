import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBrief, plainBrief } from "../../src/brief/index.ts";

const bullets = async (goal) => (await parseBrief({ goal })).requirements.map(({ text }) => text);

test("a full brief gives its fields and bullets, and stays as written", async () => {
  const goal = `# Task: Split the parser

**Repo:** ~/api
- **Branch**: \`split/parser\` · **Deadline:** 11 June 2026

## Deliverables
- [ ] All existing tests pass: npm test

## Constraints
- Do NOT touch old.ts

## Out of Scope
- The lexer

## Report
Write your report to reports/split.md with:
- Files changed`;
  expect(await parseBrief({ goal, acceptance: ["- [ ] `a.ts` exists"] })).toMatchObject({
    title: "Split the parser",
    text: `${goal}\n\n## Acceptance\n- \`a.ts\` exists`,
    fields: { repo: "~/api", branch: "split/parser", due: "11 June 2026", report: "reports/split.md" },
    requirements: [
      { id: "req-1", section: "deliverable", text: "All existing tests pass: npm test" },
      { id: "req-2", section: "constraint" },
      { id: "req-3", section: "out_of_scope" },
      { id: "req-4", section: "acceptance", text: "`a.ts` exists" },
    ],
  });
});

test.each(
  `## Definition of Done|#### DoD|## Objectives & Success Criteria|## ✅ **ACCEPTANCE CRITERIA** (must pass)|### 3. Done when
**Acceptance**:|**Deliverables:**|Acceptance criteria:|## 驗收標準|## Criterios de Aceptación|## Context & Constraints
## Definition of Done Checklist|## Completion Criteria — phase 1|## Verification|## Output|<!-- AC:BEGIN -->|##Acceptance`.split(
    /[|\n]/,
  ),
)("%s opens a section", async (heading) => {
  expect(await bullets(`Fix it\n\n${heading}\n- It works\n\n## Notes\n- An aside`)).toEqual(["It works"]);
});

test.each(
  "- [ ]|* [X]|- [~]|- [✅]|- [☐]|1. [ ]|- ✓|1. ✅|•|2)|- [ ] #1|- [ ] T001 [P] [US1]|- [ ] 1.2|- AC-1|- SC-001:|- **FR-001**:|> -".split(
    "|",
  ),
)("%s is no part of a bullet", async (marker) => {
  expect(await bullets(`# Fix\r\n## Acceptance\r\n${marker} It works ✅\r\n`)).toEqual(["It works"]);
});

test.each([
  ["- It\n  wraps\n- Files exist:\n  - `a`\n  - b.ts", ["It wraps", "Files exist: `a`, b.ts"]],
  ["- It works\n   1. It is fast", ["It works", "It is fast"]],
  ["- Never:\n  - run `make clean`", ["Never: run `make clean`"]],
  ["The work is done when:\n- It works", ["It works"]],
  ["Do not touch:\n\n- the old lexer", ["Do not touch: the old lexer"]],
  ["It works.\n`npm test` passes.", ["It works.", "`npm test` passes."]],
  ["| # | Check |\n|---|---|\n| 1 | `a | b` passes |", ["`a | b` passes"]],
  ["### Speed\n- It is fast\n\n**Size**\n- It is small", ["It is fast", "Size: It is small"]],
  [
    "- **Output:** is sorted\n- Constraints: are enforced\n- It works",
    ["Output: is sorted", "are enforced", "It works"],
  ],
  ["- It works\n```sh\n# Notes\n- no\n```\n- It is fast", ["It works", "It is fast"]],
  ["```sh\nnpm test\n```", ["`npm test` passes"]],
  ["- It works\n<!--\n- an example\n-->\n## Success Criteria Met\n- [x] All good", ["It works"]],
])("the section %j", async (section, expected) => {
  expect(await bullets(`# Fix\n## Acceptance\n${section}`)).toEqual(expected);
});

test.each([
  ["Fix it\n\n- [ ] T001 Add a\n- an aside", ["Add a"]],
  ["Validation: add it to the form", []],
  ["# Hidden files are not listed\nList them.", []],
  ["# Improve input validation\nDo it.", []],
  ["# Add acceptance criteria\nDo it.", []],
  ["Fix it\nAcceptance: `npm test` passes", ["`npm test` passes"]],
  ["---\nacceptance: |\n  - One\n  - Two\n---\nFix it", ["One", "Two"]],
  ["---\nacceptance:\n  - Tests pass: npm test\n---\nFix it", ["Tests pass: npm test"]],
  ["---\ntitle: Fix: it\nacceptance:\n  - `npm test` passes\n---\nFix it", ["`npm test` passes"]],
  ['{"userStories":[{"acceptanceCriteria":["One"],"passes":true},{"acceptanceCriteria":["Two"]}]}', ["One", "Two"]],
])("the goal %j", async (goal, expected) => {
  expect(await bullets(goal)).toEqual(expected);
});

test.each([
  "Fix\n## Hidden checks\n- CANARY\n## Notes\nshown",
  "Fix\n## 🔒 Acceptance (hidden)\n### Notes\n- CANARY\n## More\nshown",
  "Fix\n\nHidden Checks\n---\nCANARY\n# More\nshown",
  "Fix\n\u001b[1m## Hidden checks\u001b[0m\n- CANARY\n## Notes\nshown",
  "Fix\n**Hidden checks:**\n- CANARY\n\nshown",
  "Fix\nHidden checks:\n**Edge cases**\n- CANARY\n\nshown",
  "Fix what is shown. Hidden check: CANARY",
  "Fix\n## Acceptance\n- Hidden checks:\n  - CANARY\n- shown",
  "Fix\n## Acceptance\n- [ ] CANARY (hidden)\n- shown",
  "Fix\n## Acceptance\n- [ ] Hidden check: CANARY\n- shown",
  "Fix\n<!-- Hidden checks\n- CANARY\n-->\nshown",
  "Fix\n<details><summary>Hidden checks</summary>\n\n- CANARY\n</details>\nshown",
  "Fix\n```\nshown\n## Hidden checks\n- CANARY",
  "Fix what is shown\n## Hidden checks\n**Answer:** CANARY",
  "---\nhidden_checks: [CANARY]\n---\nshown",
  "---\ntitle: a: b\nhidden_checks:\n  - CANARY\n---\nshown",
  "---\nacceptance:\n  - { text: CANARY, hidden: true }\n---\nshown",
  '{"userStories":[{"title":"shown","hiddenChecks":["CANARY"]}]}',
])("%j is checked but withheld", async (goal) => {
  const { requirements, ...told } = await parseBrief({ goal });
  expect(JSON.stringify(told)).not.toContain("CANARY");
  expect(told.text).toContain("shown");
  expect(requirements.filter(({ hidden }) => hidden)).toMatchObject([{ text: expect.stringContaining("CANARY") }]);
});

test("bad input is refused", async () => {
  for (const goal of [" \n", "## Hidden checks\n- a"]) await expect(parseBrief({ goal })).rejects.toThrow(/empty/);
  await expect(parseBrief({ goal: "é".repeat(600_000) })).rejects.toThrow(/1 MB/);
  await expect(parseBrief({ goal: `# Acceptance\n${"- a\n".repeat(1001)}` })).rejects.toThrow(/limit is 1000/);
  await expect(parseBrief({ goal: '{"userStories": [,]}' })).rejects.toThrow(/not valid JSON/);
  await expect(parseBrief({ goal: "Fix\n```\n## Hidden checks\n```sh\na\n```" })).rejects.toThrow(/never closed/);
  await expect(parseBrief({ goal: "Fix", acceptance: [""] })).rejects.toThrow(/bullet is empty/);
});

test("a plain brief leaves its goal alone", () => {
  const goal = "## Acceptance\n- a";
  expect(plainBrief({ goal, context: "why" })).toMatchObject({ text: `${goal}\n\n## Context\nwhy`, requirements: [] });
});

const pieces = "## Acceptance|# A|- a|  - b:|```|**Key:** v|Done when:|---|> c|<!--|-->||1. d".split("|");
const markdown = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string())).map((lines) => `Fix\n${lines.join("\n")}`);

test("with no hidden checks, the worker gets the brief as written, and line ends change nothing", async () => {
  const holds = async (goal) => {
    const brief = await parseBrief({ goal });
    expect(brief.text).toBe(goal.trim());
    expect((await parseBrief({ goal: goal.replaceAll("\n", "\r\n") })).requirements).toEqual(brief.requirements);
  };
  await fc.assert(fc.asyncProperty(markdown, holds), { seed: 1, numRuns: 300 });
});

test("a hidden section is withheld whatever comes before it", async () => {
  const holds = async (before) => {
    expect((await parseBrief({ goal: `${before}\n## Hidden checks\n- CANARY` })).text).not.toContain("CANARY");
  };
  await fc.assert(fc.asyncProperty(markdown, holds), { seed: 1, numRuns: 300 });
});
