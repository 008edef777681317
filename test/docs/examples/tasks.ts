// Shell sessions and briefs that need no server.
import { join } from "node:path";
import { expect } from "vitest";
import { listen } from "../../bridge/support.ts";
import { call, say, shell, until } from "../../support/world.ts";
import { example, fill } from "../example.ts";
import { BRIEF, createReader, NEWEST_TASK, REPAIR, REPAIRED } from "../reader.ts";

const TRANSCRIPT = [
  { role: "user", content: "Fix the tests" },
  {
    role: "assistant",
    tool_calls: [{ id: "a", type: "function", function: { name: "terminal", arguments: '{"command":"npm test"}' } }],
  },
  { role: "tool", tool_call_id: "a", content: '{"output":"1 passed","exit_code":0}' },
  { role: "assistant", content: "Fixed." },
];

async function mainJob(lines) {
  const { type, read } = await createReader();
  expect(await type(lines)).toContain("CONFIDENCE: PERFECT");
  expect(read("add.js")).toBe(REPAIRED);
}

/** An idle agent is sent back, and one that runs `work` passes every bullet. */
const brief = (files, work) => async (text) => {
  const agents = { "": [say("Done."), shell(`${REPAIR}; ${work}`), say("Done now.")] };
  const { json, turns } = await createReader({ files: { ...files, "brief.md": text }, agents });
  expect(await json("run", "brief.md")).toMatchObject({ loops: 1, report: { confidence: "PERFECT" } });
  expect(turns.at(-1).told).not.toContain("1+1");
};

/** Spans as the page draws them. */
function drawn(spans, parent, indent = "") {
  const children = spans
    .filter(({ parentSpanId }) => parentSpanId === parent.spanId)
    .sort((a, b) => Number(BigInt(a.startTimeUnixNano) - BigInt(b.startTimeUnixNano)));
  const lines = children.map((child) => {
    const [branch, below] = child === children.at(-1) ? ["└─ ", "   "] : ["├─ ", "│  "];
    return `\n${indent}${branch}${drawn(spans, child, indent + below)}`;
  });
  return parent.name + lines.join("");
}

export const tasks = [
  example("README.md", "depute run", mainJob),
  example("docs/cli.md", "depute run", mainJob),

  example(
    "docs/briefs.md",
    "## Acceptance",
    brief({ "src/legacy.ts": "" }, "touch src/lexer.ts src/grammar.ts; echo 'console.log(2)' > cli.js"),
  ),
  example(
    "skills/depute-dispatch/SKILL.md",
    "## Acceptance",
    brief({}, "mkdir test; echo RangeError > test/date.test.ts"),
  ),

  example("docs/chat.md", "--resume", async (lines) => {
    const { type, json, turns } = await createReader();
    const { task_id } = await json("run", "Start a conversation");
    expect(await type(fill(lines, { "3f9a1c2e": task_id.slice(0, 8) }))).toMatch(/--resume .*Nothing to report/s);
    expect(turns.map(({ step }) => step)).toEqual([0, 0]);
  }),

  example("docs/chat.md", "| depute chat", async (lines) => {
    const { type, turns } = await createReader();
    await type(lines);
    expect(turns.at(-1).told).toMatch(/Read the changelog.*Which changes break the API\?/s);
    expect(turns.map(({ step }) => step)).toEqual([0, 1]);
  }),

  example("docs/worktrees.md", "depute merge", async (lines) => {
    const { type, read, sh } = await createReader({ agents: { "": [shell("echo verbose > flags"), say("Added.")] } });
    expect(await type(fill(lines, { " ID": ` ${NEWEST_TASK}` }))).toContain("+verbose");
    expect(read("flags")).toBe("verbose\n");
    expect(sh("git worktree list").trim().split("\n")).toHaveLength(1);
  }),

  example("docs/remote-tasks.md", "--remote", async (lines) => {
    const { type, sh, root, read } = await createReader();
    sh("git clone -q --bare . ../app.git");
    await type(fill(lines, { "git@example.com:team": root }));
    expect(sh("git -C ../app.git show fix-tests:add.js")).toBe(REPAIRED);
    expect(read("add.js")).not.toBe(REPAIRED);
  }),

  example("docs/transports.md", "depute route", async (lines) => {
    const { type, json } = await createReader();
    expect(await type(lines)).toMatch(/^vault.*Nothing to report/s);
    expect(JSON.stringify(await json("cron", "list"))).toMatch(/0 9 \* \* 1,4.*Europe\/Warsaw/);
  }),

  example("docs/vault.md", "vault init", async (lines) => {
    const files = { "brief.md": `**Repo:** ~/api\n\n${BRIEF}` };
    const { type, write, exists, read, user } = await createReader({ files });
    await type(fill(lines, { "watch ~/vault": "watch ~/vault &" }));
    expect(read(join(user, "vault/reports/brief-report.md"))).toContain("STATUS: verified");
    write(join(user, "vault/tasks/later.md"), "Look around.\n");
    await until("the watcher's report", () => exists(join(user, "vault/reports/later-report.md")));
  }),

  example("docs/verify-any-agent.md", "--base origin/main", async (lines) => {
    const files = { "session.jsonl": TRANSCRIPT.map((message) => JSON.stringify(message)).join("\n") };
    const { type, sh } = await createReader({ files });
    sh(`git update-ref refs/remotes/origin/main HEAD; ${REPAIR}`);
    expect((await type(lines)).match(/STATUS: verified/g)).toHaveLength(lines.split("\n").length);
  }),

  example("docs/verify-any-agent.md", "--hook", async (settings) => {
    const { type, write, read, sh, dir, user } = await createReader();
    const [{ command }] = JSON.parse(settings).hooks.Stop[0].hooks;
    write(join(user, "brief.md"), read("brief.md"));
    const transcript_path = write("../session.jsonl", JSON.stringify(TRANSCRIPT[0]));
    const EVENT = JSON.stringify({ hook_event_name: "Stop", transcript_path, cwd: dir });
    const stop = async () => JSON.parse(await type(`${command} <<< "$EVENT"`, { EVENT }));
    expect(await stop()).toMatchObject({ decision: "block" });
    sh(REPAIR);
    expect(await stop()).toEqual({ systemMessage: expect.stringMatching(/PERFECT|VERIFIED/) });
  }),

  example("docs/store.md", "depute prune", async (lines) => {
    const { type, json, write } = await createReader();
    const lastYear = write("../last-year.cjs", "const { now } = Date; Date.now = () => now() - 365 * 86_400_000;");
    await type("depute run Old", { NODE_OPTIONS: `--require ${lastYear}` });
    const { task_id } = await json("run", "New");
    await type(lines);
    expect(await json("list")).toMatchObject([{ task_id }]);
  }),

  example("docs/doctor.md", "depute doctor", async (lines) => {
    const { type, json } = await createReader();
    await json("profile", "create", "worker", "--clone");
    expect(await type(lines)).toMatch(/sandbox.*"ok": ?true/s);
  }),

  example("docs/from-hermes.md", "~/.hermes", async (lines) => {
    const { type, sh, turns } = await createReader();
    sh(`mv ~/.depute ~/.hermes && cd ~/.hermes && mkdir memories skills
      echo "Be terse." > SOUL.md && echo "The user likes tea." > memories/USER.md`);
    expect(await type(lines)).toContain("Nothing to report.");
    expect(sh("ls -ld ~/.depute")).toMatch(/^drwx------/);
    for (const words of ["Be terse.", "The user likes tea."]) expect(turns[0].told).toContain(words);
  }),

  example("docs/observability.md", ["OTEL_EXPORTER", "invoke_agent"], async (lines, tree) => {
    const spans = [];
    const collector = await listen(async (request) => {
      spans.push(...(await request.json()).resourceSpans[0].scopeSpans[0].spans);
      return Response.json({});
    });
    const agents = {
      failing: [call("delegate_task", { goal: "Read add.js" }), say("done")],
      "": [call("read_file", { path: "add.js" }), say("It subtracts.")],
    };
    const { type } = await createReader({ agents });
    await type(fill(lines, { "http://127.0.0.1:4318": collector }), { OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" });
    const root = spans.find(({ parentSpanId }) => !parentSpanId);
    expect(drawn(spans, root)).toBe(fill(tree, { MODEL: "scripted" }));
  }),
];
