import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, renameSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../../scripts/free-port.mjs";
import { SERVER_KEY, serveCli } from "../support/server.ts";
import { CLI, createWorld, MODEL_KEY, say, shell, until } from "../support/world.ts";

export const BRIEF = "Fix the failing tests.\n\n## Acceptance\n\n- `npm test` passes\n";

/** A project whose one test fails until `REPAIR` is run. */
export const PROJECT = {
  "package.json": '{ "scripts": { "test": "node test.js" } }',
  "add.js": "exports.add = (a, b) => a - b;\n",
  "test.js": 'require("node:assert").equal(require("./add.js").add(1, 2), 3);\nconsole.log("1 passed");\n',
  "brief.md": BRIEF,
};
export const REPAIRED = "exports.add = (a, b) => a + b;\n";
export const REPAIR = `echo '${REPAIRED.trim()}' > add.js`;
export const AGENTS = { failing: [shell(REPAIR), say("Repaired add.")], "": [say("Nothing to report.")] };

/** Stands for a task's id in a shell block. */
export const NEWEST_TASK = `"$(depute list --json | node -p 'JSON.parse(fs.readFileSync(0))[0].task_id')"`;

/**
 * Someone who follows the docs: `depute` on the PATH, a home in `~/.depute` with the scripted model, and the project
 * as the current folder and `~/api`. Their server's address is `address`, where the docs have 127.0.0.1:8642.
 */
export async function createReader({ files, agents = AGENTS, config } = {}) {
  const world = await createWorld({ files: { ...PROJECT, ...files }, agents, config });
  const { env, user, write } = world;
  const [home, bin, port] = [join(user, ".depute"), join(user, ".local/bin"), await freePort()];
  renameSync(world.home, home);
  symlinkSync(world.dir, join(user, "api"));
  delete env.DEPUTE_HOME;
  Object.assign(env, { PATH: bin + delimiter + env.PATH, npm_config_update_notifier: "false" });
  write(join(home, ".env"), `API_SERVER_PORT=${port}\n`);
  const install = (name, script) => write(join(bin, name), `#!/bin/sh\n${script}\n`);
  install("depute", `exec "${process.execPath}" "${CLI}" "$@"`);
  let shells = 0;

  /** Runs lines in bash, which stops at the first that fails. What they leave running ends with the test. */
  async function type(lines, variables = {}) {
    const log = join(world.root, `shell-${++shells}.log`);
    const file = openSync(log, "a");
    const options = { cwd: world.dir, env: { ...env, ...variables }, stdio: ["ignore", file, file], detached: true };
    const bash = spawn("bash", ["-e", "-o", "pipefail", "-c", lines], options);
    closeSync(file);
    onTestFinished(() => endGroup(bash.pid));
    const [code] = await once(bash, "exit");
    expect(code, `${lines}\n\n${world.read(log)}`).toBe(0);
    return world.read(log);
  }

  /** Saves this as config.yaml, with the scripted model unless it has its own. */
  function configure(yaml) {
    const model = `model: { default: scripted, base_url: "${world.model.url}", api_key: ${MODEL_KEY} }`;
    write(join(home, "config.yaml"), /^model:/m.test(yaml) ? yaml : `${yaml}\n${model}\n`);
  }

  return {
    ...world,
    home,
    address: `127.0.0.1:${port}`,
    install,
    type,
    configure,
    json: async (...args) => (await world.cli([...args, "--json"])).json,
    serve: () => serveCli(world, { port }),
    /** For a block that leaves a server in the background. */
    stopsServer: (...args) => onTestFinished(() => world.cli([...args, "gateway", "stop"])),
    untilServing: (...args) =>
      until("the server", async () => (await world.cli([...args, "gateway", "status"])).code === 0),
  };
}

function endGroup(pid) {
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // Nothing of it is left.
  }
}

/** Another machine, with the same project, that serves. */
export async function createHost() {
  const host = await createReader();
  await host.serve();
  return { ...host, key: SERVER_KEY };
}

/** The task passed its bullets, and the project in this folder is really repaired. */
export function expectRepaired(task, { read }) {
  expect(task, task.error).toMatchObject({ status: "completed", report: { status: "verified" } });
  expect(read("add.js")).toBe(REPAIRED);
}
