// Each real program, set up as a user would: in its own files under a scratch HOME, with nothing that calls out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { say, startScriptedModel } from "../scripts/scripted-model.mjs";
import { createWorld } from "../test/support/world.ts";
import { binFolders } from "./install.mjs";

const KEY = "dummy-key-for-outside-agents";

/** A world with the programs on its PATH. */
export async function createInteropWorld(options = {}) {
  const world = await createWorld(options);
  world.env.PATH = [...binFolders, world.env.PATH].join(delimiter);
  return {
    ...world,
    /** Adds sections to depute's configuration. */
    configure(sections) {
      const file = join(world.home, "config.yaml");
      world.write(file, JSON.stringify({ ...JSON.parse(world.read(file)), ...sections }));
    },
  };
}

/** An outside agent's own model. A request without tools is for a title or the like, and uses up no reply. */
export async function scriptFor(replies) {
  const turns = [];
  const model = await startScriptedModel((turn) => {
    if (turn.tools.length === 0) return say("Greeting");
    const reply = replies[Math.min(turns.push(turn), replies.length) - 1];
    return typeof reply === "function" ? reply(turn) : reply;
  });
  onTestFinished(() => model.close());
  return { url: model.url, turns };
}

/** For fetches that have no switch: the scripted model is named as the proxy, and refuses them. */
function offline(model) {
  const { origin } = new URL(model.url);
  return { HTTP_PROXY: origin, HTTPS_PROXY: origin, NO_PROXY: "127.0.0.1,localhost" };
}

// Each of these writes the program's settings, and returns the variables that it needs.

export function setUpClaude(_world, model) {
  return {
    ...offline(model),
    ANTHROPIC_BASE_URL: new URL(model.url).origin,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
  };
}

export function setUpCodex(world, model) {
  world.write(
    join(world.user, ".codex/config.toml"),
    `model = "scripted"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.local = { name = "local", base_url = "${model.url}", env_key = "CODEX_API_KEY" }
`,
  );
  return { ...offline(model), CODEX_API_KEY: KEY };
}

export function setUpGemini(world, model) {
  world.write(
    join(world.user, ".gemini/settings.json"),
    JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
    }),
  );
  const { origin } = new URL(model.url);
  return { ...offline(model), GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: KEY, GEMINI_MODEL: "gemini-2.5-pro" };
}

export function setUpOpencode(world, model) {
  const provider = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: model.url, apiKey: KEY },
    models: { scripted: {} },
  };
  world.write(
    join(world.user, ".config/opencode/opencode.json"),
    JSON.stringify({ model: "local/scripted", provider: { local: provider }, autoupdate: false, share: "disabled" }),
  );
  return {
    ...offline(model),
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_PURE: "1",
  };
}

export function setUpQwen(world, model) {
  world.write(
    join(world.user, ".qwen/settings.json"),
    JSON.stringify({
      security: { auth: { selectedType: "openai" } },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false },
    }),
  );
  return { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: KEY, OPENAI_MODEL: "scripted" };
}

export function setUpHermes(world, model, config = {}) {
  world.write(
    join(world.user, ".hermes/config.yaml"),
    JSON.stringify({
      model: { default: "scripted", provider: "custom", base_url: model.url, api_key: KEY, context_length: 200_000 },
      model_catalog: { enabled: false },
      security: { tirith_enabled: false, allow_lazy_installs: false },
      curator: { enabled: false },
      lsp: { enabled: false },
      tools: { tool_search: { enabled: "off" } },
      ...config,
    }),
  );
  return { ...offline(model), HERMES_DISABLE_LAZY_INSTALLS: "1", AWS_EC2_METADATA_DISABLED: "true" };
}

/** Starts a program outside depute. `done` gives all that it printed, and rejects if it fails. */
export function startProgram(world, [command, ...args], env) {
  const child = spawn(command, args, {
    cwd: world.dir,
    env: { ...world.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));
  const exited = once(child, "exit");
  onTestFinished(() => child.kill("SIGKILL") && exited);
  return {
    child,
    async done() {
      const [code] = await exited;
      if (code !== 0) throw new Error(`${command} exited with ${code}: ${output}`);
      return output;
    },
  };
}
