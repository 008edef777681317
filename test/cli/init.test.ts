import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { configTemplate } from "../../src/cli/config-template.ts";
import { loadSettings } from "../../src/config/index.ts";
import { createWorld } from "../support/world.ts";

test("init makes a profile that runs, and never overwrites it", async () => {
  const world = await createWorld();
  const { json } = await world.cli(["-p", "work", "init", "--base-url", world.model.url, "-m", "a: #b", "--json"]);
  expect(json.path).toBe(join(world.home, "profiles/work/config.yaml"));
  const written = world.read(json.path);

  expect(await world.cli(["init", "-p", "work"])).toMatchObject({ code: 2, stderr: expect.stringMatching(/exists/) });
  expect(world.read(json.path)).toBe(written);
  expect((await world.cli(["run", "Go", "-p", "work"])).stdout).toBe("done\n");
  expect(world.turns[0].body.model).toBe("a: #b");
});

test("init writes nothing for a bad address, and with no flags says what is left to set", async () => {
  const world = await createWorld({ git: false });
  rmSync(join(world.home, "config.yaml"));
  expect((await world.cli(["init", "--base-url", "localhost"])).code).toBe(2);
  expect(await world.cli(["init"])).toMatchObject({ code: 0, stderr: expect.stringMatching(/API_KEY/) });
});

test("every commented setting in the template is a real one", async () => {
  const world = await createWorld({ git: false });
  world.write(join(world.home, "config.yaml"), configTemplate({}).replace(/^( *)# (?= *\w+:)/gm, "$1"));
  const { config } = await loadSettings({ env: world.env });
  expect(config).toMatchObject({ model: { price: { input: 3 } }, verify: { checks: { tests: "npm test" } } });
});
