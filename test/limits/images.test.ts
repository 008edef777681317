import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { defineWorker } from "../../src/index.ts";
import { call, createWorld, say } from "../support/world.ts";

const PNG = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), randomBytes(900_000)]);
const URL = `data:image/png;base64,${PNG.toString("base64")}`;

test("a large image is sent whole and stays out of the journal", async () => {
  const delegate = call("delegate_task", { goal: "Describe it", images: ["shot.png"] });
  const agents = { Describe: [say("A cat")], Look: [delegate, say("Done")] };
  const world = await createWorld({ git: false, agents, files: { "shot.png": PNG } });
  const own = defineWorker({ name: "own", run: ({ images }) => String(images[0] === URL) });
  const depute = await world.open({ workers: [own] });
  const submit = (options) => depute.submit({ goal: "Look", images: ["shot.png"], ...options });

  const task = await submit({ key: "once" });
  await task.result();
  expect(world.turns.map(({ body }) => body.messages[1].content[1].image_url.url === URL)).toEqual([true, true, true]);
  for await (const event of task.events({ children: true })) expect(JSON.stringify(event).length).toBeLessThan(10_000);
  expect((await submit({ key: "once" })).id).toBe(task.id);
  expect((await (await submit({ worker: "own" })).result()).result).toBe("true");
});
