import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { loadSettings } from "../../src/config/index.ts";
import { keysOf, newKey, requireStrongKeys } from "../../src/doors/server/keys.ts";
import { scratch } from "../support/scratch.ts";
import { createServedWorld, SERVER_KEY } from "../support/server.ts";

/** `fetch` would overrule Host and Content-Length. */
const send = (url, headers, body) =>
  new Promise((resolve, reject) => {
    const options = { method: body ? "POST" : "GET", agent: false };
    request(url, { ...options, headers: { authorization: `Bearer ${SERVER_KEY}`, ...headers } }, async (response) =>
      resolve({ status: response.statusCode, body: await text(response) }),
    )
      .on("error", reject)
      .end(body);
  });

test("only health is open, and a refusal has its client's shape", async () => {
  const { server } = await createServedWorld();
  expect(await (await fetch(`${server.url}/healthz`)).text()).toBe("ok");
  expect(await (await fetch(`${server.url}/health`)).json()).toEqual({ status: "ok" });
  for (const authorization of ["", "Bearer", "Bearer wrong", SERVER_KEY, `Bearer ${SERVER_KEY}x`]) {
    const openai = await server.post("/v1/chat/completions", {}, { authorization });
    expect([openai.status, (await openai.json()).error.code]).toEqual([401, "invalid_api_key"]);
    const mcp = await server.post("/mcp", {}, { authorization });
    expect([mcp.status, (await mcp.json()).jsonrpc]).toEqual([401, "2.0"]);
  }
  expect((await server.fetch("/v1/models/", { headers: { authorization: `bearer ${SERVER_KEY}` } })).status).toBe(200);
  expect((await server.fetch("/nothing")).status).toBe(404);
});

test("the log names the caller and never a key", async () => {
  const key = newKey();
  const { server } = await createServedWorld({ server: { env: { API_SERVER_KEY_ALICE: key } } });
  await server.post(`/${key}?key=${SERVER_KEY}`, {}, { authorization: `Bearer ${key}` });
  expect(server.logs.at(-1)).toMatchObject({ level: "warn", status: 404, caller: "alice" });
  for (const secret of [key, SERVER_KEY]) expect(JSON.stringify(server.logs)).not.toContain(secret);
});

test("a Host must be local or listed", async () => {
  const { server } = await createServedWorld({ config: { server: { allowed_hosts: ["Box.example:8642"] } } });
  const statusFor = async (host) => (await send(`${server.url}/v1/models`, { host })).status;
  for (const host of ["localhost:1", "[::1]:1", "127.0.0.1", "box.example"]) expect(await statusFor(host)).toBe(200);
  for (const host of ["other.example", "127.0.0.1.example", "localhost.example"])
    expect(await statusFor(host)).toBe(403);
});

test("an Origin must be the server's own or listed", async () => {
  const { server } = await createServedWorld({ server: { env: { API_SERVER_CORS_ORIGINS: "https://app.example/" } } });
  const from = (origin, init) => server.fetch("/v1/models", { ...init, headers: { origin, ...init?.headers } });
  for (const origin of ["https://other.example", "null", "http://localhost:1"])
    expect((await from(origin)).status).toBe(403);
  expect((await from(server.url)).status).toBe(200);
  for (const [method, status] of [
    ["OPTIONS", 204],
    ["GET", 401],
  ]) {
    const response = await from("https://app.example", { method, headers: { authorization: "" } });
    expect([response.status, response.headers.get("access-control-allow-origin")]).toEqual([
      status,
      "https://app.example",
    ]);
  }
});

test("a body over 32 MB is refused, whether or not it states its length", async () => {
  const { server } = await createServedWorld();
  const size = 32 * 2 ** 20 + 1;
  const stated = await send(`${server.url}/mcp`, { "content-length": size }, "{");
  expect([stated.status, JSON.parse(stated.body).jsonrpc]).toEqual([413, "2.0"]);
  const chunked = await send(`${server.url}/v1/runs`, { "transfer-encoding": "chunked" }, Buffer.alloc(size, " "));
  expect([chunked.status, JSON.parse(chunked.body).error.message]).toEqual([413, expect.stringContaining("32 MB")]);
});

test("named keys are secrets, and each is its own", async () => {
  const [first, ci, bob] = [newKey(), newKey(), newKey()];
  const env = { ...scratch().env, API_SERVER_KEY: first, API_SERVER_KEY_BOB: bob };
  const withKey = (key) => loadSettings({ env, config: { server: { keys: { ci: key } } } });
  const settings = await withKey(ci);
  expect(Object.fromEntries(keysOf(settings))).toEqual({ default: first, ci, bob });
  expect(settings.secrets).toEqual(expect.arrayContaining([first, ci, bob]));
  await expect(withKey(bob).then(keysOf)).rejects.toThrow(/equal/);
  await expect(withKey(`\${UNSET}`).then(keysOf)).rejects.toThrow(/not set/);
});

test.each(["short", "change-me-local-dev", "your-api-key-goes-here", "xxxxxxxxxxxxxxxxxxxx", "1234567890123456"])(
  "%s is no key for a public address",
  (key) => expect(() => requireStrongKeys(new Map([["default", key]]), "0.0.0.0")).toThrow(/API_SERVER_KEY/),
);
