import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findEndpoint } from "../../config/endpoint.ts";
import type { Env } from "../../config/env-file.ts";
import { profileHome, resolveModel, writeEnvValue } from "../../config/index.ts";
import type { ModelConfig } from "../../config/schema.ts";
import { DeputeError, messageOf } from "../../core/errors.ts";
import { packagePath } from "../../host/package-root.ts";
import { ask } from "../ask.ts";
import { defineCommand, usageError } from "../command.ts";
import { configTemplate } from "../config-template.ts";
import { settingsOf } from "../globals.ts";
import { note } from "../output.ts";

const PROVIDERS = "anthropic, openai, openrouter, ollama or custom";

/** Asks for a model, and for its key unless the environment has one. */
async function interview(env: Env): Promise<{ model: ModelConfig; key?: readonly [name: string, value: string] }> {
  const fallback = ["anthropic", "openai", "openrouter"].find((name) => env[`${name.toUpperCase()}_API_KEY`]);
  const provider = (await ask(`Provider (${PROVIDERS})`, { fallback: fallback ?? "anthropic" })).toLowerCase();
  const base_url = provider === "custom" ? await ask("Its OpenAI-compatible URL") : undefined;
  const { defaultModel, keyVariable } = findEndpoint({ provider, base_url }, "model", env);
  const model = { provider, base_url, default: (await ask("Model", { fallback: defaultModel })) || undefined };
  if (keyVariable && env[keyVariable]) return { model };

  const value = await ask("API key (hidden, saved in .env; Enter for none)", { secret: true });
  if (!value) return { model };
  const name = keyVariable ?? "MODEL_API_KEY";
  return { model: keyVariable ? model : { ...model, api_key_env: name }, key: [name, value] };
}

function create(home: string, path: string, text: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(path, text, { flag: "wx", mode: 0o600 });
  } catch (cause) {
    const message = `Cannot write ${path}: ${messageOf(cause)}. Check its folder's permissions and free space.`;
    throw new DeputeError("invalid_config", message, { cause });
  }
}

export const command = defineCommand({
  arguments: [],
  options: {
    provider: { value: "NAME", help: `One of ${PROVIDERS}` },
    model: { short: "m", value: "NAME", help: "The provider's name for the model" },
    "base-url": { value: "URL", help: "The address of an OpenAI-compatible server" },
    "api-key-env": { value: "NAME", help: "The variable that holds the key" },
  },
  examples: ["depute init", "depute -p local init --base-url http://127.0.0.1:11434/v1 --model qwen3"],
  async run(_, options, { show, hint }) {
    const { profile = "default", provider, "base-url": base_url, "api-key-env": api_key_env } = options;
    const home = profileHome((await settingsOf({})).rootHome, profile);
    const path = join(home, "config.yaml");
    if (existsSync(path)) throw new DeputeError("conflict", `${path} already exists. Edit it, or move it away first.`);
    if (api_key_env !== undefined && !/^[A-Z_][A-Z\d_]*$/.test(api_key_env)) {
      throw usageError("--api-key-env takes the name of a variable, such as MY_KEY, and never the key itself.");
    }

    // A new profile has no .env yet, and does not share the root's.
    const env = existsSync(home) ? (await settingsOf({ profile })).env : (process.env as Env);
    const given = { provider, default: options.model, base_url, api_key_env };
    const asks = process.stdin.isTTY && process.stderr.isTTY && !Object.values(given).some(Boolean);
    const { model, key } = asks ? await interview(env) : { model: given, key: undefined };
    // A bad provider or address is refused before anything is written.
    if (model.provider || model.base_url) findEndpoint(model, "model", env);

    if (key) writeEnvValue(home, ...key);
    const schema = pathToFileURL(packagePath("dist", "config.schema.json"));
    create(home, path, `# yaml-language-server: $schema=${schema}\n${configTemplate(model)}`);
    await show({ path }, () => `Wrote ${path}`);
    try {
      note(
        `The model is ${resolveModel(await settingsOf({ profile })).name}. Try: ${hint('run "Describe this folder"')}`,
      );
    } catch (error) {
      note(`One step is left. ${messageOf(error)}`);
    }
  },
});
