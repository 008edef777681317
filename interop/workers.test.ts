import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../scripts/free-port.mjs";
import { call, say, shell, until } from "../test/support/world.ts";
import {
  createInteropWorld,
  scriptFor,
  setUpClaude,
  setUpCodex,
  setUpGemini,
  setUpHermes,
  setUpOpencode,
  setUpQwen,
  startProgram,
} from "./programs.ts";
import { vendorScriptFor } from "./vendor-model.ts";

const GOAL = "Put the greeting in greeting.txt.";
const CHECK = "grep -qx hello greeting.txt";

const codexShell = (cmd) => call("exec_command", { cmd, login: false });

const agents = {
  claude: {
    setUp: setUpClaude,
    script: vendorScriptFor,
    shell: (command) => call("Bash", { command }),
    read: (file_path) => call("Read", { file_path }),
    write: (file_path, content) => call("Write", { file_path, content }),
  },
  codex: {
    setUp: setUpCodex,
    script: vendorScriptFor,
    shell: codexShell,
    read: (path) => codexShell(`cat ${path}`),
    write: (path, content) => codexShell(`printf '${content}' > ${path}`),
  },
  gemini: {
    setUp: setUpGemini,
    hidesExitCodes: true,
    script: vendorScriptFor,
    shell: (command) => call("run_shell_command", { command, description: "Run it" }),
    read: (file_path) => call("read_file", { file_path }),
    write: (file_path, content) => call("write_file", { file_path, content }),
  },
  opencode: {
    setUp: setUpOpencode,
    shell: (command) => call("bash", { command, description: "Run it" }),
    read: (filePath) => call("read", { filePath }),
    write: (filePath, content) => call("write", { filePath, content }),
  },
  qwen: {
    setUp: setUpQwen,
    shell: (command) => call("run_shell_command", { command, is_background: false }),
    read: (file_path) => call("read_file", { file_path }),
    write: (file_path, content) => call("write_file", { file_path, content }),
  },
  hermes: {
    setUp: setUpHermes,
    shell,
    read: (path) => call("read_file", { path }),
    write: (path, content) => call("write_file", { path, content }),
  },
};

/** The agent's first edit has a typo, and its second is right. */
async function carelessAgent({ setUp, read, write, script = scriptFor }) {
  const world = await createInteropWorld({ files: { "greeting.txt": "empty\n" } });
  const file = join(world.dir, "greeting.txt");
  const model = await script([read(file), write(file, "helo\n"), say("Done."), write(file, "hello\n"), say("Fixed.")]);
  return { world, model, env: setUp(world, model) };
}

async function expectOneCorrection(world, model, worker, env) {
  const run = await world.cli(["run", GOAL, "--worker", worker, "--accept", `\`${CHECK}\` passes`, "--json"], { env });

  expect(run.json).toMatchObject({ error: null, status: "completed", loops: 1, files_changed: ["greeting.txt"] });
  expect(run.json.result.trim()).toBe("Fixed.");
  expect(run.code).toBe(0);
  expect(world.read("greeting.txt")).toBe("hello\n");
  // The correction came in the same session, and depute's own model did none of the work.
  expect(JSON.stringify(model.turns.at(-1).body)).toContain("Done.");
  expect(world.turns).toEqual([]);
  return run.json;
}

test.each(Object.keys(agents))("the %s preset edits a file in the sandbox, and is corrected once", async (name) => {
  const { world, model, env } = await carelessAgent(agents[name]);
  world.configure({ terminal: { env_passthrough: Object.keys(env) } });
  const { cost } = await expectOneCorrection(world, model, name, env);
  // Both turns are counted, and neither twice.
  if (agents[name].script) expect(cost.promptTokens).toBe(100 * model.turns.length);
});

test.each(Object.keys(agents))("commands that %s runs are confined, and become evidence", async (name) => {
  const { setUp, shell, script = scriptFor, hidesExitCodes } = agents[name];
  const world = await createInteropWorld({
    files: { "escape.sh": "touch ~/escaped\n", "good.sh": "echo fine\n", "bad.sh": "echo broken; exit 3\n" },
  });
  const model = await script([shell("sh escape.sh"), shell("sh bad.sh"), shell("sh good.sh"), say("Ran them.")]);
  const env = setUp(world, model);
  world.configure({ terminal: { env_passthrough: Object.keys(env) } });

  const { json } = await world.cli(
    ["run", "Run them.", "--worker", name, "--accept", "`sh good.sh` passes", "--json"],
    { env },
  );

  expect(json).toMatchObject({ error: null, status: "completed" });
  expect(world.exists(join(world.user, "escaped"))).toBe(false);
  const claims = [
    { text: "terminal: sh escape.sh", verdict: "FAIL" },
    { text: "terminal: sh bad.sh", verdict: "FAIL", evidence: "exit 3" },
    { text: "terminal: sh good.sh", verdict: "PASS", evidence: "exit 0" },
  ];
  expect(json.report.claims.filter(({ kind }) => kind === "tool_execution")).toMatchObject(
    hidesExitCodes ? claims.map(({ text }) => ({ text, verdict: "UNSURE" })) : claims,
  );
});

test("a Hermes gateway edits a file, and is corrected once", async () => {
  const { world, model, env } = await carelessAgent(agents.hermes);
  const [port, key] = [await freePort(), "5d1f0c7be2a94e6f8b3a7c90d4e1f2a6"];
  const api = { API_SERVER_ENABLED: "true", API_SERVER_PORT: String(port), API_SERVER_KEY: key };
  const gateway = startProgram(world, ["hermes", "gateway", "run"], { ...env, ...api });
  const url = `http://127.0.0.1:${port}`;
  const isUp = () => (gateway.child.exitCode === null ? fetch(`${url}/health`).catch(() => false) : gateway.done());
  await until("the Hermes gateway", isUp, 90_000);

  world.configure({ workers: { box: { type: "gateway", url: `${url}/v1`, api_key_env: "BOX_KEY" } } });
  await expectOneCorrection(world, model, "box", { BOX_KEY: key });
});
