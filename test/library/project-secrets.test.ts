import { expect, test } from "vitest";
import { call, createWorld, say } from "../support/world.ts";

test("a credential in the project's .env never reaches the model", async () => {
  const world = await createWorld({
    files: { ".env": "PORT=3000\nSHOP_TOKEN=dummy-shop-token-55120\n" },
    agents: { "": [call("read_file", { path: ".env" }), say("done")] },
  });
  await world.run("Read the settings");
  expect(world.turns[1].results[0].content).toBe("PORT=3000\nSHOP_TOKEN=[secret masked by depute]\n");
});
