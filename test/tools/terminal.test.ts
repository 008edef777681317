import { statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { MASKED } from "../../src/core/secrets.ts";
import { Command, endProcesses } from "../../src/host/command.ts";
import { pidOf } from "../../src/host/identity.ts";
import { HEAD_BYTES } from "../../src/host/wrapper.ts";
import { processTool } from "../../src/tools/process.ts";
import { terminal } from "../../src/tools/terminal.ts";
import { launchers, uniqueSleep } from "../support/launchers.ts";
import { until } from "../support/scratch.ts";
import { toolWorld } from "../support/tools.ts";

function shellWorld(options) {
  const world = toolWorld(options);
  return {
    ...world,
    run: (command, input, context) => world.call(terminal, { command, ...input }, context),
    manage: (action, input) => world.call(processTool, { action, ...input }),
  };
}

test("both specs fit in 1,600 bytes", () => {
  const specs = [terminal, processTool].map(({ name, description, parameters }) => ({ name, description, parameters }));
  expect(JSON.stringify(specs).length).toBeLessThan(1600);
});

test("output is merged in order, stdin is closed, and the exit code comes back", async () => {
  const result = await shellWorld().run("echo é; cat; echo two >/dev/stderr; exit 7");
  expect(result).toEqual({ output: "é\ntwo\n", exit_code: 7, error: null });
});

test("the folder and exported variables carry over, and workdir does not", async () => {
  const { run, dir } = shellWorld({ files: { "it's here/x": "", "other/x": "" } });
  await run(`cd "it's here"; export A=$'1\\n"2'; unset LANG; set -e; false`);
  expect((await run("pwd; trap : EXIT; export B=3", { workdir: "../other" })).output).toBe(`${dir}/other\n`);
  expect((await run('echo "$PWD $A $B [$LANG]"; rm -r "$PWD"')).output).toBe(`${dir}/it's here 1\n"2 3 []\n`);
  expect((await run("pwd")).output).toMatch(/is gone.*\n.*project\n$/);
  expect((await run("touch ran", { workdir: "missing" })).exit_code).toBe(1);
});

test("a command longer than an argument may be still runs", async () => {
  expect((await shellWorld().run(`wc -c <<'E'\n${"x".repeat(300_000)}\nE`)).output.trim()).toBe("300001");
});

test("endless output is bounded on disk, keeps its end, and marks the cut", async () => {
  const { run, read, workspace } = shellWorld();
  const result = await run("echo first; yes | head -c 70000000; echo last", {}, { callKey: "big" });
  expect(result.output).toMatch(/^first\n.*characters cut.*last\n$/s);
  expect(result.output.length).toBeLessThanOrEqual(50_000);
  expect(result.error).toMatch(/passed 64 MB.*dropped/);
  expect(read(result.full_output_path).indexOf("\n[... The output passed 64 MB")).toBeGreaterThan(HEAD_BYTES - 5000);
  expect(statSync(new Command(workspace, "big").file("output")).size).toBe(HEAD_BYTES);
});

test("a log is paged from either end", async () => {
  const { run, manage } = shellWorld();
  const { session_id } = await run("seq 4; echo; printf 6", { background: true });
  await manage("wait", { session_id });
  const pages = [{ offset: 1, limit: 2 }, { limit: 3 }, { offset: -3, limit: 1 }, { offset: 9 }, {}];
  const logs = await Promise.all(pages.map((page) => manage("log", { session_id, ...page })));
  expect(logs.map(({ output }) => output)).toEqual(["2\n3", "4\n\n6", "4", "", "1\n2\n3\n4\n\n6"]);
  expect(logs[0].total_lines).toBe(6);
});

test("a key is masked across chunks and in the saved output", async () => {
  const { run, read } = shellWorld({ secrets: ["dummy-key-0123456789"] });
  const result = await run("printf dummy-key-; sleep 0.05; printf 0123456789; seq 20000");
  expect(result.output.startsWith(MASKED)).toBe(true);
  expect(read(result.full_output_path).startsWith(MASKED)).toBe(true);
});

test("only allow-listed and passed variables are seen, and a passed one is not saved", async () => {
  const env = { DATABASE_URL: "postgres://dummy", HTTPS_PROXY: "http://me:pw@proxy", PASSED: "through" };
  const { run, read, workspace } = shellWorld({ env, grants: { envPassthrough: ["PASSED"] } });
  const { output } = await run("env");
  expect(output).toMatch(/^PASSED=through$/m);
  expect(output).toMatch(/^DEPUTE_SANDBOXED=1$/m);
  expect(output).not.toMatch(/DATABASE_URL|me:pw|DEPUTE_ENV_/);
  expect(read(`${workspace.scratch}/shell-state`)).not.toContain("through");
});

test("a released command is adopted by its key, and runs once however many try", async () => {
  const { run, exists, read, write } = shellWorld();
  const command = "echo ran >> log; until [ -e go ]; do sleep 0.02; done; echo finished; exit 7";
  const runner = new AbortController();
  const first = [1, 2, 3].map(() => run(command, {}, { callKey: "same", released: runner.signal }));
  await until("the command", () => exists("log"));
  runner.abort();
  await Promise.all(first);
  write("go", "");
  expect(await run(command, {}, { callKey: "same" })).toEqual({ output: "finished\n", exit_code: 7, error: null });
  expect(read("log")).toBe("ran\n");
});

test("a command whose wrapper died is reported, never run again", async () => {
  const { run, exists, workspace } = shellWorld();
  const result = run("touch started; sleep 1", { timeout: 2 }, { callKey: "lost" });
  await until("the command", () => exists("started"));
  process.kill(pidOf(new Command(workspace, "lost").owner), "SIGKILL");
  expect((await result).error).toMatch(/outcome is unknown/);
});

test("a stopped task starts nothing", async () => {
  const { run, exists } = shellWorld();
  expect((await run("touch ran", {}, { signal: AbortSignal.abort() })).exit_code).toBe(130);
  expect(exists("ran")).toBe(false);
});

describe.each([...launchers, "no sandbox"])("under %s", (name) => {
  const options = name === "no sandbox" ? { grants: { sandbox: false } } : { env: { DEPUTE_SANDBOX: name } };

  test("what a shell leaves holding its output is ended", async () => {
    const { sleep, running } = uniqueSleep();
    const result = await shellWorld(options).run(`${sleep} & set -m; ${sleep} & echo done`);
    expect(result).toMatchObject({ output: "done\n", exit_code: 0 });
    await until("the end of it", () => !running());
  });

  // Landlock ends processes just as no sandbox does, and the wait for KILL is long.
  if (name !== "landlock")
    test("a timeout kills a grandchild that ignores SIGTERM, and returns the output so far", async () => {
      const { sleep, running } = uniqueSleep();
      const result = await shellWorld(options).run(`echo so far; (trap '' TERM; ${sleep}) & wait`, { timeout: 0.7 });
      expect(result).toMatchObject({ output: "so far\n", exit_code: 124 });
      await until("the end of it", () => !running());
    });

  test("a stop ends the command", async () => {
    const stop = new AbortController();
    const context = { signal: stop.signal, progress: () => stop.abort() };
    expect(await shellWorld(options).run("echo begun; sleep 600", {}, context)).toMatchObject({
      output: "begun\n",
      exit_code: 130,
    });
  });

  test("a background command takes input, and ends with the task", async () => {
    const { run, manage, workspace } = shellWorld(options);
    const { session_id } = await run("cat; exit 3", { background: true });
    await manage("write", { session_id, data: "one\n" });
    await manage("submit", { session_id, data: "two" });
    await until("the echo", async () => (await manage("poll", { session_id })).output_preview === "one\ntwo\n");
    expect(await manage("log", { session_id, limit: 1 })).toEqual({ status: "running", output: "two", total_lines: 2 });
    expect((await manage("wait", { session_id, timeout: 0.01 })).status).toBe("timeout");
    await manage("close", { session_id });
    expect(await manage("wait", { session_id })).toMatchObject({ status: "exited", exit_code: 3 });

    const { sleep, running } = uniqueSleep();
    const killed = await run("sleep 600", { background: true });
    expect((await manage("kill", { session_id: killed.session_id })).status).toBe("killed");
    await run(sleep, { background: true });
    await until("the sleep", running);
    await endProcesses(workspace);
    await until("the end of it", () => !running());
    expect((await manage("list")).processes.map(({ status }) => status)).toEqual(["exited", "exited", "exited"]);
    await expect(manage("poll", { session_id: "../x" })).rejects.toThrow(session_id);
  });
});
