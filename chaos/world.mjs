import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { agentsWritingTo, briefOf } from "./agents.mjs";
import { startProvider } from "./provider.mjs";

const DIST = resolve(process.env.DEPUTE_TEST_DIST ?? "dist");
const [CLI, LIBRARY] = ["cli.js", "index.js"].map((name) => join(DIST, name));
const [CLOCK, RUNNER] = ["clock.mjs", "runner.mjs"].map((name) => join(import.meta.dirname, name));

/** Resolves with whether it came true in time. */
export async function until(probe, limitMs, everyMs = 20) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(everyMs)) {
    if (await probe()) return true;
  }
  return false;
}

/** A repository, a ledger and a model, and a home and a vault on a small disk of their own. */
export async function createWorld(count) {
  // Not under /tmp, which the sandbox replaces.
  const root = mkdtempSync("/var/tmp/depute-chaos-");
  const folder = (...path) => mkdirSync(join(root, ...path), { recursive: true }) && join(root, ...path);
  const [disk, repo, user, effects] = ["disk", "repo", "user", "effects"].map((name) => folder(name));
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=48m", "chaos", disk]);
  const [home, vault] = ["home", "vault"].map((name) => folder("disk", name));
  const [ledger, ballast] = [join(effects, "ledger"), join(disk, "ballast")];
  const env = { PATH: process.env.PATH, HOME: user, DEPUTE_HOME: home, API_SERVER_PORT: "0" };
  const provider = await startProvider(agentsWritingTo(ledger), count);
  const config = {
    model: { default: "scripted", provider: "custom", base_url: provider.url, api_key: "dummy-key-for-chaos" },
    engine: { lease_seconds: 3 },
    delegation: { worktree_isolation: true },
    terminal: { writable: [effects] },
    verify: { judge: false, max_loops: 1 },
    vault: { path: vault },
  };
  folder("disk", "vault", "tasks");
  writeFileSync(ledger, "");
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  writeFileSync(join(home, ".env"), "API_SERVER_KEY=dummy-server-key-for-chaos\n", { mode: 0o600 });
  writeFileSync(join(user, ".gitconfig"), "[user]\nname = Chaos\nemail = chaos@example.com\n");
  execFileSync("sh", ["-c", "git init -q && echo >a && git add a && git commit -qm base"], { cwd: repo, env });

  const depute = await (await import(LIBRARY)).openDepute({ env, cwd: repo });
  const trees = [];
  const runners = new Set();
  const log = (text) => appendFileSync(join(root, "log"), text);
  const cli = async (...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [CLI, ...args, "--json"], { cwd: repo, env })).stdout);

  /** A tree for the library waits for the next runner, which may die while it submits it. */
  async function add(tree) {
    const { name, door, shape } = tree;
    const { goal, acceptance } = briefOf(tree);
    const worktree = shape === "parent" || shape === "worktree";
    const cwd = worktree ? repo : folder("projects", name);
    if (door === "library") tree.submission = { goal, acceptance, cwd, worktree, key: name };
    else if (door === "cron") {
      const options = [...acceptance.flatMap((bullet) => ["--accept", bullet]), ...(worktree ? ["--worktree"] : [])];
      tree.job = (await cli("cron", "create", "in 1s", goal, "--cwd", cwd, ...options)).id;
    } else {
      const place = worktree ? `**Repo:** ${repo}\n**Branch:** ${name}\n\n` : "";
      const bullets = acceptance.map((bullet) => `- ${bullet}\n`).join("");
      writeFileSync(join(vault, "tasks", `${name}.md`), `# ${goal}\n\n${place}## Acceptance\n\n${bullets}`);
    }
    trees.push(tree);
  }

  /** `serve` works the vault and cron too. */
  function start(kind) {
    const unsent = trees.flatMap(({ submission, id }) => (submission && !id ? submission : []));
    const args = kind === "serve" ? [CLI, "serve"] : [RUNNER, LIBRARY, JSON.stringify(unsent)];
    const child = spawn(process.execPath, ["--import", CLOCK, ...args], { cwd: repo, env });
    log(`${new Date().toISOString()} started ${kind} ${child.pid}\n`);
    child.stdin.on("error", () => {});
    child.stderr.on("data", log);
    createInterface(child.stdout).on("line", (line) => {
      const [name, id] = line.split(" ");
      trees.find((tree) => tree.name === name).id = id;
    });
    const closed = once(child, "close").finally(() => runners.delete(runner));
    const runner = {
      isAlive: () => runners.has(runner),
      signal: (name) => child.kill(name),
      shiftClock: (ms) => child.stdin.write(`${ms}\n`),
      /** Resolves with `false` if it had ended by itself. */
      async kill() {
        child.kill("SIGKILL");
        return (await closed)[1] === "SIGKILL";
      },
    };
    runners.add(runner);
    return runner;
  }

  /** The vault's standing claim on a brief, if it has one. */
  function claimOn(name) {
    const claims = join(vault, "claims");
    const files = existsSync(claims) ? readdirSync(claims) : [];
    const last = Math.max(
      0,
      ...files.map((file) => Number(new RegExp(`^${name}\\.(\\d+)\\.json$`).exec(file)?.[1] ?? 0)),
    );
    return last > 0 ? JSON.parse(readFileSync(join(claims, `${name}.${last}.json`), "utf8")) : undefined;
  }

  function fillDisk(spareBlocks) {
    const { bavail, bsize } = statfsSync(disk);
    try {
      writeFileSync(ballast, Buffer.alloc((bavail - spareBlocks) * bsize));
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  }
  const freeDisk = () => rmSync(ballast, { force: true });

  async function close({ keep }) {
    await Promise.all([...runners].map((runner) => runner.kill()));
    provider.close();
    await depute.close();
    freeDisk();
    if (keep) cpSync(disk, `${disk}-copy`, { recursive: true, verbatimSymlinks: true });
    execFileSync("umount", ["--lazy", disk]);
    if (!keep) rmSync(root, { recursive: true });
  }

  return { root, home, vault, ledger, depute, provider, trees, log, add, start, claimOn, fillDisk, freeDisk, close };
}
