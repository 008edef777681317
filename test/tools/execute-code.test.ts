import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MASKED } from "../../src/core/secrets.ts";
import { Command } from "../../src/host/command.ts";
import { createExecuteCode } from "../../src/tools/execute-code.ts";
import { patch } from "../../src/tools/patch.ts";
import { readFile } from "../../src/tools/read-file.ts";
import { searchFiles } from "../../src/tools/search-files.ts";
import { terminal } from "../../src/tools/terminal.ts";
import { writeFile } from "../../src/tools/write-file.ts";
import { launchers, uniqueSleep } from "../support/launchers.ts";
import { until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";
import { call, createWorld, say } from "../support/world.ts";

const TOOLS = [terminal, readFile, writeFile, searchFiles, patch];
const LIMITS = { timeoutSeconds: 30, maxToolCalls: 50 };

/** The tool by itself, with the real inner tools. */
function scriptWorld({ limits, ...options } = {}) {
  const world = toolWorld(options);
  const tool = createExecuteCode({ ...LIMITS, ...limits });
  const called = [];
  let scripts = 0;
  function run(code, language, { callKey = `script-${++scripts}`, ...overrides } = {}) {
    async function callTool(index, name, input) {
      called.push(name);
      const inner = TOOLS.find((tool) => tool.name === name);
      const result = world.call(inner, input, { ...overrides, callKey: `${callKey}-${index}` });
      return JSON.stringify(await result.catch((error) => ({ error: error.message })));
    }
    return world.call(tool, { code, language }, { callKey, callTool, ...overrides });
  }
  return { ...world, run, called };
}

test("the spec fits in 800 bytes", () => {
  const { name, description, parameters } = createExecuteCode(LIMITS);
  expect(JSON.stringify({ name, description, parameters }).length).toBeLessThan(800);
});

describe.each(launchers)("under %s", (launcher) => {
  const env = { DEPUTE_SANDBOX: launcher, DATABASE_URL: "postgres://dummy" };

  test("Python works in the task's folder, on allow-listed variables, and leaves nothing", async () => {
    const files = { "src/a.py": "é = 1\n", "queue.py": "", "own.py": "N = 7\n" };
    const { run, dir, workspace } = scriptWorld({ env, files, grants: { network: launcher === "landlock" } });
    const result = await run(`from hermes_tools import read_file, search_files
import os, pathlib, sys, own
for f in search_files(pattern="*.py", target="files", path="./src")["matches"][:10]:
    print(read_file(path=pathlib.Path(f))["content"], end="")
print(own.N, os.getcwd(), "DATABASE_URL" in str(os.environ), repr(sys.stdin.read()), __name__)`);
    const output = `é = 1\n7 ${dir} False '' __main__\n`;
    expect(result).toMatchObject({ status: "success", output, tool_calls_made: 2, error: null });
    expect(readdirSync(dir).sort()).toEqual(["own.py", "queue.py", "src"]);
    expect(readdirSync(workspace.scratch)).toEqual([]);
  });

  test("JavaScript has the tools as imports and globals, and the project's modules", async () => {
    const files = { "own.mjs": "export default 7", "node_modules/dep/index.js": "module.exports = 8" };
    const code = `import { write_file } from "hermes_tools"; import own from "./own.mjs"; import dep from "dep";
await write_file({ path: "a", content: "é1" });
await require("hermes_tools").patch("a", "1", "2");
console.log((await read_file("a", { limit: null })).content, own, dep, process.env.DATABASE_URL);`;
    const result = await scriptWorld({ env, files }).run(code, "javascript");
    expect(result).toMatchObject({ status: "success", output: "é2 7 8 undefined\n", tool_calls_made: 3 });
  });

  test("a write outside the folder fails, and names the grant", async () => {
    const { run, user, exists } = scriptWorld({ env });
    expect((await run(`open("${user}/x", "w")`)).error).toContain("--writable");
    expect(exists(`${user}/x`)).toBe(false);
  });
});

describe.each([
  {
    language: "python",
    together: `from concurrent.futures import ThreadPoolExecutor
results = list(ThreadPoolExecutor(10).map(lambda i: read_file(f"f{i}"), range(10)))
print(*(r["content"] == str(i) * 60000 for i, r in enumerate(results)), read_file("f0")["error"])`,
    helpers: String.raw`tries = []
def flaky():
    tries.append(1)
    return 1 // (len(tries) - 1) if len(tries) > 2 else 1 / 0
retry(flaky, delay=0)
print(len(tries), terminal("echo " + shell_quote(json_parse('\ufeff{"a": "it\'s\t$x"}')["a"]))["output"], end="")`,
    throws: ['print("before")\n\nraise ValueError("no")', /^Traceback.*\n {2}File "script.py", line 3.*\n.*raise/],
    broken: ["x = 1\nif x\n", /File "script.py", line 2[\s\S]*SyntaxError/],
  },
  {
    language: "javascript",
    together: `const results = await Promise.all([...Array(10).keys()].map((i) => read_file("f" + i)));
console.log(...results.map((r, i) => r.content === String(i).repeat(60000)), (await read_file("f0")).error)`,
    helpers: String.raw`let tries = 0;
await retry(async () => { if (++tries < 3) throw new Error("no"); }, 3, 0);
console.log(tries, (await terminal("echo " + shell_quote(json_parse('\ufeff{"a": "it\'s\t$x"}').a))).output.trim())`,
    throws: ['console.log("before")\n\nthrow new Error("no")', /Error: no\n {4}at script.mjs:3:7\n\n/],
    broken: ["let x = 1;\nif x\n", /script.mjs:2[\s\S]*SyntaxError/],
  },
])("in $language", ({ language, together, helpers, throws, broken }) => {
  test("ten calls at once each get their reply, and all count", async () => {
    const files = Object.fromEntries([...Array(10).keys()].map((i) => [`f${i}`, String(i).repeat(60_000)]));
    const { run, called } = scriptWorld({ files, limits: { maxToolCalls: 10 } });
    const { output, tool_calls_made } = await run(together, language);
    expect(output).toMatch(/^(true ){10}A script may make 10 tool calls/i);
    expect([tool_calls_made, called.length]).toEqual([10, 10]);
  });

  test("the helpers need no import", async () => {
    expect((await scriptWorld().run(helpers, language)).output).toBe("3 it's\t$x\n");
  });

  test("errors carry the script's own line numbers", async () => {
    const { run } = scriptWorld();
    const error = expect.stringMatching(throws[1]);
    expect(await run(throws[0], language)).toMatchObject({ status: "error", output: "before\n", exit_code: 1, error });
    expect((await run(broken[0], language)).error).toMatch(broken[1]);
  });
});

test("both streams are capped in bytes and masked, and keep their ends", async () => {
  const key = "dummy-key-0123456789";
  const { run } = scriptWorld({ secrets: [key] });
  const result = await run(`import sys\nfor to in sys.stdout, sys.stderr: print("語" * 90000, "${key}", file=to)`);
  expect(result).toMatchObject({ status: "success", stdout_truncated: true });
  for (const [text, cap] of [
    [result.output, 50_000],
    [result.stderr, 10_000],
  ]) {
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(cap);
    expect(Buffer.byteLength(text)).toBeGreaterThan(cap * 0.9);
    expect(text.endsWith(`${MASKED}\n`)).toBe(true);
  }
});

test("JavaScript keeps all that it printed before a crash", async () => {
  const code = `for (let i = 0; i < 99999; i++) console.log(i); throw new Error("no")`;
  expect((await scriptWorld().run(code, "javascript")).output).toMatch(/\n99998\n$/);
});

test("a timeout keeps the output, and ends the command in flight", async () => {
  const { sleep, running } = uniqueSleep();
  const result = await scriptWorld({ limits: { timeoutSeconds: 2 } }).run(`print("so far")\nterminal("${sleep}")`);
  expect(result).toMatchObject({ status: "timeout", output: "so far\n", exit_code: 124, tool_calls_made: 1 });
  expect(running()).toBe(false);
});

test("a stop keeps the output, and starts nothing more", async () => {
  const { sleep, running } = uniqueSleep();
  const { run, called } = scriptWorld();
  const stop = new AbortController();
  const result = run(`print("so far")\nterminal("${sleep}")\nwrite_file("a", "")`, "python", { signal: stop.signal });
  await until("the command", running);
  stop.abort();
  expect(await result).toMatchObject({ status: "interrupted", output: "so far\n" });
  expect([called, running()]).toEqual([["terminal"], false]);
});

test("other tools, background commands, huge calls and other processes are refused", async () => {
  const { run, called } = scriptWorld();
  const { output, error } = await run(`import hermes_tools, multiprocessing
print(hermes_tools._call(dict, "delegate_task", goal="x")["error"])
print(hermes_tools._call(dict, "terminal", command="true", background=True)["error"])
print(write_file("a", "x" * 2**25)["error"])
multiprocessing.get_context("fork").Pool(1).map(read_file, ["a"])`);
  expect(output).toMatch(/cannot call delegate_task.*\n.*background.*\n.*32 MB/);
  expect(error).toContain("Use threads");
  expect(called).toEqual([]);
  await expect(run("print('\0')")).rejects.toThrow("NUL");
});

test("a script that has ended is reported again, not run again", async () => {
  const { run, read } = scriptWorld();
  const again = () => run('terminal("echo ran >> log")', "python", { callKey: "same" });
  expect(await again()).toEqual(await again());
  expect(read("log")).toBe("ran\n");
});

test("the call of a script that timed out with no runner is not started", async () => {
  const { run, write, called, workspace } = scriptWorld({ limits: { timeoutSeconds: 1.5 } });
  const code = 'import os, time\nwhile not os.path.exists("go"): time.sleep(0.01)\nwrite_file("a", "")';
  const release = new AbortController();
  const first = run(code, "python", { callKey: "same", released: release.signal });
  await until("the script", () => new Command(workspace, "same").owner);
  release.abort();
  await expect(first).rejects.toThrow();
  write("go", "");
  await new Command(workspace, "same").wait();
  expect(await run(code, "python", { callKey: "same" })).toMatchObject({ status: "timeout" });
  expect(called).toEqual([]);
});

describe("in a task", () => {
  const agents = (input) => ({ "": [call("execute_code", input), say("done")] });
  const resultOf = (world) => JSON.parse(world.turns.at(-1).body.messages.at(-1).content);

  test("a tool that the agent lacks is refused", async () => {
    const world = await createWorld({ agents: agents({ code: 'print(terminal("touch ran")["error"])' }) });
    await world.run("Go", { toolsets: ["code_execution"] });
    expect(resultOf(world).output).toContain("no tool named terminal");
    expect(world.exists("ran")).toBe(false);
  });

  const steps = ["echo 1 >> log", "echo 2 >> log; touch waiting; until [ -e go ]; do sleep .05; done", "echo 3 >> log"];
  const commands = JSON.stringify(steps.map((step, i) => `${step}; echo -n ${i}`));
  test.each([
    ["python", `print(*[terminal(c)["output"] for c in ${commands}], sep="")`],
    ["javascript", `let s = ""; for (const c of ${commands}) s += (await terminal(c)).output; console.log(s)`],
  ])(
    "a %s script outlives its runner, and nothing runs twice",
    async (language, code) => {
      const world = await createWorld({ agents: agents({ code, language }) });
      const first = world.start(["run", "Go"]);
      await until("the second call", () => world.exists("waiting"));
      await first.crash();
      world.write("go", "");
      await world.cli(["resume"]);
      expect(resultOf(world)).toMatchObject({ status: "success", output: "012\n", tool_calls_made: 3 });
      expect(world.read("log")).toBe("1\n2\n3\n");
    },
    30_000,
  );
});
