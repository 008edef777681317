// Each limit, met and then passed, by the built CLI on a small heap.
import { appendFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newId, newSessionId } from "../../src/core/ids.ts";
import { LIMITS } from "../../src/core/limits.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { serveCli } from "../support/server.ts";
import { createWorld, say, until } from "../support/world.ts";

const env = { NODE_OPTIONS: "--max-old-space-size=256" };

async function setUp(options) {
  const world = await createWorld({ git: false, ...options });
  async function works(...args) {
    const run = await world.cli([...args, "--json"], { env });
    expect(run.code, run.stderr.slice(0, 2000)).toBe(0);
    return run.json;
  }
  async function refuses(limit, ...args) {
    const { code, stderr } = await world.cli(args, { env });
    expect([code, stderr]).toEqual([2, expect.stringContaining(limit)]);
  }
  return { ...world, works, refuses };
}

function png(bytes, fill) {
  const image = Buffer.alloc(bytes, fill);
  image.write("89504e470d0a1a0a", "hex");
  return image;
}

test("a brief of 1 MB", async () => {
  const { write, works, refuses, turns } = await setUp();
  const text = "Read *this* line, and `that` one.\n\n".repeat(40_000).slice(0, LIMITS.briefBytes - 3);
  await works("run", write("brief.md", `${text}END`));
  expect(turns[0].told.endsWith("END")).toBe(true);
  await refuses("1 MB", "run", write("brief.md", `${text}END!`));
});

test("1,000 bullets", async () => {
  const { write, works, refuses } = await setUp({ files: { "a.txt": "a" } });
  const brief = (count) =>
    write(
      "brief.md",
      `Go\n\n## Acceptance\n${Array.from({ length: count }, (_, n) => `- \`${n}.txt\` does not exist\n`).join("")}`,
    );
  const { report } = await works("run", brief(LIMITS.requirements));
  const passed = report.claims.filter(({ kind, verdict }) => kind === "user_requirement" && verdict === "PASS");
  expect(passed.length).toBe(LIMITS.requirements);
  await refuses("limit is 1000", "run", brief(LIMITS.requirements + 1));
});

test("a schema of 256 KB, and one of 64 levels", async () => {
  const { write, works, refuses } = await setUp({ agents: { "": [say("{}")] } });
  const run = (schema) => ["run", "Go", "--schema", write("schema.json", JSON.stringify(schema))];
  function wide(bytes) {
    const properties = Object.fromEntries(Array.from({ length: 8500 }, (_, n) => [`field${n}`, { type: "string" }]));
    return { properties, title: "x".repeat(bytes - JSON.stringify({ properties, title: "" }).length) };
  }
  const deep = (levels) => (levels === 1 ? {} : { items: deep(levels - 1) });
  expect((await works(...run(wide(LIMITS.schemaBytes)))).output).toEqual({});
  await refuses("256 KB", ...run(wide(LIMITS.schemaBytes + 1)));
  await works(...run(deep(LIMITS.schemaDepth)));
  await refuses("64 levels", ...run(deep(LIMITS.schemaDepth + 1)));
});

test("eight images of 20 MB", async () => {
  const { write, works, refuses, turns } = await setUp();
  const images = Array.from({ length: LIMITS.images }, (_, n) => png(LIMITS.imageBytes, n));
  const flags = images.flatMap((image, n) => ["--image", write(`${n}.png`, image)]);
  await works("run", "Look", ...flags);
  const sent = turns[0].body.messages[1].content.slice(1).map(({ image_url }) => image_url.url.split(",")[1]);
  expect(images.map((image, n) => image.equals(Buffer.from(sent[n], "base64")))).toEqual(images.map(() => true));
  await refuses("limit of 8", "run", "Look", ...flags, ...flags.slice(0, 2));
  await refuses("20 MB", "run", "Look", "--image", write("0.png", png(LIMITS.imageBytes + 1, 0)));
});

test("a request body of 32 MB", async () => {
  const world = await setUp();
  const server = await serveCli(world, { env });
  const image = (n) => ({
    type: "image_url",
    image_url: { url: `data:image/png;base64,${png(12_500_000, n).toString("base64")}` },
  });
  const body = JSON.stringify({
    messages: [{ role: "user", content: [{ type: "text", text: "Look ✓" }, image(1), image(2)] }],
  });
  const padded = body + " ".repeat(32 * 2 ** 20 - Buffer.byteLength(body));
  const answer = await server.post("/v1/chat/completions", padded);
  expect(await answer.json()).toMatchObject({ choices: [{ message: { content: "done" } }] });
  const refusal = await server.post("/v1/chat/completions", `${padded} `);
  expect([refusal.status, await refusal.text()]).toEqual([413, expect.stringContaining("32 MB")]);
});

test("a transcript of 500 MB", async () => {
  const { write, works, refuses } = await setUp();
  const step = (id, command, output) =>
    [
      {
        role: "assistant",
        tool_calls: [{ id, function: { name: "terminal", arguments: JSON.stringify({ command }) } }],
      },
      { role: "tool", tool_call_id: id, content: JSON.stringify({ output, exit_code: 0 }) },
    ]
      .map((row) => `${JSON.stringify(row)}\n`)
      .join("");
  const file = write("long.jsonl", "");
  const output = "a line of output\n".repeat(6000);
  for (let n = 0; statSync(file).size < LIMITS.transcriptBytes - 200_000; n++)
    appendFileSync(file, step(`c${n}`, `cat ${n}.log`, output));
  appendFileSync(file, `${step("last", "make", "built")}{"role":"assistant","content":"Built."}\n`);
  const args = ["verify", "--accept", "`make` passes", "--transcript", file];
  expect((await works(...args)).claims[0].verdict).toBe("PASS");
  truncateSync(file, LIMITS.transcriptBytes + 1);
  await refuses("500 MB", ...args);
});

test("100,000 pending tasks, and a server that starts on them", async () => {
  const world = await setUp();
  const { task_id } = await world.works("run", "Go");
  const store = await openSqliteStore(join(world.home, "journal.db"));
  const spec = await store.spec(task_id);
  const enqueue = () => store.submit({ id: newId(), sessionId: newSessionId(), spec }, { offer: "none" });
  for (let left = LIMITS.pendingTasks - 1; left > 0; left -= 5000) {
    await Promise.all(Array.from({ length: Math.min(left, 5000) }, enqueue));
  }
  await world.works("run", "Go");
  const last = await enqueue();
  expect(await store.orphans([last]).finally(() => store.close())).toMatchObject([{ id: last }]);
  await world.refuses("100,000", "run", "Go");

  const server = await serveCli(world, { env });
  await until(
    "more tasks than it takes over at once",
    () => world.turns.length > 2100 || server.child.exitCode !== null || server.child.signalCode,
    200_000,
  );
  expect((await server.fetch("/health")).status).toBe(200);
});

test("a transcript whose one line outgrows the heap", async () => {
  const { write, refuses } = await setUp();
  const messages = [{ role: "assistant", content: "word ".repeat(30_000_000) }];
  const file = write("line.jsonl", JSON.stringify({ id: "s", messages }));
  await refuses("memory limit", "verify", "--accept", "`make` passes", "--transcript", file);
});
