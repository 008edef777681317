import { expect, test } from "vitest";
import { call, createWorld, say } from "../support/world.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const count = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const files = { "shot.png": PNG, ".agents/skills/tally/SKILL.md": "Count on your fingers." };
const toolsets = ["file", "delegation"];
const worldOf = (agents) => createWorld({ git: false, agents, files });
const inputs = { images: ["shot.png"], skills: ["tally"] };

function expectInputs({ told, body }) {
  expect(told).toContain("Count on your fingers.");
  expect(told).toContain(JSON.stringify(count));
  expect(JSON.stringify(body)).toContain(`data:image/png;base64,${PNG.toString("base64")}`);
}

test("a task gets its image, skill and schema, and one chance to repair its answer", async () => {
  const world = await worldOf({ COUNT: [say('{"n":"seven"}'), say('Sorry: {"n":7}')] });
  const task = await world.run("COUNT", { toolsets, ...inputs, outputSchema: count });
  expect(task).toMatchObject({ status: "completed", output: { n: 7 } });
  expectInputs(world.turns[0]);
  expect(world.turns[1].told).toContain("/n must be integer");
});

test("a child that misses its schema twice is not completed, and keeps its text and errors", async () => {
  const world = await worldOf({
    PARENT: [call("delegate_task", { goal: "COUNT", ...inputs, output_schema: count }), say("done")],
    COUNT: [say('{"n":"seven"}')],
  });
  await world.run("PARENT", { toolsets });
  expect(world.turnsOf("COUNT")).toHaveLength(2);
  expectInputs(world.turnsOf("COUNT")[0]);
  expect(world.turns.at(-1).results[0].results[0]).toMatchObject({
    status: "failed",
    exit_reason: "invalid_output",
    summary: '{"n":"seven"}',
    output: null,
    error: expect.stringContaining("/n must be integer"),
  });
});

test.each([
  [{ images: Array(9).fill("shot.png") }, /8/],
  [{ images: ["gone.png"] }, /does not exist/],
  [{ images: ["../home/private.png"] }, /sandbox hides/],
  [{ skills: ["unheard-of"] }, /Choose from: tally/],
  [{ output_schema: { type: "objekt" } }, /not a valid JSON Schema/],
])("a batch with %j starts no child", async (bad, why) => {
  const tasks = [{ goal: "GOOD" }, { goal: "BAD", ...bad }];
  const world = await worldOf({ PARENT: [call("delegate_task", { tasks }), say("done")] });
  world.write("../home/private.png", PNG);
  expect(await world.run("PARENT", { toolsets })).toMatchObject({ children: [] });
  expect(world.turns[1].results[0].error).toMatch(why);
});
