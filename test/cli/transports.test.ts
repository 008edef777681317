import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { route } from "../../src/brief/route.ts";
import { serveCli } from "../support/server.ts";
import { CLI, call, createWorld, hang, say, until } from "../support/world.ts";

const write = (path, content) => call("write_file", { path, content });

test.each([
  [{ recurring: true, neededNow: true, expectedSeconds: 1 }, "cron"],
  [{ expectedSeconds: 119, neededNow: true, interactive: true }, "subprocess"],
  [{ expectedSeconds: 120, neededNow: true }, "vault"],
  [{ expectedSeconds: 5 }, "vault"],
  [{ interactive: true }, "gateway"],
  [{}, "vault"],
])("%j goes via %s", (facts, transport) => expect(route(facts).transport).toBe(transport));

test("orchestrator hangs 300s, then timeout: a long task goes on in the background", async () => {
  let release = () => {};
  const held = new Promise((resolve) => (release = resolve));
  const world = await createWorld({ agents: { "": [() => held.then(() => say("Whole."))] } });
  const { code, json } = await world.cli(["run", "Work", "--via", "subprocess", "--background-after", "0.2", "--json"]);
  expect([code, json.exit_reason, json.orphaned]).toEqual([0, null, false]);
  release();
  expect((await world.cli(["wait", json.task_id, "--json"])).json.result).toBe("Whole.");
  expect(world.turns).toHaveLength(1);
  expect((await world.cli(["run", "Quick", "--via", "auto", "--expect", "5s", "--now"])).stdout).toBe("Whole.\n");
});

test("SIGTERM leaves partial output, the changed files and a session to continue", async () => {
  let resumed = false;
  const steps = [{ ...write("a.txt", "a"), text: "Half way." }, () => (resumed ? say("Whole.") : hang())];
  const world = await createWorld({ agents: { "": steps } });
  const running = world.start(["chat", "-q", "Work", "--json"]);
  await until("the second request", () => world.turns.length === 2);
  running.child.kill("SIGTERM");
  const { code, json } = await running.done;
  expect([code, json.result, json.files_changed]).toEqual([143, "Half way.", ["a.txt"]]);
  resumed = true;
  const next = await world.cli(["-c", "-z", "And now?", "--json"]);
  expect([next.json.session_id, next.json.result]).toEqual([json.session_id, "Whole."]);
});

test("two workers clobber each other's edits: a shared folder is named, and -w keeps them apart", async () => {
  const agents = { Slow: [write("a.txt", "slow"), hang], Apart: [write("a.txt", "apart"), say("ok")], "": [say("ok")] };
  const world = await createWorld({ agents });
  world.start(["chat", "-q", "Slow"]);
  await until("the first edit", () => world.turns.length === 2);
  const [apart, beside] = await Promise.all([
    world.cli(["-w", "chat", "-q", "Apart"]),
    world.cli(["chat", "-q", "Hi"]),
  ]);
  expect([apart.code, world.read("a.txt")]).toEqual([0, "slow"]);
  expect(apart.stderr).not.toContain("in this folder too");
  expect(beside.stderr).toContain("in this folder too");
});

test("worker didn't do anything but no error: a gateway that cannot bind is diagnosed", async () => {
  const world = await createWorld();
  const env = { API_SERVER_HOST: "0.0.0.0", API_SERVER_PORT: "0" };
  const { code, stderr } = await world.cli(["run", "Work", "--via", "gateway"], { env });
  expect([code, world.turns.length]).toEqual([1, 0]);
  expect(stderr).toContain("API_SERVER_KEY is not set");
});

test("second worker's port won't bind: the holder is named, and goes on serving", async () => {
  const [first, second] = [await createWorld(), await createWorld()];
  const server = await serveCli(first);
  const env = { API_SERVER_PORT: String(server.port), API_SERVER_KEY: server.key };
  const [bind, sent] = await Promise.all([
    second.cli(["gateway", "run", "--replace"], { env }),
    second.cli(["run", "Work", "--via", "gateway"], { env }),
  ]);
  expect([bind.code, sent.code]).toEqual([2, 1]);
  for (const { stderr } of [bind, sent]) expect(stderr).toContain(`pid ${server.child.pid}`);
  const { json } = await first.cli(["run", "Work", "--via", "gateway", "--context", "Be brief", "--json"], { env });
  expect([json.door, json.result]).toEqual(["gateway", "done"]);
  expect(first.turns[0].told).toContain("Be brief");
});

test.each([
  [["--via", "gateway", "-w", "-m", "x"], {}, "cannot carry --worktree, --model"],
  [["--via", "subprocess", "--every", "1h"], {}, "cannot carry --every"],
  [["--every", "1h"], {}, "Add --via"],
  [[], { DEPUTE_SANDBOXED: "1" }, "delegate_task"],
])("run %j is refused under %j", async (args, env, message) => {
  const { code, stderr } = await (await createWorld({ git: false })).cli(["run", "Work", ...args], { env });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test("the vault and cron say when nothing will pick the work up", async () => {
  const world = await createWorld();
  const vault = `${world.root}/vault`;
  const [brief, job] = await Promise.all([
    world.cli(["run", "Tidy up", "--accept", "`true` passes", "--via", "auto", "--vault", vault]),
    world.cli(["run", "Audit", "--via", "auto", "--every", "30m", "--tz", "Asia/Tokyo", "--json"]),
  ]);
  const text = world.read(`${vault}/tasks/${readdirSync(`${vault}/tasks`)[0]}`);
  for (const part of [`**Repo:** ${world.dir}`, "- `true` passes"]) expect(text).toContain(part);
  expect(brief.stderr).toContain("No server");
  expect([job.json.timezone, job.stderr]).toEqual(["Asia/Tokyo", expect.stringContaining("No scheduler")]);
});

test("--after is pending across a crash, and starts once the task ahead has passed", async () => {
  let crashed = false;
  const world = await createWorld({ agents: { First: [() => (crashed ? say("one") : hang())], Second: [say("two")] } });
  const depute = await world.open();
  const first = world.start(["run", "First"]);
  await until("the first request", () => world.turns.length === 1);
  const [ahead] = await depute.list();
  const second = world.start(["run", "Second", "--after", ahead.task_id.slice(0, 8)]);
  await until("the task behind", async () =>
    (await depute.list()).find(({ title, status }) => title === "Second" && status === "pending"),
  );
  await Promise.all([first.crash(), second.crash()]);
  crashed = true;
  expect((await world.cli(["resume"])).code).toBe(0);
  expect(world.turns.map(({ agent }) => agent)).toEqual(["First", "First", "Second"]);
});

test("a task behind another holds no slot, and fails unstarted if that one does not pass", async () => {
  const agents = { First: [hang], "": [say("ok")] };
  const world = await createWorld({ agents, config: { engine: { max_running: 2 } } });
  const depute = await world.open();
  const first = await depute.submit({ goal: "First" });
  const behind = await depute.submit({ goal: "Behind", after: [first.id] });
  expect((await (await depute.submit({ goal: "Other" })).result()).status).toBe("completed");
  expect((await behind.status()).status).toBe("pending");
  await first.stop();
  expect(await behind.result()).toMatchObject({ status: "failed", error: expect.stringContaining(first.id) });
  expect(world.turns.some(({ told }) => told.includes("Behind"))).toBe(false);
});

test("a task behind an orphan says so, and starts when another process finishes that one", async () => {
  let crashed = false;
  const world = await createWorld({ agents: { First: [() => (crashed ? say("one") : hang())], Second: [say("two")] } });
  const first = world.start(["run", "First"]);
  await until("the first request", () => world.turns.length === 1);
  await first.crash();
  crashed = true;
  const [ahead] = await (await world.open()).list();
  const second = world.start(["run", "Second", "--after", ahead.task_id]);
  await until("the hint", () => second.output.stderr.includes(`resume ${ahead.task_id.slice(0, 8)}`));
  await world.cli(["resume", ahead.task_id]);
  expect((await second.done).stdout).toBe("two\n");
});

test("the three-layer example runs", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ["examples/three-layers/run.mjs", CLI]);
  for (const part of ["CONFIDENCE: PERFECT", "The changelog has one entry.", "No stale branches."])
    expect(stdout).toContain(part);
});
