import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { diagnose } from "../../src/doors/doctor/index.ts";
import { createJob } from "../../src/library/cron/jobs.ts";
import { recordHeartbeat } from "../../src/library/cron/status.ts";
import { createWorld, hang, MODEL_KEY, until } from "../support/world.ts";

async function examine(world, env = {}) {
  const options = { env: { ...world.env, API_SERVER_PORT: "0", ...env } };
  const findings = await diagnose(options, (words) => `depute ${words}`);
  for (const { level, fix } of findings) expect(Boolean(fix)).toBe(level === "problem" || level === "warning");
  expect(JSON.stringify(findings)).not.toContain(MODEL_KEY);
  return (name) =>
    findings
      .flatMap(({ check, level, message, fix }) => (check === name ? `${level}: ${message} ${fix}` : []))
      .join("\n");
}

async function serve(respond) {
  const server = createServer(respond).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { server, port: server.address().port, url: `http://127.0.0.1:${server.address().port}/v1` };
}

test("a healthy home exits 0 without spending a token, and a broken one exits 1", async () => {
  const world = await createWorld();
  const env = { API_SERVER_PORT: "0" };
  const { code, json } = await world.cli(["doctor", "--json"], { env });
  // A machine may have no sandbox.
  expect(json.findings.filter(({ check, level }) => level !== "ok" && check !== "sandbox")).toEqual([]);
  expect(code).toBe(json.ok ? 0 : 1);
  expect(world.turns).toEqual([]);
  world.write(`${world.home}/config.yaml`, "model: [");
  expect(await world.cli(["doctor"], { env })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/problem +config/),
  });
});

test("tells a refused key, an unlisted model and a dead endpoint apart", async () => {
  let status = 401;
  const { server, url } = await serve((request, response) =>
    response
      .writeHead(request.headers.authorization === `Bearer ${MODEL_KEY}` ? status : 500)
      .end('{"data":[{"id":"other"}]}'),
  );
  const world = await createWorld({ config: { model: { base_url: url } } });
  expect((await examine(world))("model")).toMatch(/^problem.*refuses the key/);
  status = 200;
  expect((await examine(world))("model")).toMatch(/^warning.*other/);
  await once(server.close(), "close");
  expect((await examine(world))("model")).toMatch(/^problem.*cannot be reached/);
});

test("names a port's holder, a weak key, a missing sandbox and profiles that clash", async () => {
  const world = await createWorld();
  const { port } = await serve();
  for (const name of ["a", "b"])
    world.write(`${world.home}/profiles/${name}/.env`, "API_SERVER_PORT=9\nAPI_SERVER_KEY=k\n");
  const found = await examine(world, { API_SERVER_PORT: String(port), DEPUTE_SANDBOX: "nothing" });
  expect(found("server")).toContain(`(pid ${process.pid})`);
  expect(found("profiles")).toMatch(/problem: a and b share port 9.*\nwarning: a and b share one/);
  expect(found("sandbox")).toMatch(/^problem/);
  const open = await examine(world, { API_SERVER_HOST: "0.0.0.0", API_SERVER_KEY: "changeme" });
  expect(open("server")).toMatch(/^problem.*openssl rand/);
});

test("finds an orphan, and its worktree once it has ended", async () => {
  const world = await createWorld({ agents: { "": [hang] } });
  const running = world.start(["run", "Go", "-w", "--no-sandbox"]);
  await until("the request", () => world.turns.length);
  expect((await examine(world))("orphans")).toMatch(/^ok/);
  await running.crash();
  const found = await examine(world);
  expect(found("orphans")).toMatch(/^problem.*depute resume/);
  expect(found("worktrees")).toMatch(/^ok/);
  await world.cli(["stop", /them: (\w+)/.exec(found("orphans"))[1]]);
  expect((await examine(world))("worktrees")).toMatch(/^warning.*depute clean/);
});

test("reports a damaged journal, even beside a broken configuration", async () => {
  const world = await createWorld();
  await world.cli(["list"]);
  const path = `${world.home}/journal.db`;
  const database = new DatabaseSync(path);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();
  writeFileSync(path, readFileSync(path).fill(7, 8192));
  const found = await examine(world);
  expect([found("store"), found("orphans"), found("model")].map((text) => text.split(":")[0])).toEqual([
    "problem",
    "skipped",
    "ok",
  ]);
  world.write(`${world.home}/config.yaml`, "model: [");
  expect((await examine(world))("store")).toMatch(/^problem/);
});

test("jobs need a scheduler, and one that is on time", async () => {
  const world = await createWorld();
  const { records } = await world.open();
  const job = { schedule: "every 30m", goal: "Audit", cwd: world.dir };
  await createJob(records, job);
  expect((await examine(world))("scheduler")).toMatch(/^problem.*no scheduler.*cron tick/);
  await recordHeartbeat(records, "tick", Date.now());
  expect((await examine(world))("scheduler")).toMatch(/^ok/);
  const { id } = await createJob(records, job, { now: Date.now() - 3_600_000 });
  expect((await examine(world))("scheduler")).toContain(`late: ${id}`);
});

test("names overdue briefs, and a vault that is missing", async () => {
  const world = await createWorld({ config: { vault: { path: "~/vault" } } });
  expect((await examine(world))("vault")).toMatch(/^problem.*vault init/);
  world.write(`${world.user}/vault/tasks/early.md`, "# Task: Audit\n\n**Due:** 2099-01-01\n\nAudit it.\n");
  expect((await examine(world))("vault")).toMatch(/^ok/);
  world.write(`${world.user}/vault/tasks/late.md`, "# Task: Audit\n\n**Due:** 2020-01-01\n\nAudit it.\n");
  expect((await examine(world))("vault")).toMatch(/^problem: Overdue, with no report: late\./);
});
