import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { UsageError } from "./options.mjs";

const BENCH = dirname(import.meta.dirname);
const HERMES = "hermes-agent==0.19.0";

const changedAt = (path) => statSync(join(BENCH, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

// Output goes to stderr, so that stdout holds the report alone.
const npm = (args, env) =>
  execFileSync("npm", [...args, "--loglevel=error"], {
    cwd: BENCH,
    env: { ...process.env, ...env },
    stdio: ["ignore", 2, 2],
  });

export function installPeers() {
  if (changedAt("package-lock.json") > changedAt("node_modules/.package-lock.json")) {
    npm(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]);
  }
}

/** The Python of the venv that BENCH_HERMES_VENV names, or of one that is installed here, once. */
export function installHermes() {
  const named = process.env.BENCH_HERMES_VENV;
  const venv = named ? resolve(named) : join(BENCH, "node_modules/.hermes-venv");
  const python = join(venv, "bin/python");
  const installed = join(venv, HERMES);
  if (named && !existsSync(python)) throw new UsageError(`${python} is missing. Set BENCH_HERMES_VENV to a venv.`);
  if (named || existsSync(installed)) return python;
  console.error(`Installing ${HERMES}, once.`);
  try {
    execFileSync("python3", ["-m", "venv", venv], { stdio: ["ignore", 2, 2] });
    execFileSync(python, ["-m", "pip", "install", "-q", "--disable-pip-version-check", HERMES], {
      stdio: ["ignore", 2, 2],
    });
  } catch {
    throw new UsageError(
      `Cannot install ${HERMES}, which needs Python 3.11 to 3.13. Set BENCH_HERMES_VENV to a venv that has it, or leave hermes out of --contenders.`,
    );
  }
  writeFileSync(installed, "");
  return python;
}

/** Compiles the addon behind LangGraph's checkpointer against the headers of `node`, once for each Node version. */
export function buildBetterSqlite(node) {
  const root = join(BENCH, "node_modules/better-sqlite3");
  // The addon's loader looks here by ABI, so builds for several versions can sit side by side.
  const addon = join(root, `lib/binding/node-v${node.abi}-${process.platform}-${process.arch}/better_sqlite3.node`);
  if (existsSync(addon)) return;
  console.error(`Compiling better-sqlite3 for Node ${node.version}. This takes a few minutes, once.`);
  npm(["rebuild", "better-sqlite3", "--ignore-scripts=false"], {
    PATH: dirname(node.path) + delimiter + process.env.PATH,
    npm_config_build_from_source: "true",
    npm_config_nodedir: dirname(dirname(node.path)),
  });
  mkdirSync(dirname(addon), { recursive: true });
  renameSync(join(root, "build/Release/better_sqlite3.node"), addon);
  rmSync(join(root, "build"), { recursive: true });
}
