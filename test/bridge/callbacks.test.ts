import { createHmac } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { CALLBACK } from "../../src/core/records.ts";
import { allowedCallbackUrl } from "../../src/doors/bridge/callback-url.ts";
import { startCallbacks } from "../../src/doors/bridge/callbacks.ts";
import { until } from "../support/world.ts";
import { bridgeWorld, listen } from "./support.ts";

const KEYS = new Map([
  ["other", "another-key"],
  ["laptop", "the-laptop-key"],
]);

/** An ended task whose receiver answers with `statuses`, in turn. */
async function endedTask(statuses) {
  const received = [];
  const url = await listen(async (request) => {
    received.push({ url: request.url, headers: Object.fromEntries(request.headers), body: await request.text() });
    return new Response(null, { status: statuses.shift(), headers: { location: "/elsewhere" } });
  });
  const world = await bridgeWorld({ config: { server: { callback_hosts: [new URL(url).host] } } });
  const task = await world.finish({ prompt: "Work", callback_url: `${url}/hook` });
  const outbox = () => world.depute.records.list(CALLBACK);
  const emptied = () => until("an empty outbox", async () => (await outbox()).length === 0);
  return { ...world, task, received, outbox, emptied };
}

test("two servers send a callback once, signed with its caller's key", async () => {
  const { door, open, task, received, emptied } = await endedTask([200]);
  for (const depute of [door.depute, await open()]) onTestFinished(startCallbacks({ ...door, depute }, KEYS));
  await emptied();
  expect(received).toHaveLength(1);
  const [{ headers, body }] = received;
  expect(JSON.parse(body)).toMatchObject({ name: "stop", taskId: task.task_id, resultSummary: "done" });
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  const signature = createHmac("sha256", "the-laptop-key").update(signed).digest("base64");
  expect(headers["webhook-signature"]).toBe(`v1,${signature}`);
});

test("a redirect is not followed, and the callback is sent again after a restart", async () => {
  const { door, received, outbox, emptied } = await endedTask([307, 200]);
  const stop = startCallbacks(door, KEYS);
  await until("a failed attempt", async () => (await outbox())[0].value.attempts === 1);
  await stop();
  onTestFinished(startCallbacks(door, KEYS));
  await emptied();
  expect(received.map(({ url }) => new URL(url).pathname)).toEqual(["/hook", "/hook"]);
  expect(received[1].headers["webhook-id"]).toBe(received[0].headers["webhook-id"]);
});

test("a host that is not listed is refused at submit", async () => {
  const { tool, url } = await bridgeWorld();
  expect((await tool("submit", { prompt: "Work", callback_url: url.href })).error).toMatch(/callback_hosts/);
  expect((await tool("list")).count).toBe(0);
});

test("only the listed name, port and scheme pass", async () => {
  const hosts = ["*.hooks.test:443"];
  await expect(allowedCallbackUrl("https://a.hooks.test/x", hosts)).resolves.toBeInstanceOf(URL);
  for (const url of ["https://a.hooks.test:444", "https://a.hooks.test@b.test", "ftp://a.hooks.test:443", "nonsense"]) {
    await expect(allowedCallbackUrl(url, hosts)).rejects.toThrow(/callback/);
  }
});
