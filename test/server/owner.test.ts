import { expect, test } from "vitest";
import { keysOf } from "../../src/doors/server/keys.ts";
import { createServedWorld, SERVER_KEY } from "../support/server.ts";
import { call, createWorld, say } from "../support/world.ts";

const KEYS = { alice: "dummy-key-of-alice-3c9e", bob: "dummy-key-of-bob-77a1" };

function clientOf(server, key) {
  const headers = { authorization: `Bearer ${key}` };
  async function tool(name, input = {}) {
    const params = { name: `hermes_${name}`, arguments: input };
    const reply = await server.post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params }, headers);
    return JSON.parse((await reply.json()).result.content[0].text);
  }
  const send = (path, body, more) =>
    body ? server.post(path, body, { ...headers, ...more }) : server.fetch(path, { headers });
  return { tool, send, api: (path, body) => send(`/api${path}`, body) };
}

test("a named key sees and stops only its own tasks, and the owner's key every one", async () => {
  const { server } = await createServedWorld({
    agents: { Leaf: [say("done")], Trunk: [call("delegate_task", { goal: "Leaf" }), say("done")] },
    config: { toolsets: ["delegation"] },
    server: { keys: KEYS },
  });
  const [alice, bob, owner] = [KEYS.alice, KEYS.bob, SERVER_KEY].map((key) => clientOf(server, key));
  const { task_id, session_id } = await alice.tool("wait", await alice.tool("submit", { prompt: "Trunk" }));
  const { children } = await (await server.depute.task(task_id)).status();

  for (const [client, count] of [
    [alice, 1],
    [owner, 1],
    [bob, 0],
  ]) {
    expect((await client.tool("list")).count).toBe(count);
    expect((await client.tool("sessions")).count).toBe(count);
    expect((await (await client.api("/tasks")).json()).tasks).toHaveLength(count);
    for (const path of [task_id, children[0], ...["tree", "events", "diff"].map((end) => `${task_id}/${end}`)]) {
      expect((await client.api(`/tasks/${path}`)).status, path).toBe(count ? 200 : 404);
    }
  }
  for (const action of ["stop", "steer", "respond", "resume", "merge"]) {
    expect((await bob.api(`/tasks/${task_id}/${action}`, { message: "Hi" })).status, action).toBe(404);
  }
  for (const name of "status result wait cancel verify steer respond task_cost transcript decompose".split(" ")) {
    expect((await bob.tool(name, { task_id, session_id, message: "Hi" })).error, name).toContain("of this key");
  }
  for (const path of ["/schedules", "/vault"]) {
    expect([(await alice.api(path)).ok, (await owner.api(path)).ok]).toEqual([false, true]);
  }

  await owner.tool("wait", await owner.tool("respond", { task_id, message: "More" }));
  expect((await alice.tool("result", { task_id })).result).toBe("done");
  expect((await alice.tool("transcript", { session_id: task_id })).error).toContain("of this key");
  expect((await alice.tool("respond", { task_id, message: "Hi" })).error).toContain("of this key");
  expect((await alice.api(`/tasks/${task_id}/respond`, { message: "Hi" })).status).toBe(404);
  expect((await alice.tool("sessions")).sessions).toEqual([]);
});

test("a named key neither hears of another's work, nor joins it by a session or an idempotency key", async () => {
  const { server } = await createServedWorld({ server: { keys: KEYS } });
  const [alice, bob] = [KEYS.alice, KEYS.bob].map((key) => clientOf(server, key));
  const changes = (await bob.api("/changes")).body.pipeThrough(new TextDecoderStream());
  const submit = async ({ tool }) => tool("wait", await tool("submit", { prompt: "Go", idempotency_key: "k" }));
  const start = async ({ send }, session_id) =>
    (await send("/v1/runs", { input: "Go", session_id }, { "idempotency-key": "k" })).json();

  const [task, run] = [await submit(alice), await start(alice)];
  await alice.tool("wait", { task_id: run.run_id });
  for (const end of ["", "/events", "/steer", "/stop"]) {
    const body = end.startsWith("/st") ? { input: "Hi" } : undefined;
    expect((await bob.send(`/v1/runs/${run.run_id}${end}`, body)).status, end).toBe(404);
  }
  for (const id of [task.session_id, task.task_id.slice(0, 8), `%${task.task_id.charCodeAt(0).toString(16)}`]) {
    const reply = await bob.api(`/tasks/${id}/`);
    expect(await reply.text()).toContain("of this key");
  }
  expect(await (await bob.send("/metrics")).text()).not.toMatch(new RegExp(`alice|${task.task_id}`));
  expect((await start(bob, run.session_id)).session_id).not.toBe(run.session_id);
  const own = await submit(bob);
  expect(own.task_id).not.toBe(task.task_id);

  let heard = "";
  for await (const text of changes) {
    heard += text;
    if (heard.includes(own.task_id)) break;
  }
  for (const id of [task.task_id, run.run_id]) expect(heard).not.toContain(id);
});

test("no key takes the name under which a client on stdio works", () => {
  const settings = { config: { server: { keys: {} } }, env: { API_SERVER_KEY_STDIO: KEYS.bob } };
  expect(() => keysOf(settings)).toThrow("another name");
});

test("a task finds no key in its home, nor a token in the user's browser", async () => {
  const paths = ["../home/.env", "~/snap/firefox/token", "~/Library/Application Support/Google/Chrome/token"];
  const read = ({ step }) => (paths[step] ? call("read_file", { path: paths[step] }) : say("done"));
  const world = await createWorld({ agents: { "": [read] }, config: { toolsets: ["file"] }, git: false });
  for (const path of paths) world.write(path.replace("~", world.user), "A=b");
  await world.run("Look");
  expect(world.turns.at(-1).results.map(({ error }) => error)).toEqual(
    paths.map(() => expect.stringContaining("hides")),
  );
});
