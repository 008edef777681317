import type { ModelConfig } from "../config/schema.ts";

/** A first config.yaml: the chosen model, and the settings that people change most, commented out. */
export function configTemplate(model: ModelConfig): string {
  const field = (name: keyof ModelConfig, example: string, comment: string) => {
    const value = model[name];
    const line = value === undefined ? `# ${name}: ${example}` : `${name}: ${JSON.stringify(value)}`;
    return `  ${line.padEnd(40)} # ${comment}`;
  };
  return `# depute's configuration. Keys belong in the environment, or in .env beside this file.

model:
${field("provider", "anthropic", "anthropic, openai, openrouter, ollama or custom")}
${field("default", "NAME", "the provider's name for the model")}
${field("base_url", "http://127.0.0.1:8080/v1", "any OpenAI-compatible server")}
${field("api_key_env", "MY_KEY", "the variable with the key, if not the usual one")}
${field("price", "{ input: 3, output: 15 }", "dollars a million tokens, if depute knows no price")}

# models:                                  # further models, for --model
#   cheap: { default: NAME }

# delegation:
#   max_concurrent_children: 10
#   max_spawn_depth: 1                     # 1: children cannot delegate
#   max_iterations: 250                    # steps for each child

# terminal:
#   sandbox: true
#   network: true
#   writable: []                           # folders beyond the task's own
#   env_passthrough: []                    # variables that commands may see

# verify:
#   max_loops: 3                           # corrections before a person takes over
#   checks: { tests: npm test }            # what "Tests pass" runs
`;
}
