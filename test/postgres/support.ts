import { join } from "node:path";
import { inject } from "vitest";
import { createDatabase } from "../../scripts/postgres.mjs";
import { createWorld, until } from "../support/world.ts";

export { query, startPostgres } from "../../scripts/postgres.mjs";
export { call, hang, say, shell, until } from "../support/world.ts";

const KEY_PREFIX = "dummy-key-of-";

/** The URL of an empty database on the suite's server. */
export const freshDatabase = (): Promise<string> => createDatabase(inject("postgresUrl"));

/** The name of the home whose process made a model request. It is undefined for the world's own. */
export const askerOf = (turn) => turn.headers.authorization.split(KEY_PREFIX)[1];

/** A world whose journal is in PostgreSQL: at `url`, or in a fresh database. */
export async function createCluster({ url, config = {}, ...options } = {}) {
  url ??= await freshDatabase();
  const world = await createWorld({ ...options, config: { ...config, store: { url, ...config.store } } });
  const shared = JSON.parse(world.read(join(world.home, "config.yaml")));
  const observer = lazily(() => world.open());

  /** The environment of another home on the same database. With `host`, it is on another machine. */
  function homeOf(name, { host, config = {} } = {}) {
    const home = join(world.root, `home-${name}`);
    const model = { ...shared.model, api_key: KEY_PREFIX + name };
    world.write(join(home, "config.yaml"), JSON.stringify({ ...shared, ...config, model }));
    return { DEPUTE_HOME: home, ...(host && { DEPUTE_HOST: host }) };
  }

  /** Starts `depute worker` in a home of its own, and resolves once it has joined. */
  async function worker(name, { args = [], env = {}, ...home } = {}) {
    const running = world.start(["worker", ...args], { env: { ...homeOf(name, home), ...env } });
    await until(
      `worker ${name}`,
      async () => {
        if (running.child.exitCode !== null) throw new Error(`Worker ${name} exited: ${running.output.stderr}`);
        return (await (await journal()).runners()).some(({ process }) =>
          process.split(/\D+/).includes(`${running.child.pid}`),
        );
      },
      60_000,
    );
    return { ...running, name };
  }

  /** The Store, for reading what was recorded. */
  const journal = lazily(async () => {
    const { openPostgresStore } = await import("../../src/store/postgres/store.ts");
    return openPostgresStore(url);
  });

  return { ...world, url, homeOf, worker, observer, journal };
}

function lazily(make) {
  let made;
  return () => (made ??= make());
}
