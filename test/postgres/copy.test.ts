import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { connectToPostgres } from "../../src/store/connection.ts";
import { copyStore } from "../../src/store/copy.ts";
import { journalOf } from "../../src/store/open.ts";
import { openPostgresStore } from "../../src/store/postgres/store.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { pruneSuite } from "../store/prune-suite.ts";
import { newTask, note, runner } from "../store/suite.ts";
import { scratch } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";
import { freshDatabase, hang, query, say, shell, until } from "./support.ts";

describe("prune", () => {
  pruneSuite(async () => {
    const url = await freshDatabase();
    return { url, store: await openPostgresStore(url), sql: await connectToPostgres(url) };
  });
});

test("every row arrives or none does, and new tasks are numbered after them", async () => {
  const [{ home }, url] = [scratch(), await freshDatabase()];
  const [source, target] = [await openSqliteStore(journalOf(home)), await openPostgresStore(url)];
  onTestFinished(() => Promise.all([source.close(), target.close()]));
  const task = newTask({ key: "once" });
  task.spec.brief.title = "a\0b";
  await source.submit(task, runner("a"));
  const [{ lease }] = await source.claim("a", 1);
  await source.append(lease, Array(1200).fill(note("é \0 😀 \ud800 $1")));
  await source.records.put({ kind: "cron-job", key: "j", value: { a: 1 }, dueAt: 2e12, version: 0 });
  const copy = (isAlive = () => false) => copyStore({ home, url, host: "here", isAlive });

  await expect(copy(() => undefined)).rejects.toThrow("A runner is still using");
  await query(url, "ALTER TABLE depute.records ADD CONSTRAINT refuses CHECK (false)");
  await expect(copy()).rejects.toMatchObject({ code: "store_failed" });
  expect(await target.task(task.id)).toBeUndefined();
  await query(url, "ALTER TABLE depute.records DROP CONSTRAINT refuses");

  expect(await copy()).toMatchObject({ tasks: 1, events: 1201, records: 1, unfinished: 1 });
  expect(await target.events(task.id, 0)).toEqual(await source.events(task.id, 0));
  expect(await target.records.list("cron-job")).toEqual(await source.records.list("cron-job"));
  expect([await target.backlog(), await target.runners()]).toEqual([1, []]);
  expect(await target.submit(newTask({ key: "once" }), runner("b"))).toBe(task.id);
  const next = await target.submit(newTask(), runner("b"));
  expect((await target.list({ limit: 9 })).map(({ id }) => id)).toEqual([next, task.id]);
  await expect(copy()).rejects.toThrow("already holds tasks");
});

test("a worker finishes a copied task without repeating a step, and the source is untouched", async () => {
  let isCopied = false;
  const replies = [shell("echo once >> steps"), () => (isCopied ? say("done") : hang())];
  const { cli, start, home, read, write, turns } = await createWorld({ agents: { "": replies } });
  const url = await freshDatabase();
  expect((await cli(["store", "copy"])).stderr).toContain("nowhere to copy to");
  const running = start(["run", "--no-sandbox", "Take a step"]);
  await until("the second turn", () => turns.length === 2);
  expect((await cli(["store", "copy", "--to", url])).stderr).toContain("A runner is still using");
  await running.crash();
  const source = await openSqliteStore(journalOf(home));
  const [{ id }] = await source.list({ limit: 1 }).finally(() => source.close());
  const bytes = readFileSync(journalOf(home));

  const wrong = await cli(["store", "copy", "--to", Object.assign(new URL(url), { password: "not-the-word" }).href]);
  expect([wrong.code === 0, wrong.stderr.includes("not-the-word")]).toEqual([false, false]);
  write(`${home}/config.yaml`, JSON.stringify({ ...JSON.parse(read(`${home}/config.yaml`)), store: { url } }));
  expect((await cli(["store", "copy", "--json"])).json).toMatchObject({ tasks: 1, unfinished: 1 });
  isCopied = true;
  start(["worker"]);
  await until("its end", async () => (await query(url, "SELECT FROM depute.tasks WHERE ended_at > 0")).length);
  expect((await cli(["status", id, "--json"])).json.status).toBe("completed");
  expect(read("steps")).toBe("once\n");
  expect(readFileSync(journalOf(home)).equals(bytes)).toBe(true);
});

test("a large image is copied, and reaches the model from the database", async () => {
  const png = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), randomBytes(6_000_000)]);
  const world = await createWorld({ git: false, files: { "old.png": png, "new.png": png.subarray(0, 900_000) } });
  const { task_id } = (await world.cli(["run", "Look", "--image", "old.png", "--json"])).json;
  const url = await freshDatabase();
  expect((await world.cli(["store", "copy", "--to", url, "--json"])).json.records).toBeGreaterThan(50);

  const depute = await world.open({ config: { store: { url } } });
  await (await (await depute.task(task_id)).respond("Again")).result();
  await (await depute.submit({ goal: "Look", images: ["new.png"] })).result();
  const sent = world.turns.map(({ body }) =>
    Buffer.from(body.messages[1].content[1].image_url.url.split(",")[1], "base64"),
  );
  expect(sent.map(({ length }) => length)).toEqual([png.length, png.length, 900_000]);
  expect(sent.every((bytes) => bytes.equals(png.subarray(0, bytes.length)))).toBe(true);
});

test("doctor, scope and prune use the database, and make no journal", async () => {
  const url = await freshDatabase();
  const { cli, home, exists } = await createWorld({ config: { store: { url } } });
  const { findings } = (await cli(["doctor", "--json"], { env: { API_SERVER_PORT: "0" } })).json;
  expect(findings.find(({ check }) => check === "store")).toMatchObject({
    level: "ok",
    message: expect.stringContaining("PostgreSQL"),
  });
  expect(JSON.stringify(findings)).not.toContain(new URL(url).password);
  expect((await cli(["scope", "--json"], { input: "Fix the typo" })).stderr).toBe("");
  expect((await cli(["prune", "--older-than", "1d", "--json"])).json.tasks).toBe(0);
  expect(exists(journalOf(home))).toBe(false);
});
