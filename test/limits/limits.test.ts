import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { LIMITS } from "../../src/core/limits.ts";
import { createWorld } from "../support/world.ts";

const env = { NODE_OPTIONS: "--max-old-space-size=96" };
const VERIFY = ["verify", "--accept", "`ls` passes", "--transcript"];

test.each([
  ["1 MB", ["run"], LIMITS.briefBytes],
  ["20 MB", ["run", "Go", "--image"], LIMITS.imageBytes],
  ["256 KB", ["run", "Go", "--schema"], LIMITS.schemaBytes],
  ["500 MB", VERIFY, LIMITS.transcriptBytes],
])("one byte past %s is refused on a small heap", async (limit, args, bytes) => {
  const world = await createWorld({ git: false });
  const file = world.write("input.md", "");
  truncateSync(file, bytes + 1);
  const { code, stderr } = await world.cli([...args, file], { env });
  expect([code, stderr, world.turns]).toEqual([2, expect.stringContaining(`limit of ${limit}`), []]);
});

test("a transcript that outgrows the heap is refused before it ends the process", async () => {
  const world = await createWorld({ git: false });
  // One wide character doubles the memory that a text takes.
  const content = `✓${"output ".repeat(10_000)}`;
  const rows = Array.from({ length: 900 }, (_, id) => [
    {
      role: "assistant",
      tool_calls: [{ id, function: { name: "write_file", arguments: JSON.stringify({ content }) } }],
    },
    { role: "tool", tool_call_id: id, content: "ok" },
  ]);
  const file = world.write(
    "long.jsonl",
    rows
      .flat()
      .map((row) => JSON.stringify(row))
      .join("\n"),
  );
  const { code, stderr } = await world.cli([...VERIFY, file], { env });
  expect([code, stderr]).toEqual([2, expect.stringContaining("memory limit")]);
});
