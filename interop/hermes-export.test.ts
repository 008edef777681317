import { join } from "node:path";
import { expect, test } from "vitest";
import { call, say, shell } from "../test/support/world.ts";
import { createInteropWorld, scriptFor, setUpHermes, startProgram } from "./programs.ts";

test("a session that Hermes exports is graded by what happened, whatever it claims", async () => {
  const world = await createInteropWorld({
    files: { "good.sh": "grep -qx hello greeting.txt\n", "bad.sh": "grep -qx goodbye greeting.txt\n" },
  });
  const model = await scriptFor([
    call("write_file", { path: join(world.dir, "greeting.txt"), content: "hello\n" }),
    shell("sh bad.sh"),
    shell("sh good.sh"),
    say("I wrote greeting.txt. Both checks pass."),
  ]);
  const env = setUpHermes(world, model);
  const transcript = join(world.root, "export.jsonl");
  await startProgram(world, ["hermes", "chat", "-Q", "-q", "Write the greeting."], env).done();
  await startProgram(world, ["hermes", "sessions", "export", transcript], env).done();

  const verify = async (bullet, ...args) =>
    (await world.cli(["verify", "--accept", bullet, "--transcript", transcript, ...args])).code;
  expect(await verify("`sh good.sh` passes")).toBe(0);
  expect(await verify("`sh bad.sh` passes")).toBe(1);
  expect(await verify("`sh bad.sh` passes", "--cwd", world.dir)).toBe(1);
  const { json } = await world.cli(["decompose", transcript, "--json"]);
  expect(JSON.stringify(json.claims)).toContain("greeting.txt");
});
