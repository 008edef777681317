import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readEnvFile } from "../../src/config/env-file.ts";
import { findServer } from "../../src/doors/server/record.ts";
import { serveCli } from "../support/server.ts";
import { createWorld, hang, say, until } from "../support/world.ts";

const CHAT = { model: "default", messages: [{ role: "user", content: "Go" }] };
const ANY_PORT = { env: { API_SERVER_PORT: "0" } };

test.each([
  [{ API_SERVER_HOST: "0.0.0.0" }, /API_SERVER_KEY is not set/],
  [{ API_SERVER_ENABLED: "false" }, /API_SERVER_ENABLED/],
  [{ API_SERVER_PORT: "80a" }, /API_SERVER_PORT/],
])("%o exits 2 with the cause", async (env, cause) => {
  const { code, stderr } = await (await createWorld({ git: false })).cli(["serve"], { env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
});

test("SIGTERM lets a running task answer, and refuses new ones", async () => {
  let release = (_reply) => {};
  const released = new Promise((resolve) => (release = resolve));
  const world = await createWorld({ agents: { "": [() => released] } });
  const server = await serveCli(world);
  const answer = server.post("/v1/chat/completions", CHAT);
  await until("the request", () => world.turns.length);
  server.child.kill("SIGTERM");
  await until("the drain", () => server.output.stderr.includes("draining"));
  expect((await server.post("/v1/chat/completions", CHAT)).status).toBe(503);
  release(say("finished"));
  expect((await (await answer).json()).choices[0].message.content).toBe("finished");
  expect([(await server.done).code, world.exists(join(world.home, "server.json"))]).toEqual([0, false]);
});

test("a task that outlasts the drain goes on at the next start", async () => {
  const reply = () => (world.turns.length === 1 ? hang() : say("resumed"));
  const world = await createWorld({ agents: { "": [reply] }, config: { server: { drain_seconds: 0.1 } } });
  const first = await serveCli(world);
  const answer = first.post("/v1/chat/completions", CHAT);
  await until("the request", () => world.turns.length);
  await serveCli(world, { args: ["gateway", "run", "--replace"], port: first.port });
  expect([(await answer).status, (await first.done).code]).toEqual([503, 0]);
  const depute = await world.open();
  await until("the answer", async () => (await depute.list())[0].result === "resumed");
});

test("start, restart and stop, with a generated key", async () => {
  const world = await createWorld({ git: false });
  onTestFinished(async () => void (await world.cli(["gateway", "stop"])));
  const gateway = (word, options) => world.cli(["gateway", word, "--json"], { ...ANY_PORT, ...options });
  const { url, pid } = (await gateway("start")).json;
  const key = readEnvFile(world.home).API_SERVER_KEY;
  expect(statSync(join(world.home, ".env")).mode & 0o777).toBe(0o600);
  expect((await fetch(`${url}/v1/models`, { headers: { authorization: `Bearer ${key}` } })).status).toBe(200);
  expect((await gateway("start")).json.pid).toBe(pid);

  expect((await gateway("restart", { env: { API_SERVER_HOST: "x y", API_SERVER_KEY: "weak" } })).code).toBe(2);
  expect((await gateway("status")).json).toMatchObject({ healthy: true, pid });
  const restarted = (await gateway("restart", { cwd: world.user })).json;
  expect([restarted.pid === pid, restarted.cwd]).toEqual([false, world.dir]);
  expect((await gateway("stop")).json.stopped).toBe(true);
  expect((await gateway("status")).code).toBe(1);
  expect(world.read(restarted.log)).not.toContain(key);
});

test("a neighbour survives --replace, a copied record and a reused pid", async () => {
  const [theirs, ours] = [await createWorld({ git: false }), await createWorld({ git: false })];
  const neighbour = await serveCli(theirs);
  const record = JSON.parse(theirs.read(join(theirs.home, "server.json")));
  ours.write(join(ours.home, "server.json"), JSON.stringify(record));
  const env = { API_SERVER_PORT: String(neighbour.port) };
  const { code, stderr } = await ours.cli(["gateway", "start", "--replace"], { env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(`Port ${neighbour.port} .* in use`)]);
  ours.write(
    join(ours.home, "server.json"),
    JSON.stringify({ ...record, home: ours.home, identity: `${record.identity}0` }),
  );
  expect(findServer(ours.home)).toBeUndefined();
  expect((await neighbour.fetch("/healthz")).status).toBe(200);
});

test("profiles created at once each get a port and a key of their own", async () => {
  const world = await createWorld({ git: false });
  world.write(join(world.home, ".env"), "API_SERVER_PORT=8643\nAPI_SERVER_KEY=first\nOTHER=kept\n");
  await Promise.all(["a", "b", "c"].map((name) => world.cli(["profile", "create", name, "--clone"])));
  const profiles = (await world.cli(["profile", "list", "--json"])).json;
  const envs = profiles.map(({ home }) => readEnvFile(home));
  expect(new Set(profiles.map(({ port }) => port)).size).toBe(4);
  expect(new Set(envs.map((env) => env.API_SERVER_KEY)).size).toBe(4);
  expect(envs[1].OTHER).toBe("kept");
  for (const name of ["a", "../up"]) expect((await world.cli(["profile", "create", name])).code).toBe(2);
});
