import { expect, test } from "vitest";
import { childResults } from "../../src/core/child-results.ts";
import { call, createWorld, hang, say, until } from "../support/world.ts";

function resultsOf(summaries) {
  const child = async (id) => ({ outcome: { exit_reason: "completed", result: summaries[id], files_changed: [] } });
  return childResults({ child }, Object.keys(summaries));
}

test("a hundred long summaries full of quotes still fit in one tool result", async () => {
  const results = await resultsOf(Array(100).fill('"a"\n'.repeat(500)));
  expect(JSON.stringify(results).length).toBeLessThan(90_000);
});

test("one long summary among short ones is not cut", async () => {
  const summaries = ["x".repeat(30_000), ...Array(9).fill("ok")];
  expect((await resultsOf(summaries)).map(({ summary }) => summary)).toEqual(summaries);
});

test.each(["has ended", "is still running"])(
  "a resumed parent hears of a child that went on alone and %s",
  async (how) => {
    let finish = null;
    const world = await createWorld({
      git: false,
      agents: {
        PARENT: [call("delegate_task", { goal: "CHILD" }), ({ results }) => say(results[0].results[0].summary)],
        CHILD: [
          () => (world.turns.length === 2 ? hang() : new Promise((resolve) => (finish = () => resolve(say("once"))))),
          say("twice"),
        ],
      },
    });
    const depute = await world.open();
    const parent = await depute.submit({ goal: "PARENT" });
    await until("the child to ask", () => world.turns.length === 2);
    const [id] = (await parent.stop()).children;
    await depute.resume(id);
    await until("the child to ask again", () => finish);
    if (how === "has ended") {
      finish();
      await (await depute.task(id)).result();
    }
    await depute.resume(parent.id);
    setTimeout(finish, 100);
    expect((await parent.result()).result).toBe("once");
  },
);
