import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { furnishPreset, PRESETS } from "../../src/workers/presets.ts";
import { scratch } from "../support/scratch.ts";
import { call, createWorld, say } from "../support/world.ts";

const files = { "work.sh": '#!/bin/sh\necho "args: $*"\ncat\n' };
const workers = { script: { type: "command", command: "./work.sh", args: ["own"] } };
const echoResult = ({ body }) => say(body.messages.at(-1).content);

async function delegate(input, config) {
  const agents = { "": [call("delegate_task", { goal: "Anything", ...input }), echoResult] };
  const world = await createWorld({ files, agents, config: { workers, ...config } });
  return JSON.parse((await world.run("Go", { sandbox: false })).result);
}

test.each([{ worker: "script" }, { acp_command: "script" }, { acp_command: "work.sh", acp_args: ["other"] }])(
  "%j selects the configured worker, with its own arguments",
  async (input) => expect((await delegate(input)).results[0].summary).toMatch(/^args: own\n/),
);

test.each([
  [{ acp_command: "touch", acp_args: ["boom"] }, {}, "cannot start"],
  [{ acp_command: "/elsewhere/work.sh" }, {}, "cannot start"],
  [{ worker: "constructor" }, {}, "There is no worker"],
  [{ worker: "script" }, { toolsets: ["delegation"] }, "no terminal"],
  [{ worker: "script" }, { delegation: { blocked_tools: ["terminal"] } }, "no terminal"],
  [{ worker: "script", toolsets: ["file"] }, {}, "Add terminal"],
])("%j is refused under %j", async (input, config, words) => {
  expect((await delegate(input, config)).error).toContain(words);
});

test.each(["---\nworker: script\n---\nAnything", "# Job\n\n**Worker:** `script`\n\nAnything"])(
  "a brief names its worker, unless it is untrusted and has no terminal: %j",
  async (brief) => {
    const world = await createWorld({ files, config: { workers } });
    const { result } = await world.run(brief, { sandbox: false });
    expect(result).toContain("args: own");
    expect(result).not.toContain("script");
    await expect(world.run(brief, { untrusted: true, toolsets: ["file"] })).rejects.toThrow("no terminal");
  },
);

test("a preset gets its own key, a copy of the settings and a link to the login", () => {
  const { home, user, env, write, read } = scratch();
  const [login, other] = [write(`${user}/.codex/auth.json`, "{}"), write("other.txt", "kept")];
  write(`${user}/.codex/config.toml`, "mine");
  const furnish = () =>
    furnishPreset("codex", PRESETS.codex, home, { ...env, CODEX_API_KEY: "a", GEMINI_API_KEY: "b" });
  const state = `${home}/worker-state/codex`;
  expect(furnish()).toMatchObject({ writable: [state, login] });
  rmSync(`${state}/config.toml`);
  symlinkSync(other, `${state}/config.toml`);
  expect(furnish().env).toEqual({ CODEX_API_KEY: "a", CODEX_HOME: state });
  expect([read(other), read(`${state}/config.toml`), readlinkSync(`${state}/auth.json`)]).toEqual([
    "kept",
    "mine",
    login,
  ]);
});

test("a preset that is not installed is refused before a task exists", async () => {
  const world = await createWorld({ git: false });
  const depute = await world.open({ env: { ...world.env, PATH: world.dir } });
  await expect(depute.submit({ goal: "Anything", worker: "claude" })).rejects.toThrow("not on PATH");
});

test("depute workers lists the configured ones in place of presets of their name", async () => {
  const world = await createWorld({ files, git: false, config: { workers: { claude: workers.script } } });
  const { json } = await world.cli(["workers", "--json"], { env: { PATH: world.dir } });
  expect(json.filter(({ ready }) => ready)).toMatchObject([{ name: "claude", preset: false, runs: "./work.sh" }]);
  expect(json.map(({ name }) => name)).toEqual(["claude", "codex", "gemini", "opencode", "qwen", "hermes", "bridge"]);
});
