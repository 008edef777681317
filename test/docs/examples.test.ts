import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { findCommand } from "../../src/cli/parse.ts";
import { serveCli } from "../support/server.ts";
import { CLI, call, createWorld, say } from "../support/world.ts";
import { blocksIn, deputeCallsIn } from "./pages.ts";

const execute = promisify(execFile);

/** The pages whose lines are run, in order, each with something that their output must hold. */
const SESSIONS = {
  "README.md": "PERFECT",
  "docs/chat.md": "done",
  "docs/worktrees.md": "+verbose",
  "docs/transports.md": "done",
  "docs/cron.md": "stale-prs",
  "docs/vault.md": "brief",
  "docs/verify-any-agent.md": "PERFECT",
};

/** Commands that end by themselves, and need no server, host or other program. */
const SELF_CONTAINED = /^(?:run|chat|diff|merge|clean|route|verify|cron (?:create|list)|vault (?!watch)\w+)$/;

const TASK_ID = /\b(?:ID|3f9a1c2e)\b/;

const TRANSCRIPT = [
  { role: "user", content: "Fix the tests" },
  {
    role: "assistant",
    tool_calls: [{ id: "a", type: "function", function: { name: "terminal", arguments: '{"command":"npm test"}' } }],
  },
  { role: "tool", tool_call_id: "a", content: '{"output":"1 passed","exit_code":0}' },
  { role: "assistant", content: "Fixed." },
];

const files = {
  "package.json": '{ "scripts": { "test": "echo 1 passed" } }',
  "brief.md": "Write a flag.\n\n## Acceptance\n\n- `flag.txt` exists\n",
  "session.jsonl": TRANSCRIPT.map((message) => JSON.stringify(message)).join("\n"),
  "src/app.py": "import os\nprint(os.name)\n",
};

const writing = (path, content) => [call("write_file", { path, content }), say("done")];

test.each(Object.entries(SESSIONS))("the commands in %s run", async (page, expected) => {
  const isFinished = page === "docs/verify-any-agent.md";
  const world = await createWorld({
    files: isFinished ? { ...files, "flag.txt": "verbose\n" } : files,
    agents: { flag: writing("flag.txt", "verbose\n"), "": [say("done")] },
  });
  world.sh("git update-ref refs/remotes/origin/main HEAD");
  world.write(join(world.root, "bin/depute"), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`);
  const env = { ...world.env, PATH: `${world.root}/bin:${world.env.PATH}` };
  const lines = blocksIn("sh")
    .filter(({ path }) => path === page)
    .flatMap(({ text }) => text.split("\n"))
    .filter((line) => deputeCallsIn(line).some((argv) => SELF_CONTAINED.test(findCommand(argv).row?.name)));

  let output = "";
  let id = "";
  if (page === "docs/chat.md") await world.cli(["run", "Start a conversation"]);
  for (const line of lines) {
    if (TASK_ID.test(line)) id ||= (await world.cli(["list", "--json"])).json[0].task_id;
    const running = execute("bash", ["-c", line.replace(TASK_ID, id)], { cwd: world.dir, env });
    running.child.stdin.end();
    output += (await running).stdout;
  }
  expect(output).toContain(expected);
});

/** For each program in the docs, by a phrase of it: the code that it takes for granted, and what it must print. */
const PROGRAMS = [
  { phrase: "defineTool", prints: "completed PERFECT" },
  {
    phrase: "defineWorker",
    before: 'const myAgent = { ask: async () => "Repaired." };',
    prints: "Repaired.",
  },
  {
    phrase: "outputSchema",
    before: 'import { openDepute } from "depute"; const depute = await openDepute();',
    after: "console.log(output); await depute.close();",
    prints: "{ failing: 3 }",
  },
  {
    phrase: "delegationTool",
    before: `import { createOpenAI } from "@ai-sdk/openai";
      const model = createOpenAI({ baseURL: process.env.MODEL_URL, apiKey: "none" }).chat("scripted");
      const prompt = "Hand this over";`,
    after: "console.log(text); await depute.close();",
    prints: "The child completed",
  },
  { phrase: "new OpenAI", prints: "done PERFECT" },
];

const SCRIPTS_PAGE = "docs/scripts.md";
const snippets = blocksIn("js", "ts", "python");

test.each(snippets.filter(({ path }) => path !== SCRIPTS_PAGE))("a program in $path runs", async ({ text }) => {
  const program = PROGRAMS.find(({ phrase }) => text.includes(phrase));
  expect(program, "Add this snippet to PROGRAMS").toBeDefined();
  const { before = "", after = "", prints } = program;
  const world = await createWorld({
    files,
    agents: {
      "A-100": [call("stock", { sku: "A-100" }), ...writing("stock.txt", "7\n")],
      "Count the failing": [say('{"failing": 3}')],
      "Hand this over": [
        call("delegate_task", { goal: "Look around" }),
        ({ results }) => say(`The child ${results[0].results[0].status}`),
      ],
      "": [say("done")],
    },
  });
  const server = text.includes(":8642") ? await serveCli(world) : undefined;
  symlinkSync(resolve("node_modules"), join(world.root, "node_modules"));
  const source = [before, text, after]
    .join("\n")
    .replaceAll('from "depute"', `from "${dirname(CLI)}/index.js"`)
    .replace("http://127.0.0.1:8642", server?.url);
  const file = world.write(join(world.root, "snippet.mjs"), source);
  const env = { ...world.env, MODEL_URL: world.model.url, API_SERVER_KEY: server?.key };
  expect((await execute(process.execPath, [file], { cwd: world.dir, env })).stdout).toContain(prints);
});

test.each(snippets.filter(({ path }) => path === SCRIPTS_PAGE))("the $lang script runs", async ({ lang, text }) => {
  const script = call("execute_code", { code: text, language: lang === "js" ? "javascript" : lang });
  const world = await createWorld({ files, agents: { "": [script, say("done")] } });
  await world.cli(["run", "Run the script"]);
  const output = expect.stringContaining(lang === "js" ? "import os" : "app.py 2");
  expect(world.turns[1].results).toMatchObject([{ status: "success", output }]);
});
