import { statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readEnvFile } from "../../src/config/env-file.ts";
import * as config from "../../src/config/index.ts";
import { toJSONSchema } from "../../src/core/schema.ts";
import { scratch } from "../support/scratch.ts";

const { loadSettings, readTextFile, requireToolsets, resolveModel, resolveToolsets, writeEnvValue } = config;

function load(yaml, { dotenv, env, ...options } = {}) {
  const world = scratch();
  if (yaml) world.write(join(world.home, "config.yaml"), yaml);
  if (dotenv) world.write(join(world.home, ".env"), dotenv);
  return loadSettings({ ...options, env: { ...world.env, ...env } });
}
const variable = (name) => `\${${name}}`;

describe("loading", () => {
  test("an empty home gives the defaults, and asks for a key only with a model", async () => {
    const settings = await load("");
    expect(settings.config).toMatchObject({ agent: { max_turns: 500 }, terminal: { sandbox: true } });
    expect(() => resolveModel(settings)).toThrow(/ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY/);
  });

  test("a relative vault is the same one from any folder", async () => {
    const { home, config } = await load("vault: { path: notes }");
    expect(config.vault.path).toBe(join(home, "notes"));
  });

  test("a Hermes home loads", async () => {
    const yaml = `_config_version: 50
model: anthropic/claude-opus-4.6
toolsets: [hermes-cli, browser]
worktree: true
agent: { max_turns: null, gateway_timeout: 1800 }
terminal: { backend: local, timeout: 180, env_passthrough: [], network: no }
delegation: { model: '', provider: auto, base_url: '', api_key: '', max_iterations: "${variable("STEPS")}" }
code_execution: { mode: project }
mcp_servers: { gh: { command: npx, args: [-y, 1], env: { TOKEN: "${variable("UNSET")}" } } }
timezone: ''
`;
    const settings = await load(yaml, { dotenv: "STEPS=7\nANTHROPIC_API_KEY=key-of-anthropic\n" });
    expect(settings.config).toMatchObject({ toolsets: config.TOOLSETS, delegation: { max_iterations: 7 } });
    expect(settings.config.terminal.network).toBe(false);
    expect(resolveModel(settings, "delegation")).toMatchObject({ name: "claude-opus-4-6", apiKey: "key-of-anthropic" });
    expect(settings.secrets).toEqual(["key-of-anthropic"]);
  });

  test.each([
    ["delegation:\n  max_iteratons: 3", /config.yaml:2: .*did you mean "max_iterations"/],
    ["\nterminl: {}", /config.yaml:2: .*did you mean "terminal"/],
    ["model:\n  baseUrl: sk-private", /config.yaml:2: .*did you mean "base_url"/],
    ["toolsets:\n  - web\n  - files", /config.yaml:3: .*did you mean "file"/],
    ["engine:\n  max_running: sk-private", /config.yaml:2: engine.max_running must be a number/],
    ["engine:\n  max_running: 0", /config.yaml:2: .*at least 1/],
    ["workers:\n  a: { type: acp }", /config.yaml:2: workers.a.command/],
    ["model:\n  api_key: sk-private: x", /config.yaml:2: this is not valid YAML/],
    ["model:\n  api_key: *sk-private", /config.yaml:2: this is not valid YAML/],
    ["\ndelegation: sk-private", /config.yaml:2: delegation must be a section/],
    ['{\n"engine": {\n"max_runing": 1}}', /config.yaml:3: .*did you mean/],
    ["sk-private", /config.yaml:1: the configuration must be a section/],
  ])("%j is refused with its place and without its value", async (yaml, message) => {
    const error = await load(yaml).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "invalid_config", message: expect.stringMatching(message) });
    expect(error.message).not.toContain("sk-private");
  });

  test("the process wins over .env, and the option over the file", async () => {
    const settings = await load("verify: { max_loops: 1, judge: false }", {
      dotenv: "\ufeffexport A=file # why\r\nB = 'x # y'\r\nC= # none\r\n",
      env: { A: "process", B: "" },
      config: { verify: { max_loops: 0 } },
    });
    expect(settings.env).toMatchObject({ A: "process", B: "x # y", C: "" });
    expect(settings.config.verify).toMatchObject({ max_loops: 0, judge: false });
    await expect(load("", { dotenv: 'A=1\nB="open' })).rejects.toThrow(/\.env:2:/);
  });

  test("a profile is a home of its own", async () => {
    const { home, env, write } = scratch();
    write(join(home, ".env"), "A=root");
    write(join(home, "profiles/work/config.yaml"), "# nothing yet");
    const settings = await loadSettings({ env, profile: "work" });
    expect([settings.home, settings.rootHome, settings.env.A]).toEqual([join(home, "profiles/work"), home, undefined]);
    await expect(loadSettings({ env, profile: "play" })).rejects.toThrow(/no profile/);
    await expect(loadSettings({ env, profile: "../work" })).rejects.toThrow(/not a profile name/);
  });

  test("the schema converts to a JSON Schema", () => {
    expect(toJSONSchema(config.configSchema(), { io: "input" }).properties).toHaveProperty("delegation");
  });
});

describe("models", () => {
  const yaml = `model: { default: big, base_url: "http://a.test/v1/", api_key: key-a, price: { input: 1, output: 2 } }
models: { cheap: small, far: { base_url: "http://b.test/v1" } }
delegation: { model: cheap }`;

  test("are found by key or name, and inherit all but another model's price", async () => {
    const settings = await load(yaml);
    for (const name of ["cheap", "small", "delegation"]) {
      const inherited = { name: "small", baseUrl: "http://a.test/v1", apiKey: "key-a", price: undefined };
      expect(resolveModel(settings, name)).toMatchObject(inherited);
    }
    expect(() => resolveModel(settings, "constructor")).toThrow(/big, cheap, far/);
  });

  test("a key never follows to another address", async () => {
    const env = { OPENAI_API_KEY: "key-o" };
    expect(resolveModel(await load(yaml, { env }), "far").apiKey).toBeUndefined();
    const moved = await load(yaml, { env, config: { model: { base_url: "http://c.test" } } });
    expect(resolveModel(moved).apiKey).toBeUndefined();
  });

  test.each([
    [{ OPENAI_API_KEY: "k" }, { provider: "openai", api: "responses" }],
    [
      { OPENROUTER_API_KEY: "k", DEPUTE_MODEL: "a/b" },
      { provider: "openrouter", name: "a/b" },
    ],
    [{ OPENAI_API_KEY: "k", OPENAI_BASE_URL: "http://a.test/v1", ANTHROPIC_API_KEY: "x" }, { api: "chat_completions" }],
  ])("%j is enough", async (env, model) => {
    expect(resolveModel(await load("", { env }))).toMatchObject({ ...model, apiKey: "k" });
  });

  test("a missing key or variable is named", async () => {
    const keyless = await load("model: { provider: anthropic }");
    expect(() => resolveModel(keyless)).toThrow(/Set ANTHROPIC_API_KEY/);
    const unset = await load(`model:\n  base_url: ${variable("BOX")}`, { env: { OPENAI_API_KEY: "k" } });
    expect(() => resolveModel(unset)).toThrow(/needs BOX/);
  });
});

test("toolsets expand, and an unknown one is refused on request", () => {
  expect(resolveToolsets(["debugging", "search", "vision", "mine"])).toEqual(["terminal", "file", "web", "mine"]);
  expect(requireToolsets(["safe", "mine"], ["mine"])).toEqual(["web", "mine"]);
  expect(() => requireToolsets(["termnal"])).toThrow(/did you mean "terminal"/);
});

test("any value written to .env reads back, and the other lines stay", () => {
  const { home, write, read } = scratch();
  const file = write(join(home, ".env"), '# mine\nA="one\nKEY=inside"');
  const values = fc.string({ unit: fc.constantFrom(..."a\"'\\n\n\r #=$é") });
  const roundTrip = (value) => {
    writeEnvValue(home, "KEY", value);
    expect(readEnvFile(home)).toEqual({ A: "one\nKEY=inside", KEY: value });
  };
  fc.assert(fc.property(values, roundTrip), { seed: 1, numRuns: 40 });
  expect(read(file)).toMatch(/^# mine\n/);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a file that cannot be read says why", () => {
  const { dir, write } = scratch();
  const read = (path) => () => readTextFile(path, { what: "brief", maxBytes: 10 });
  expect(read(join(dir, "none"))).toThrow(/brief .* does not exist/);
  expect(read(dir)).toThrow(/is a folder/);
  expect(read(write("big", "x".repeat(11)))).toThrow(/limit of 10 bytes/);
  expect(read(write("latin", Buffer.from("é", "latin1")))).toThrow(/not UTF-8/);
  expect(read(write("wide", Buffer.from("a", "utf16le")))).toThrow(/not UTF-8/);
});
