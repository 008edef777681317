// Installs the programs that the interop suite drives. Needs the npm and PyPI registries once, and Python 3.11 to 3.13.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const NPM = [
  "opencode-ai@1.19.5",
  "@qwen-code/qwen-code@0.15.10",
  "@anthropic-ai/claude-code@2.1.358",
  "@openai/codex@0.177.4",
  "@google/gemini-cli@0.72.0",
  "@modelcontextprotocol/server-filesystem@2026.8.31",
];
const PYPI = ["hermes-agent[acp,mcp]==0.19.0", "aiohttp==3.14.5"];

const folder = resolve(process.env.DEPUTE_INTEROP_DIR || join(import.meta.dirname, ".programs"));
const venv = join(folder, "venv");

export const binFolders = [join(folder, "node_modules", ".bin"), join(venv, "bin")];

const run = (command, ...args) => execFileSync(command, args, { cwd: folder, stdio: "inherit" });

/** The record is written last, so an install that was cut short or has other versions is done again. */
function ensure(name, packages, install) {
  const record = join(folder, `${name}.installed`);
  if (existsSync(record) && readFileSync(record, "utf8") === packages.join(" ")) return;
  install();
  writeFileSync(record, packages.join(" "));
}

export function setup() {
  mkdirSync(folder, { recursive: true });
  ensure("npm", NPM, () => run("npm", "install", "--prefix", folder, "--no-audit", "--no-fund", ...NPM));
  ensure("pypi", PYPI, () => {
    run(process.env.PYTHON || "python3", "-m", "venv", venv);
    run(join(venv, "bin", "pip"), "install", "--quiet", "--disable-pip-version-check", ...PYPI);
  });
}
