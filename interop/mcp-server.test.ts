import { join } from "node:path";
import { expect, test } from "vitest";
import { call, say } from "../test/support/world.ts";
import { createInteropWorld } from "./programs.ts";

test("an agent reads and writes through the reference filesystem server", async () => {
  const use = (tool, file, args) => (turn) =>
    call(
      turn.tools.find((name) => name.includes("disk") && name.endsWith(tool)),
      { path: join(world.dir, file), ...args },
    );
  const replies = [
    use("read_text_file", "note.txt"),
    use("read_text_file", "missing.txt"),
    use("write_file", "greeting.txt", { content: "hello\n" }),
    say("Written."),
  ];
  const world = await createInteropWorld({ files: { "note.txt": "Greet the reader.\n" }, agents: { "": replies } });
  world.configure({ mcp_servers: { disk: { command: "mcp-server-filesystem", args: [world.dir] } } });

  const run = await world.cli(["run", "Follow the note.", "--accept", "`grep -qx hello greeting.txt` passes"]);

  expect(run.code, run.stderr).toBe(0);
  const [note, missing] = world.turns.at(-1).body.messages.filter(({ role }) => role === "tool");
  expect(note.content).toContain("Greet the reader.");
  expect(missing.content).toContain("ENOENT");
  expect(world.read("greeting.txt")).toBe("hello\n");
});
