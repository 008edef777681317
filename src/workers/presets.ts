import { copyFileSync, existsSync, constants as fs, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { type Env, pick } from "../host/environment.ts";
import { resolveLinks } from "../host/paths.ts";
import { userHome } from "../host/workspace.ts";
import type { Program } from "./program.ts";

/** How to run a well-known agent, whose program has the preset's name. Paths start at the user's home. */
export interface Preset {
  readonly type: "acp" | "command";
  readonly args: readonly string[];
  readonly resumeArgs?: readonly string[];
  /** Its keys and endpoints, passed on where they are set. */
  readonly variables: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The variables that move its state, and the name that it adds to their value, if any. */
  readonly state: { readonly variables: readonly string[]; readonly adds?: string };
  /** Copied, since they can name hooks, which the user's own runs would start outside the sandbox. */
  readonly settings: readonly string[];
  /** Linked, since a token that is renewed in a copy would log the user out. */
  readonly login?: { readonly path: string; readonly writable: boolean };
  /** Where its installer may put it, inside a folder that the sandbox hides. */
  readonly installedIn?: string;
}

const ANTHROPIC = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"];
const OPENAI = ["OPENAI_API_KEY", "OPENAI_BASE_URL"];
const ANY_PROVIDER = [...ANTHROPIC, ...OPENAI, "OPENROUTER_API_KEY"];

export const PRESETS: Readonly<Record<string, Preset>> = {
  claude: {
    type: "command",
    args: "-p --output-format stream-json --verbose --allowedTools Bash --permission-mode acceptEdits".split(" "),
    resumeArgs: ["--resume", "{session}"],
    variables: [...ANTHROPIC, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_MODEL", "CLAUDE_CODE_OAUTH_TOKEN"],
    env: { DISABLE_AUTOUPDATER: "1" },
    state: { variables: ["CLAUDE_CONFIG_DIR"] },
    settings: [".claude/settings.json", ".claude/CLAUDE.md"],
    login: { path: ".claude/.credentials.json", writable: true },
    installedIn: ".claude/local",
  },
  codex: {
    type: "command",
    // Its own sandbox cannot start inside ours.
    args: ["exec", "--json", "--skip-git-repo-check", "--sandbox", "danger-full-access"],
    resumeArgs: ["resume", "{session}", "-"],
    variables: [...OPENAI, "CODEX_API_KEY"],
    state: { variables: ["CODEX_HOME"] },
    settings: [".codex/config.toml", ".codex/AGENTS.md"],
    login: { path: ".codex/auth.json", writable: true },
    installedIn: ".codex/packages",
  },
  gemini: {
    type: "acp",
    args: ["--acp"],
    variables: ["GEMINI_API_KEY", "GEMINI_MODEL", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_GEMINI_BASE_URL"],
    state: { variables: ["GEMINI_CLI_HOME"], adds: ".gemini" },
    settings: [".gemini/settings.json", ".gemini/.env", ".gemini/GEMINI.md"],
    login: { path: ".gemini/oauth_creds.json", writable: true },
  },
  opencode: {
    type: "acp",
    args: ["acp"],
    variables: [...ANY_PROVIDER, "OPENCODE_API_KEY", "OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT"],
    env: { OPENCODE_DISABLE_AUTOUPDATE: "1" },
    state: { variables: ["XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"], adds: "opencode" },
    settings: [".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".config/opencode/AGENTS.md"],
    // An entry in it can name a server to take settings from.
    login: { path: ".local/share/opencode/auth.json", writable: false },
  },
  qwen: {
    type: "acp",
    args: ["--acp"],
    variables: [...OPENAI, "OPENAI_MODEL", "DASHSCOPE_API_KEY"],
    state: { variables: ["QWEN_HOME"] },
    settings: [".qwen/settings.json", ".qwen/.env", ".qwen/QWEN.md"],
    login: { path: ".qwen/oauth_creds.json", writable: true },
  },
  hermes: {
    type: "acp",
    args: ["acp"],
    variables: ANY_PROVIDER,
    state: { variables: ["HERMES_HOME"] },
    settings: [".hermes/config.yaml", ".hermes/.env", ".hermes/SOUL.md"],
    installedIn: ".hermes/hermes-agent",
  },
};

/** Makes the preset's state folder in depute's home, so that the user's own is never written to but for its login. */
export function furnishPreset(name: string, preset: Preset, home: string, env: Env): Program {
  const { args, state, settings, login } = preset;
  const user = userHome(env);
  const root = join(resolveLinks(home), "worker-state", name);
  const folder = join(root, state.adds ?? "");
  mkdirSync(folder, { recursive: true, mode: 0o700 });

  /** Whatever an earlier run left under the file's name is removed, never written through. */
  function bring(path: string, make: (from: string, to: string) => void): string[] {
    const [from, to] = [resolveLinks(join(user, path)), join(folder, basename(path))];
    if (!existsSync(from)) return [];
    rmSync(to, { recursive: true, force: true });
    make(from, to);
    return [from];
  }
  for (const path of settings) bring(path, (from, to) => copyFileSync(from, to, fs.COPYFILE_EXCL));
  const linked = login ? bring(login.path, symlinkSync) : [];

  const moved = Object.fromEntries(state.variables.map((variable) => [variable, root]));
  return {
    name,
    command: name,
    args,
    env: { ...pick(env, preset.variables), ...preset.env, ...moved },
    writable: [folder, ...(login?.writable ? linked : [])],
  };
}
