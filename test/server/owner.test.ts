import { expect, test } from "vitest";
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
  const api = (path, body) =>
    body ? server.post(`/api${path}`, body, headers) : server.fetch(`/api${path}`, { headers });
  return { tool, api };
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
