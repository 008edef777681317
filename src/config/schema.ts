import * as z from "../core/schema.ts";
import { TOOLSETS } from "./toolsets.ts";

/** Built on first use, so that importing costs nothing. It has no transforms, so it converts to a JSON Schema. */
function buildSchema() {
  const text = z.string();
  const maybeText = z.optional(text);
  const names = z._default(z.array(text), () => []);
  const texts = z._default(z.record(text, text), () => ({}));
  const positive = z.int().check(z.gte(1));
  const natural = z.int().check(z.gte(0));
  const amount = z.number().check(z.gte(0));
  const on = z._default(z.boolean(), true);

  const endpoint = {
    provider: maybeText,
    base_url: maybeText,
    api_key: maybeText,
    api_mode: maybeText,
    reasoning_effort: maybeText,
  };
  const model = z.object({
    default: maybeText,
    ...endpoint,
    api_key_env: maybeText,
    context_length: z.optional(natural),
    max_tokens: z.optional(natural),
    timeout: z.optional(amount),
    price: z.optional(
      z.object({ input: amount, output: amount, cache_read: z.optional(amount), cache_write: z.optional(amount) }),
    ),
  });
  const program = { command: text, args: names, env: texts, writable: names };
  const worker = z.lazy(() =>
    z.discriminatedUnion("type", [
      z.object({ type: z.enum(["acp", "command"]), ...program, resume_args: z.optional(z.array(text)) }),
      z.object({ type: z.literal("gateway"), url: text, api_key_env: maybeText, model: maybeText }),
      z.object({ type: z.literal("bridge"), url: text, token_env: maybeText }),
    ]),
  );
  const mcpServer = z.lazy(() =>
    z.object({
      command: maybeText,
      args: names,
      env: texts,
      url: maybeText,
      headers: texts,
      enabled: on,
      timeout: z.optional(amount),
    }),
  );
  const webhook = z.lazy(() => z.object({ url: text, format: z.optional(z.enum(["slack", "discord", "json"])) }));

  return z.object({
    model: z.prefault(model, {}),
    models: z._default(z.record(text, model), () => ({})),
    toolsets: z._default(z.array(text), () => [...TOOLSETS]),
    agent: z.prefault(z.object({ max_turns: z._default(positive, 500) }), {}),
    delegation: z.prefault(
      z.object({
        max_concurrent_children: z._default(positive, 10),
        max_spawn_depth: z._default(natural, 1),
        max_iterations: z._default(positive, 250),
        child_timeout_seconds: z._default(amount, 0),
        oneshot_max_children: z._default(natural, 2),
        worktree_isolation: z._default(z.boolean(), false),
        blocked_tools: names,
        model: maybeText,
        ...endpoint,
      }),
      {},
    ),
    code_execution: z.prefault(
      z.object({ timeout: z._default(amount, 300), max_tool_calls: z._default(natural, 50) }),
      {},
    ),
    terminal: z.prefault(z.object({ sandbox: on, network: on, writable: names, env_passthrough: names }), {}),
    web: z.prefault(
      z.object({
        backend: maybeText,
        search_backend: maybeText,
        base_url: maybeText,
        api_key: maybeText,
        allowed_hosts: names,
      }),
      {},
    ),
    memory: z.prefault(
      z.object({ memory_char_limit: z._default(natural, 2200), user_char_limit: z._default(natural, 1375) }),
      {},
    ),
    messaging: z.prefault(z.object({ targets: z._default(z.record(text, webhook), () => ({})) }), {}),
    worktree: z.prefault(z.object({ setup: maybeText }), {}),
    verify: z.prefault(
      z.object({
        max_loops: z._default(natural, 3),
        judge: z._default(z.union([z.boolean(), text]), true),
        checks: texts,
      }),
      {},
    ),
    budget: z.prefault(z.object({ tokens: z._default(natural, 0), usd: z._default(amount, 0) }), {}),
    engine: z.prefault(
      z.object({ max_running: z._default(positive, 64), lease_seconds: z._default(positive, 15) }),
      {},
    ),
    workers: z._default(z.record(text, worker), () => ({})),
    mcp_servers: z._default(z.record(text, mcpServer), () => ({})),
    store: z.prefault(z.object({ url: maybeText }), {}),
    vault: z.prefault(z.object({ path: maybeText, repos: names }), {}),
    server: z.prefault(
      z.object({
        allowed_hosts: names,
        callback_hosts: names,
        keys: texts,
        max_pending: z._default(natural, 1000),
        drain_seconds: z._default(amount, 20),
      }),
      {},
    ),
    timezone: maybeText,
  });
}

type ConfigSchema = ReturnType<typeof buildSchema>;
let schema: ConfigSchema | undefined;

export function configSchema(): ConfigSchema {
  schema ??= buildSchema();
  return schema;
}

/** config.yaml, with every default filled in. */
export type Config = z.output<ConfigSchema>;
export type ModelConfig = Config["model"];

/** config.yaml as it is written. A model may be just its name. */
export type ConfigInput = Omit<z.input<ConfigSchema>, "model" | "models"> & {
  model?: ModelConfig | string;
  models?: Record<string, ModelConfig | string>;
};
