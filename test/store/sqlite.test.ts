import { execFile } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { build } from "rolldown";
import { expect, onTestFinished, test } from "vitest";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { scratch } from "../support/scratch.ts";
import { newTask, runner, storeSuite } from "./suite.ts";

const everything = { children: true, limit: 10_000 };

function journal() {
  const place = scratch();
  const path = join(place.home, "journal.db");
  async function again() {
    const store = await openSqliteStore(path);
    onTestFinished(() => store.close());
    return store;
  }
  function raw() {
    const db = new DatabaseSync(path);
    onTestFinished(() => db.close());
    return db;
  }
  return { ...place, path, again, raw };
}

/** Bundles a program that submits tasks until it has `count` or one is refused, and prints what happened. */
async function submitter({ write, dir, path, sh }, { count, padding = 0 }) {
  const input = write(
    "submit.mjs",
    `import { openSqliteStore } from ${JSON.stringify(resolve("src/store/sqlite/store.ts"))};
    const store = await openSqliteStore(${JSON.stringify(path)});
    const report = { accepted: [] };
    try {
      for (let n = 0; n < ${count}; n++) {
        const task = { ...${JSON.stringify(newTask())}, id: process.pid + "-" + n };
        task.spec.brief.text = "x".repeat(${padding});
        report.accepted.push(await store.submit(task, { offer: "" }));
      }
    } catch (error) {
      report.error = error.message;
    }
    console.log(JSON.stringify(report));`,
  );
  const file = join(dir, "bundle.mjs");
  sh(`ln -s "${resolve("node_modules")}" node_modules`);
  await build({ input, platform: "node", external: [/^@photostructure/], output: { file } });
  return async (setUp = ":") => {
    const { stdout } = await promisify(execFile)("bash", ["-c", `${setUp}; exec "$0" "$1"`, process.execPath, file]);
    return JSON.parse(stdout);
  };
}

storeSuite(async () => {
  const { again } = journal();
  return { store: await again(), again };
});

test("eight processes create and write one database", async () => {
  const place = journal();
  const submit = await submitter(place, { count: 25 });
  const reports = await Promise.all(Array.from({ length: 8 }, () => submit()));
  expect(reports.flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(await (await place.again()).list(everything)).toHaveLength(200);
  expect(statSync(place.path).mode & 0o777).toBe(0o600);
});

test("timers and reads go on while another connection holds the write lock", async () => {
  const { again, raw } = journal();
  const store = await again();
  const other = raw();
  other.exec("BEGIN IMMEDIATE");
  const submitted = store.submit(newTask(), runner("a"));
  expect(await Promise.race([submitted, sleep(100, "still waiting")])).toBe("still waiting");
  expect(await store.list(everything)).toEqual([]);
  other.exec("COMMIT");
  expect(await store.task(await submitted)).toMatchObject({ phase: "queued" });
});

test("a full disk refuses the task, and keeps every accepted one", async () => {
  const place = journal();
  const submit = await submitter(place, { count: 100, padding: 20_000 });
  const { accepted, error } = await submit("trap '' XFSZ; ulimit -f 400");
  expect(error).toMatch(/disk may be full/);
  expect(accepted.length).toBeGreaterThan(0);
  expect((await (await place.again()).list(everything)).map(({ id }) => id).reverse()).toEqual(accepted);
});

test("a corrupt file is named, and left as it is", async () => {
  const { again, path, write, read } = journal();
  const garbage = "not a database ".repeat(500);
  write(path, garbage);
  await expect(again()).rejects.toThrow(/journal\.db.*damaged/);
  expect(read(path)).toBe(garbage);
});

test("a newer format is refused", async () => {
  const { again, raw } = journal();
  raw().exec("PRAGMA user_version = 999");
  await expect(again()).rejects.toThrow(/newer depute/);
});

test("damage that a listing runs into is called damage", async () => {
  const { path, again, raw } = journal();
  const store = await again();
  await store.submit(newTask(), runner("a"));
  await store.close();
  const { rootpage } = raw().prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'tasks'").get();
  writeFileSync(`${path}.copy`, readFileSync(path).fill(0, (rootpage - 1) * 4096, rootpage * 4096));
  const damaged = await openSqliteStore(`${path}.copy`);
  onTestFinished(() => damaged.close());
  await expect(damaged.list({ limit: 10 })).rejects.toThrow("The file is damaged");
});

test("once the store is closed, its one file holds everything", async () => {
  const { path, again } = journal();
  const store = await again();
  const id = await store.submit(newTask(), runner("a"));
  await store.close();
  expect(readdirSync(dirname(path))).toEqual([basename(path)]);
  copyFileSync(path, `${path}.copy`);
  const db = new DatabaseSync(`${path}.copy`);
  expect(db.prepare("SELECT id FROM tasks").all()).toEqual([{ id }]);
  db.close();
});
