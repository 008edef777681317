import { expect, test } from "vitest";
import * as z from "../../src/core/schema.ts";
import { defineTool } from "../../src/index.ts";
import { call, createWorld, say, shell, until } from "../support/world.ts";

const FROZEN = "`frozen.txt` is unchanged";
const look = defineTool({
  name: "look",
  description: "Looks",
  input: z.object({}),
  readOnly: true,
  afterCrash: "report",
  run: () => "seen",
});

/** Runs GRADED beside OTHER, in one folder. Each script gets `after`, which holds a reply back until a request is made. */
async function siblings(scripts, files = {}, bullet = FROZEN) {
  const after = (agent, step, reply) => async () => {
    await until(`step ${step} of ${agent}`, () => world.turnsOf(agent).length > step);
    return reply;
  };
  const tasks = [{ goal: "GRADED", acceptance: [bullet] }, { goal: "OTHER" }];
  const world = await createWorld({
    files: { "frozen.txt": "as it was\n", ...files },
    config: { verify: { max_loops: 0 } },
    agents: { PARENT: [call("delegate_task", { tasks }), say("done")], ...scripts(after) },
  });
  const depute = await world.open({ tools: [look] });
  const { children } = await (await depute.submit({ goal: "PARENT", sandbox: false })).result();
  const [graded, other] = await Promise.all(children.map(async (id) => (await depute.task(id)).status()));
  return { graded, other, claim: graded.report.claims[0] };
}

test("a child that ran commands and a reading tool is not blamed for a sibling's deletion", async () => {
  const { graded, other, claim } = await siblings((after) => ({
    GRADED: [call("look", {}), shell("touch a.txt"), after("OTHER", 1, shell("touch b.txt")), say("done")],
    OTHER: [after("GRADED", 2, shell("rm frozen.txt")), say("done")],
  }));
  expect(claim.verdict).toBe("PASS");
  expect([graded.files_changed, other.files_changed]).toEqual([["a.txt", "b.txt"], ["frozen.txt"]]);
});

test("a shell edit still counts once a sibling has overwritten it", async () => {
  const { graded, claim } = await siblings((after) => ({
    GRADED: [shell("echo mine > frozen.txt"), after("OTHER", 1, say("done"))],
    OTHER: [after("GRADED", 1, shell("echo theirs > frozen.txt")), say("done")],
  }));
  expect(claim.verdict).not.toBe("PASS");
  expect(graded.files_changed).toEqual(["frozen.txt"]);
});

test("a change that no sibling could have made fails its child", async () => {
  const { claim } = await siblings(() => ({
    GRADED: [shell("rm frozen.txt"), say("done")],
    OTHER: [call("write_file", { path: "b.txt", content: "b" }), say("done")],
  }));
  expect(claim).toMatchObject({ verdict: "FAIL", evidence: "frozen.txt was deleted" });
});

test("a change made while both ran commands is UNSURE", async () => {
  const { claim } = await siblings(() => ({
    GRADED: [shell("touch waiting; while [ -e frozen.txt ]; do sleep 0.02; done"), say("done")],
    OTHER: [shell("until [ -e waiting ]; do sleep 0.02; done; rm frozen.txt"), say("done")],
  }));
  expect(claim).toMatchObject({ verdict: "UNSURE", evidence: expect.stringContaining("others worked in this folder") });
});

test("a child's deletion of a file that git ignores is not passed", async () => {
  const scripts = () => ({ GRADED: [shell("rm frozen.txt"), say("done")], OTHER: [say("done")] });
  const { claim } = await siblings(scripts, { ".gitignore": "frozen.txt\n" }, "Only `a.txt` is changed");
  expect(claim.evidence).toContain("frozen.txt");
  expect(claim.verdict).not.toBe("PASS");
});

test("an only child is spared the snapshots, unless its parent has another delegation", async () => {
  const delegate = (goal) => call("delegate_task", { goal }).calls[0];
  const PARENT = [{ calls: [delegate("KID")] }, { calls: [delegate("IDLE"), delegate("IDLE")] }, say("done")];
  const agents = { PARENT, KID: [shell("touch a.txt"), say("done")], IDLE: [say("done")] };
  const depute = await (await createWorld({ agents })).open();
  const { children } = await (await depute.submit({ goal: "PARENT", sandbox: false })).result();
  const journals = await Promise.all(children.map((id) => depute.journal(id, { after: 0, limit: 99 })));
  expect(journals.map(([{ spec }]) => spec.ownsFolder)).toEqual([true, undefined, undefined]);
  expect(journals[0].filter(({ snapshot }) => snapshot)).toMatchObject([{ type: "snapshot.taken" }]);
  expect(journals[0].at(-1).outcome.files_changed).toEqual(["a.txt"]);
});
