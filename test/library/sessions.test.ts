import { expect, test } from "vitest";
import { readSessions } from "../../src/verify/transcripts/index.ts";
import { call, createWorld, say, shell } from "../support/world.ts";

test("an export holds the children's calls and no hidden check", async () => {
  const agents = {
    PARENT: [call("delegate_task", { goal: "CHILD" }), say("done")],
    CHILD: [shell("exit 3"), say("ok")],
  };
  const world = await createWorld({ agents });
  const task = await world.run("PARENT\n\n## Hidden checks\n- `secret.txt` does not exist\n");
  const depute = await world.open();
  const sessions = await depute.exportSession(task.session_id);
  expect(await depute.sessions({ limit: 5 })).toMatchObject([{ id: task.session_id }]);
  expect(JSON.stringify(sessions)).not.toContain("secret.txt");
  const calls = [{ kind: "delegate" }, { exitCode: 3, child: sessions[1].id }];
  expect(readSessions(sessions)).toMatchObject({ tier: "T2", answer: "done", calls });
});
