import { join } from "node:path";
import { inject } from "vitest";
import { createDatabase } from "../../scripts/postgres.mjs";
import type { Depute } from "../../src/index.ts";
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
  let opened: Promise<Depute> | undefined;
  /** The library in this process, on the world's own home. */
  const observer = () => (opened ??= world.open());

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
    await until(`worker ${name}`, () => {
      if (running.child.exitCode !== null) throw new Error(`Worker ${name} exited: ${running.output.stderr}`);
      return running.output.stderr.includes("Waiting for tasks");
    });
    return { ...running, name };
  }

  /** Queues a task for the workers. */
  const submit = async (goal, options) => (await observer()).submit({ goal, detach: true, ...options });

  return { ...world, url, homeOf, worker, observer, submit, ended, journalOf };
}

/** Unlike `result()`, it never takes the task over. */
function ended(task, limitMs = 60_000) {
  async function outcome() {
    const view = await task.status();
    return view.exit_reason && view;
  }
  return until(`the end of task ${task.id}`, outcome, limitMs);
}

async function journalOf(task) {
  const events = [];
  for await (const event of task.events({ follow: false })) events.push(event);
  return events;
}

export const typesOf = (events) => events.map(({ type }) => type);
