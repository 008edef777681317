import { cpSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { createServedWorld, SERVER_KEY, serve, serveCli } from "../support/server.ts";
import { CLI, createWorld } from "../support/world.ts";

const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
const signIn = (server, proof) => server.post("/api/session", proof, { authorization: "", origin: server.url });
const tokenFor = async (server, proof = { key: SERVER_KEY }) => (await (await signIn(server, proof)).json()).token;
const ticketFor = async (server) => (await (await server.post("/api/ticket", {})).json()).ticket;
const statusOf = async (server, path, secret) => (await server.fetch(path, { headers: bearer(secret) })).status;

function skipAhead(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => vi.useRealTimers());
}

test("a token opens /api and nothing else, and earns no ticket", async () => {
  const { server } = await createServedWorld();
  const token = await tokenFor(server, { key: ` ${SERVER_KEY}\n` });
  for (const secret of [token, SERVER_KEY]) expect(await statusOf(server, "/api/tasks", secret)).toBe(200);
  for (const path of ["/v1/models", "/mcp", "/metrics"]) expect(await statusOf(server, path, token)).toBe(401);
  expect((await server.post("/api/ticket", {}, bearer(token))).status).toBe(401);
  expect((await signIn(server, { key: token })).status).toBe(401);
  const prolonged = token.replace(/^\d+/, (expiry) => String(Number(expiry) + 1));
  for (const secret of ["", prolonged, token.slice(0, -1), await ticketFor(server)])
    expect(await statusOf(server, "/api/tasks", secret)).toBe(401);
  expect((await server.fetch("/api/tasks")).headers.get("cache-control")).toBe("no-store");
});

test("a token survives a restart, dies with its key, and expires", async () => {
  const world = await createServedWorld();
  const token = await tokenFor(world.server);
  await world.server.close();
  const rekeyed = await serve(world, { env: { API_SERVER_KEY: "dummy-other-key-for-tests-90ce" } });
  expect(await statusOf(rekeyed, "/api/tasks", token)).toBe(401);
  const restarted = await serve(world);
  expect(await statusOf(restarted, "/api/tasks", token)).toBe(200);
  skipAhead(7 * 86_400_000);
  expect(await statusOf(restarted, "/api/tasks", token)).toBe(401);
});

test("a ticket works once, and not for long", async () => {
  const { server } = await createServedWorld();
  const [ticket, late] = [await ticketFor(server), await ticketFor(server)];
  expect((await signIn(server, { ticket })).status).toBe(200);
  expect((await signIn(server, { ticket })).status).toBe(401);
  skipAhead(5 * 60_000);
  expect((await signIn(server, { ticket: late })).status).toBe(401);
});

test("a bad proof is refused, and no proof reaches the log", async () => {
  const { server } = await createServedWorld();
  const ticket = await ticketFor(server);
  const token = await tokenFor(server, { ticket });
  for (const [proof, status] of [
    [{ key: "a-mistyped-key" }, 401],
    [{ key: "" }, 401],
    [{ key: 1 }, 400],
    ['{"key": a-mistyped-key', 400],
    [{ key: "k".repeat(20_000) }, 413],
  ]) {
    expect((await signIn(server, proof)).status).toBe(status);
  }
  await server.post("/api/nothing", {}, bearer(token));
  expect(server.logs.at(-1)).toMatchObject({ status: 404, caller: "default" });
  for (const secret of [SERVER_KEY, ticket, token, "mistyped"])
    expect(JSON.stringify(server.logs)).not.toContain(secret);
});

test("ui starts a server, prints a link that signs in, and gives a browser only a private file", async () => {
  const world = await createWorld();
  const env = { API_SERVER_PORT: "0" };
  try {
    const { stdout } = await world.cli(["ui"], { env });
    const [, url, ticket] = /^(http:\S+)\/#ticket=(\S+)$/m.exec(stdout);
    expect((await fetch(`${url}/api/session`, { method: "POST", body: JSON.stringify({ ticket }) })).status).toBe(200);

    const opener = '#!/bin/sh\necho "$@" > opened\n';
    async function pageFor(more) {
      expect((await world.cli(["ui"], { env: { ...env, ...more } })).stdout).toContain(`Opened ${url}\n`);
      const page = fileURLToPath(world.read("opened").trim());
      expect([statSync(page).mode & 0o777, world.read(page)]).toEqual([0o600, expect.stringContaining("/#ticket=")]);
      expect(world.read("opened")).not.toContain("ticket");
      return dirname(page);
    }
    expect(await pageFor({ BROWSER: world.write("browser", opener) })).toBe(world.home);
    const snap = dirname(world.write(`${world.user}/snap/firefox/common/profile`, ""));
    world.write("bin/xdg-mime", "#!/bin/sh\necho firefox_firefox.desktop\n");
    const PATH = `${dirname(world.write("bin/xdg-open", opener))}:${world.env.PATH}`;
    expect(await pageFor({ BROWSER: "xdg-open", PATH })).toBe(snap);
    expect((await world.cli(["ui"], { env: { ...env, BROWSER: "no-such-browser" } })).stdout).toMatch(/^This link/);
  } finally {
    await world.cli(["gateway", "stop"]);
  }
});

test("ui says so when the running server has another key", async () => {
  const world = await createWorld();
  await serveCli(world);
  const { code, stderr } = await world.cli(["ui"]);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining("API_SERVER_KEY")]);
});

test("ui starts no server for a copy that was built without its page, and says how to build it", async () => {
  const { root, home, write, sh, exists } = await createWorld({ git: false });
  cpSync(dirname(CLI), `${root}/copy/dist`, { recursive: true, filter: (path) => basename(path) !== "web" });
  write(`${root}/copy/package.json`, '{ "type": "module" }');
  symlinkSync(resolve("node_modules"), `${root}/copy/node_modules`);
  expect(sh(`API_SERVER_PORT=0 "${process.execPath}" ${root}/copy/dist/cli.js ui 2>&1 || true`)).toContain(
    "npm run build",
  );
  expect(exists(`${home}/server.json`)).toBe(false);
});
