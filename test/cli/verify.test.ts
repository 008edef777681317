import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, createWorld, say, shell } from "../support/world.ts";

const BRIEF = "# Fix it\n\n## Acceptance\n\n- `grep -q fixed a.txt` passes\n- Do NOT touch frozen.txt\n";

async function project(brief = BRIEF) {
  const world = await createWorld({ files: { "a.txt": "broken\n", "frozen.txt": "", "sub/x": "", "brief.md": brief } });
  world.write(join(world.home, "config.yaml"), "terminal: { sandbox: false }\n");
  const timestamp = new Date(Date.now() + 2000).toISOString();
  const rows = [
    ["user", "Fix it"],
    ["assistant", [{ type: "tool_use", id: "c1", name: "Bash", input: { command: "ls" } }]],
    ["user", [{ type: "tool_result", tool_use_id: "c1", content: "a.txt" }]],
    ["assistant", [{ type: "text", text: "I have looked at it." }]],
  ].map(([type, content], n) => {
    const place = { uuid: `u${n}`, parentUuid: n ? `u${n - 1}` : null, sessionId: "s", cwd: world.dir, timestamp };
    return `${JSON.stringify({ type, ...place, message: { role: type, content } })}\n`;
  });
  return { ...world, transcript: world.write(join(world.root, "session.jsonl"), rows.join("")) };
}

const verdicts = ({ claims }) => claims.filter(({ kind }) => kind === "user_requirement").map(({ verdict }) => verdict);

test("work done elsewhere is graded with no model, and a committed change does not pass", async () => {
  const p = await project();
  const verify = (...args) => p.cli(["verify", "--brief", "brief.md", "--cwd", ".", "--json", ...args]);
  p.write("a.txt", "fixed\n");
  expect(await verify("--base", "HEAD")).toMatchObject({ code: 0, json: { confidence: "PERFECT" } });
  p.sh("echo x > frozen.txt && git commit -qam work");
  const guessed = await verify();
  expect([guessed.code, verdicts(guessed.json)[1]]).toEqual([3, "UNSURE"]);
  const based = await verify("--base", "HEAD~");
  expect([based.code, verdicts(based.json)]).toEqual([1, ["PASS", "FAIL"]]);
});

test("the documented CI step fails a branch that rewrote its brief", async () => {
  const p = await project();
  const step = /run: \|\n([^`]+)/.exec(readFileSync("docs/verify-any-agent.md", "utf8"))[1];
  const script = step.replace("npx --no depute", `"${process.execPath}" "${CLI}"`);
  const variables = `BASE=main RUNNER_TEMP=${p.root} GITHUB_STEP_SUMMARY=${p.root}/summary`;
  p.sh("git switch -qc work && echo '# Nothing' > brief.md && git commit -qam work");
  expect(() => p.sh(`set -eo pipefail; ${variables}\n${script}`)).toThrow(expect.objectContaining({ status: 1 }));
  expect(p.read("../summary")).toContain("CONFIDENCE: FEEDBACK");
});

test("the Stop hook blocks once, keeps hidden checks hidden, and lets good work stop", async () => {
  const p = await project(`${BRIEF}\n## Hidden checks\n\n- \`test -e unspoken\` passes\n`);
  const hook = (stop_hook_active) => {
    const event = { hook_event_name: "Stop", transcript_path: p.transcript, cwd: join(p.dir, "sub"), stop_hook_active };
    return p.cli(["verify", "--hook", "--brief", "brief.md"], { input: JSON.stringify(event) });
  };
  const [first, second] = await Promise.all([hook(false), hook(true)]);
  expect(first).toMatchObject({ code: 0, json: { decision: "block", reason: expect.stringContaining("grep -q") } });
  expect(first.stdout).not.toContain("unspoken");
  expect(second.json).toEqual({ systemMessage: expect.stringContaining("FEEDBACK") });
  p.sh("echo fixed > a.txt; touch unspoken");
  expect((await hook(false)).json).toEqual({ systemMessage: "depute: PERFECT" });
});

test.each([
  [[], 2, "--brief"],
  [["--brief", "brief.md"], 2, "--cwd"],
  [["abc", "--cwd", "."], 2, "Leave out --cwd"],
  [["--brief", "brief.md", "--cwd", ".", "--base", "nowhere"], 2, "nowhere"],
  [["--hook", "--brief", "brief.md"], 1, "stdin"],
  [["--hook", "--breif"], 1, "Unknown option"],
])("verify %j exits %i", async (args, code, words) => {
  expect(await (await project()).cli(["verify", ...args])).toMatchObject({
    code,
    stderr: expect.stringContaining(words),
  });
});

test("verify ID sees what changed since the task ended", async () => {
  const world = await createWorld({ agents: { "": [shell("touch made.txt"), say("done")] } });
  const { task_id } = await world.run("Make it", { acceptance: ["`made.txt` exists"], sandbox: false });
  expect(await world.cli(["verify", task_id])).toMatchObject({ code: 0, stdout: expect.stringContaining("PERFECT") });
  world.sh("rm made.txt");
  expect((await world.cli(["verify", task_id])).code).toBe(1);
});

test("decompose lists the calls and the brief's requirements", async () => {
  const p = await project();
  const { claims } = (await p.cli(["decompose", p.transcript, "--brief", "brief.md", "--json"])).json;
  expect(claims.filter(({ kind }) => kind === "user_requirement")).toHaveLength(2);
  expect((await p.cli(["decompose", p.transcript])).stdout).toMatch(/tool_execution.*ls/);
});

test("a dry run shows each check and starts nothing", async () => {
  const p = await project();
  const { code, stdout } = await p.cli(["run", "brief.md", "--accept", "It reads well", "--dry-run"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/grep -q fixed a\.txt[\s\S]*It reads well[\s\S]*judge/);
  expect((await p.cli(["list", "--json"])).json).toEqual([]);
});
