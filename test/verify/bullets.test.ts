import { expect, test } from "vitest";
import { planCheck } from "../../src/verify/grammar/plan.ts";

const plan = (text, section = "constraint") => planCheck({ text, section });
const each = (bullets) => bullets.trim().split(/\s*(?:\n| \| )\s*/);
const frozen = (...paths) => ({ rule: "untouched", paths });

const COVERED = [
  [
    frozen("src/a.py"),
    `Do NOT touch src/a.py (frozen for compliance) | Don't modify \`src/a.py\`. | Never edit src/a.py
    **Do not** change or delete the file src/a.py | No changes to src/a.py | src/a.py is unchanged | Leave src/a.py alone
    \`src/a.py\` must not be modified | src/a.py remains untouched | Do not touch: src/a.py | Keep src/a.py as is
    Do not edit src/a.py — it is generated | You must not alter src/a.py because another team owns it
    src/a.py: do not touch | Avoid modifying src/a.py | Do not make any changes to src/a.py | src/a.py is off limits`,
  ],
  [
    frozen("a.ts", "lib/", "*.lock"),
    `Do not touch a.ts, lib/ or *.lock | Do not modify: \`a.ts\`, \`lib/\`, \`*.lock\`
    No edits to a.ts (generated), anything under lib/, and \`*.lock\` | \`a.ts\`, \`lib/\` and \`*.lock\` are unchanged`,
  ],
  [
    { paths: ["src/"], except: ["src/a.ts"] },
    "Do not touch src/ except src/a.ts | Don't edit `src/` (other than `src/a.ts`)",
  ],
  [{ kinds: ["deleted"] }, "Do not delete a.ts | Never rename or move a.ts"],
  [{ kinds: ["modified", "deleted"] }, "Do not modify existing files in tests/"],
  [
    { rule: "confined", paths: ["src/"] },
    `Only files under src/ change | Only modify \`src/\` | Touch only files in src/
    Changes are limited to src/ | No changes outside src/ | Do not modify files outside of \`src/\` | Edit src/ only
    No files outside src/ are modified | Nothing outside src/ changes | Keep changes within src/ | Allowed paths: src/
    Only the src/ directory may be changed | The diff touches only src/`,
  ],
  [{ rule: "confined", paths: ["a.ts", "b.ts"] }, "Only change a.ts and b.ts | Only `a.ts` and `b.ts` are modified"],
  [
    { unit: "diff lines", most: 499 },
    `PR must be < 500 lines diff | Keep the diff under 500 lines | Diff size: <500 LOC
    The patch is at most 499 lines | PR should not exceed 499 lines | Diff ≤ 499 lines`,
  ],
  [
    { unit: "files", most: 3 },
    "Change at most 3 files | No more than three files changed | Do not touch more than 3 files",
  ],
  [
    { rule: "dependencies" },
    `No new dependencies | No new deps. | Do not add any new dependencies | Adds no dependencies | No new npm packages
    No additional third-party libraries | No new dependencies are introduced | Don't introduce external dependencies`,
  ],
  [{ runtimeOnly: true }, "No new runtime dependencies | Do not add production dependencies"],
  [
    { rule: "commit", message: "fix: a, b and c" },
    `Commit with message "fix: a, b and c" | Commit message: \`fix: a, b and c\`
    Commit your changes with the message 'fix: a, b and c' | Changes are committed as “fix: a, b and c”`,
  ],
  [{ match: "start", message: "fix:" }, "Commit message starts with `fix:`"],
  [{ rule: "no commit" }, "Do not commit | Don't make any commits"],
  [{ kind: "named", name: "build" }, "Build: passes | Build — green"],
  [
    { kind: "file", doubtful: true },
    "`console.log` does not exist | `user.json` is removed | `old.ts` has been deleted",
  ],
];

test.each(COVERED.flatMap(([check, bullets]) => each(bullets).map((text) => [text, check])))(
  "covers all of: %s",
  (text, check) => expect(plan(text)).toMatchObject({ checks: [check], rest: [] }),
);

test.each(
  each(`Do not touch the tests | Do not touch a.ts unless you must | Do not touch a.ts (lines 1-20) | Avoid a.ts
    Do not touch a.ts (frozen, but comments are fine) | Do not touch a.ts (and its tests) | Do not touch a.ts or its callers
    Do not touch a.ts (generated parts) | Do not change the API of a.ts | Do not edit a.ts by hand | Do not change \`parse()\`
    If possible, do not touch a.ts | Do not touch a.ts. Typos are the exception | Do not modify \`src/<name>.ts\`
    Only change a.ts and its tests | Only change what is needed | Only change a.ts, plus tests | Only change a.ts if needed
    No new dependencies without approval | No new dependencies except zod | No new dependencies (dev ones are fine)
    No external dependencies | No dependencies | No new dependencies between modules | No new packages
    Each file is under 500 lines | Under 500 lines | PR under 500 lines, excluding tests | Max 50 lines per function
    The diff is about 500 lines | At most 3 new files | Commit with message "fix: <summary>" | Do not commit secrets
    Commit with message "a" or "b" | Do not commit with message "wip" | Do not commit \`.env\` | Do not commit to main
    Create \`a.json\` on first run | Create \`a.txt\`, run the tool, delete it | Split into a.py or b.py`),
)("leaves to the judge: %s", (text) => expect(plan(text)).toEqual({ checks: [], rest: [text] }));

test("rules and commands share a bullet", () =>
  expect(plan("Do not touch a.ts or b.ts; no new dependencies, and `npm test` passes")).toMatchObject({
    checks: [{ command: "npm test" }, frozen("a.ts", "b.ts"), { rule: "dependencies" }],
    rest: [],
  }));

test("files to split into must exist, and the rest is judged", () => {
  const text = "Split into auth/session.py, auth/tokens.py";
  expect(plan(text)).toMatchObject({ checks: [{ path: "auth/session.py" }, { path: "auth/tokens.py" }], rest: [text] });
});

test.each(each("lib/ | `lib/` (owned by another team) | Changes to lib/ | Anything under lib/ | Do not touch lib/"))(
  "out of scope: %s",
  (text) => expect(plan(text, "out_of_scope")).toMatchObject({ checks: [frozen("lib/")], rest: [] }),
);

test.each(each('Dark mode | Refactoring lib/ | Tests for lib/ | Commit with message "a" | `a.ts` exists'))(
  "out of scope, and no path rule: %s",
  (text) => expect(plan(text, "out_of_scope").checks).toEqual([]),
);
