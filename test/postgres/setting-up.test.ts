import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { createWorld } from "../support/world.ts";
import { createCluster, freshDatabase, startPostgres } from "./support.ts";

const PASSWORD = "not-the-password-4f2a";
const changed = async (parts) => Object.assign(new URL(await freshDatabase()), parts).href;

/** The environment of a process that cannot find these packages, and that notes each attempt in the file `wanted`. */
function without(world, ...packages) {
  const hooks = world.write(
    join(world.root, "hooks.mjs"),
    `import { appendFileSync } from "node:fs";
    export function resolve(name, context, next) {
      if (!${JSON.stringify(packages)}.includes(name)) return next(name, context);
      appendFileSync(${JSON.stringify(join(world.root, "wanted"))}, name);
      return next(name, { ...context, parentURL: import.meta.url });
    }`,
  );
  const register = `import { register } from "node:module"; register(${JSON.stringify(pathToFileURL(hooks))});`;
  return { NODE_OPTIONS: `--import=${world.write(join(world.root, "register.mjs"), register)}` };
}

async function stoppedServer() {
  const server = await startPostgres();
  onTestFinished(server.close);
  await server.stop();
  return server.url;
}

test.each([
  ["a wrong password", () => changed({ password: PASSWORD }), /password authentication failed/],
  ["a database that does not exist", () => changed({ pathname: "absent" }), /"absent" does not exist/],
  ["a server that is down", stoppedServer, /127\.0\.0\.1/],
  ["a malformed URL", () => `postgres://depute:${PASSWORD}@127.0.0.1:port/db`, /store\.url/],
])("%s is reported without the password", async (_, urlOf, cause) => {
  const url = await urlOf();
  const world = await createWorld({ config: { store: { url } } });
  for (const command of ["list", "worker"]) {
    const { code, stdout, stderr } = await world.cli([command]);
    expect(code).toBeGreaterThan(0);
    expect(stderr).toMatch(cause);
    expect(stderr).toContain("store.url");
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(stdout + stderr).not.toContain(/:([^:]+)@/.exec(url)[1]);
  }
});

test.each(["pg", "pg-boss"])("without %s, the error says what to install", async (name) => {
  const cluster = await createCluster();
  const { code, stderr } = await cluster.cli(["worker"], { env: without(cluster, name) });
  expect(code).toBeGreaterThan(0);
  expect(stderr).toMatch(/npm i(nstall)? .*pg-boss/);
  expect(stderr).not.toContain(new URL(cluster.url).password);
});

test("on SQLite, neither package is loaded", async () => {
  const world = await createWorld();
  const { json } = await world.cli(["run", "Work", "--json"], { env: without(world, "pg", "pg-boss") });
  expect(json.status).toBe("completed");
  expect(world.exists(join(world.root, "wanted"))).toBe(false);
});

test("`run` needs no worker, and five of them can start at once on an empty database", async () => {
  const cluster = await createCluster();
  const runs = await Promise.all(Array.from({ length: 5 }, () => cluster.cli(["run", "Work", "--json"])));
  expect(runs.map(({ json }) => json.status)).toEqual(Array(5).fill("completed"));
  expect(cluster.turns).toHaveLength(5);
  expect(cluster.exists(join(cluster.home, "journal.db"))).toBe(false);
});
