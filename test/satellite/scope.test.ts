import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkScope } from "../../src/brief/scope.ts";
import { createWorld, hang, say } from "../support/world.ts";

const sections = "## One\n## Two\n## Three\n";

test.each([
  ["1,999 characters", "x".repeat(1999), "OK", 0],
  ["2,000 characters", "x".repeat(2000), "CAUTION", 1],
  ["3,999 characters", "x".repeat(3999), "CAUTION", 1],
  ["4,000 characters", "x".repeat(4000), "SPLIT", 2],
  ["1,999 emoji", "😀".repeat(1999), "OK", 0],
  ["five bullets", "- a\n".repeat(5), "OK", 0],
  ["six bullets of any style", "- a\n* b\n+ c\n1. d\n2) e\n• f\n", "CAUTION", 1],
  ["three sections", sections, "CAUTION", 1],
  ["headings of other levels", "# A\n## B\n### C\n### D\n## E\n", "OK", 0],
  ["bullets and sections", `${sections}${"- a\n".repeat(6)}`, "SPLIT", 2],
  ["markup in a code block", `\`\`\`\n${sections}${"- a\n".repeat(6)}## Delegation plan\n\`\`\`\n`, "OK", 0],
  ["a delegation plan", `${"x".repeat(4000)}\n## Delegation Plan:\n`, "CAUTION", 1],
  ["a short brief with a plan", "Go.\n## Delegation plan\n", "OK", -1],
  ["a plan that is only mentioned", `${"x".repeat(4000)} with no ## Delegation plan`, "SPLIT", 2],
])("scores %s", (_, text, verdict, score) => {
  expect(checkScope(text)).toMatchObject({ verdict, score });
});

test("a brief scores the same however it was saved", () => {
  const line = fc.constantFrom("## Part", "- item", "## Delegation plan", "", "```", "é".repeat(700));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 20, size: "max" }), (lines) => {
      expect(checkScope(`\ufeff${lines.join("\r\n").normalize("NFD")}`)).toEqual(checkScope(lines.join("\n")));
    }),
    { seed: 5 },
  );
});

test("the command reads stdin or a file, exits 1 for SPLIT, and leaves no journal", async () => {
  const world = await createWorld({ git: false, files: { "big.md": "word ".repeat(900) } });
  const [small, big, empty, missing] = await Promise.all([
    world.cli(["scope", "--json"], { input: "Review one file." }),
    world.cli(["scope", "big.md"]),
    world.cli(["scope"]),
    world.cli(["scope", "none.md"]),
  ]);
  expect(small.json).toEqual({ verdict: "OK", score: 0, reasons: [], history: null });
  expect(big.stdout).toMatch(/^SPLIT.*\n {2}\+2 for 4500 characters/);
  expect([small.code, big.code, empty.code, missing.code]).toEqual([0, 1, 2, 2]);
  expect(existsSync(join(world.home, "journal.db"))).toBe(false);
});

test("the command gives the timeout rate of tasks of about this length", async () => {
  const world = await createWorld({ agents: { slow: [hang], "": [say("done")] } });
  await world.cli(["run", "Do the slow thing", "--timeout", "0.2s"]);
  await world.run("Do the fast thing");
  await world.run("Do a thing whose brief is far longer than the others");
  const { json } = await world.cli(["scope", "--json"], { input: "Do one more thing" });
  expect(json.history).toEqual({ similar: 2, timed_out: 1, rate: 0.5 });
});
