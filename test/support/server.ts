import { onTestFinished } from "vitest";
import { createWorld, until } from "./world.ts";

export const SERVER_KEY = "dummy-server-key-for-tests-5b1d";

/** `fetch` and `post` take a path, and send the key unless the headers hold another. */
function clientOf(url) {
  const send = (path, { headers, ...init } = {}) =>
    fetch(url + path, { ...init, headers: { authorization: `Bearer ${SERVER_KEY}`, ...headers } });
  const post = (path, body, headers) =>
    send(path, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  return { url, port: Number(new URL(url).port), key: SERVER_KEY, fetch: send, post };
}

/** Serves a world from source, in this process. `keys` adds named keys, and `logs` collects the log's entries. */
export async function serve(world, { env = {}, keys = {}, port = 0, ...options } = {}) {
  const { startServer } = await import("../../src/doors/server/server.ts");
  const { keysOf } = await import("../../src/doors/server/keys.ts");
  const depute = await world.open({ env: { ...world.env, API_SERVER_KEY: SERVER_KEY, ...env } });
  const logs = [];
  const server = await startServer({
    depute,
    host: "127.0.0.1",
    port,
    keys: new Map([...keysOf(depute.settings), ...Object.entries(keys)]),
    cwd: world.dir,
    writeLog: (line) => logs.push(JSON.parse(line)),
    ...options,
  });
  onTestFinished(() => server.close());
  return { ...clientOf(server.url), depute, logs, close: server.close };
}

/** Serves a world with the built CLI. Also has `child`, `output`, `done` and `crash`. */
export async function serveCli(world, { env = {}, args = ["serve"], port = 0 } = {}) {
  const running = world.start(args, { env: { API_SERVER_KEY: SERVER_KEY, API_SERVER_PORT: String(port), ...env } });
  const url = await until("the server", () => {
    if (running.child.exitCode !== null) throw new Error(`The server exited: ${running.output.stderr}`);
    return /"message":"listening","url":"([^"]+)"/.exec(running.output.stderr)?.[1];
  });
  return { ...running, ...clientOf(url) };
}

/** A world with a server in this process, as `server`. */
export async function createServedWorld({ server, ...options } = {}) {
  const world = await createWorld(options);
  return { ...world, server: await serve(world, server) };
}
