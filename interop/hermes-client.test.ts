import { expect, test } from "vitest";
import { serveCli } from "../test/support/server.ts";
import { CLI, call, say, shell } from "../test/support/world.ts";
import { createInteropWorld, scriptFor, setUpHermes, startProgram } from "./programs.ts";

const entries = {
  stdio: (world) => ({ command: process.execPath, args: [CLI, "mcp", "--cwd", world.dir], env: world.env }),
  async HTTP(world) {
    const { url, key } = await serveCli(world);
    return { url: `${url}/mcp`, headers: { Authorization: `Bearer ${key}` } };
  },
};

const lastResult = (turn) => turn.body.messages.findLast(({ role }) => role === "tool").content;

test.each(Object.keys(entries))("Hermes hands work to the bridge over %s, and reads the grade", async (transport) => {
  const world = await createInteropWorld({ agents: { "": [shell("echo hello > greeting.txt"), say("Written.")] } });
  const prompt = "Write the greeting.\n\n## Acceptance\n- `grep -qx hello greeting.txt` passes";
  const model = await scriptFor([
    call("mcp__depute__hermes_submit", { prompt }),
    (turn) => call("mcp__depute__hermes_wait", { task_id: /task_id\W+([\w-]+)/.exec(lastResult(turn))?.[1] }),
    say("Handed over."),
  ]);
  const env = setUpHermes(world, model, { mcp_servers: { depute: await entries[transport](world) } });

  await startProgram(world, ["hermes", "chat", "-Q", "-q", "Have depute write the greeting."], env).done();

  expect(lastResult(model.turns.at(-1))).toMatch(/PERFECT|VERIFIED/);
  expect(world.read("greeting.txt")).toBe("hello\n");
});
