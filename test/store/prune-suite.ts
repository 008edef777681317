import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../src/config/index.ts";
import { readSnapshotFile, takeSnapshot } from "../../src/host/snapshot.ts";
import { writeRecord } from "../../src/host/trees/record.ts";
import { openWorkspace, tempFolder } from "../../src/host/workspace.ts";
import { prune } from "../../src/library/prune/prune.ts";
import { removeTasks, sweepEvents } from "../../src/store/prune.ts";
import { planPrune } from "../../src/store/prune-plan.ts";
import { lastWrite, noteWrite, whileLocked } from "../../src/tools/files/versions.ts";
import { scratch } from "../support/scratch.ts";
import { newTask, note, runner } from "./suite.ts";

const DAY = 86_400_000;
const done = { exit_reason: "completed", result: "done" };
const record = (kind, key, value, dueAt = null) => ({ kind, key, value, dueAt, version: 0 });

/** What pruning does on every store. `open(home)` gives an empty one, a connection to it, and its `url` if any. */
export function pruneSuite(open) {
  async function journal() {
    const folders = scratch();
    const { store, sql, url } = await open(folders.home);
    onTestFinished(() => Promise.all([store.close(), sql.close()]));
    const settings = await loadSettings({ env: folders.env, config: { store: { url } } });
    const claim = async () => (await store.claim("a", 1))[0].lease;
    async function start(spec = {}, more = {}) {
      const task = newTask(more);
      await store.submit({ ...task, spec: { ...task.spec, ...spec } }, runner("a"));
      return { ...task, lease: await claim() };
    }
    async function end(task, days = 40) {
      await store.settle(task.lease, 1e6, done);
      await sql.all("UPDATE tasks SET ended_at = $1 WHERE id = $2", Date.now() - days * DAY, task.id);
      return task;
    }
    async function childOf(parent) {
      const child = newTask();
      await store.spawn(parent.lease, "call", [child]);
      return { ...child, lease: await claim() };
    }
    return {
      ...{ ...folders, store, sql, start, end, childOf },
      old: async (spec) => end(await start(spec)),
      follow: ({ id, sessionId }) => start({ follows: id }, { sessionId }),
      prune: (dryRun, days = 30) => prune(settings, { olderThanMs: days * DAY, dryRun }),
      owners: async () => (await sql.all("SELECT DISTINCT task FROM events")).length,
    };
  }

  test("an old tree goes whole, with its files, and a dry run only counts it", async () => {
    const { store, home, write, start, end, childOf, prune, owners } = await journal();
    const parent = await start({ grants: { cwd: "/old" } });
    await store.append(parent.lease, Array(2500).fill(note("more than one batch")));
    await end(await childOf(parent));
    await end(parent);
    const recent = await end(await start(), 29);
    const filesOf = ({ sessionId }, cwd) => {
      const { snapshots, scratch } = openWorkspace({ home, homes: [], sessionId, grants: { cwd }, env: {} });
      const folders = [snapshots, ...["scratch", "records", "transcripts"].map((name) => join(home, name, sessionId))];
      const files = [...folders, tempFolder({ scratch })].map((folder) => write(join(folder, "file"), ""));
      utimesSync(snapshots, 1, 1);
      return files;
    };
    const [oldFiles, recentFiles] = [filesOf(parent, "/old"), filesOf(recent, "/project")];

    expect(await prune(true)).toMatchObject({ dry_run: true, tasks: 2, sessions: 2 });
    expect([await owners(), oldFiles.every(existsSync)]).toEqual([3, true]);
    expect(await prune()).toMatchObject({ tasks: 2, sessions: 2, errors: [] });
    expect([await owners(), oldFiles.some(existsSync), recentFiles.every(existsSync)]).toEqual([1, false, true]);
    expect((await store.list({ children: true, limit: 9 })).map(({ id }) => id)).toEqual([recent.id]);
  });

  test("a folder still in use loses only the file versions and notes that no task needs", async () => {
    const { store, home, dir, env, write, sh, start, end, prune } = await journal();
    const workspace = openWorkspace({
      home,
      homes: [],
      sessionId: "s",
      grants: { cwd: dir, env, hidden: [], writable: [] },
      env,
    });
    async function work(text, days, type = "snapshot.taken") {
      const task = await start({ grants: { cwd: dir } });
      write("file", text);
      const snapshot = await takeSnapshot(workspace);
      await store.append(task.lease, [{ type, snapshot }]);
      await whileLocked(workspace, () => noteWrite({ workspace, taskId: task.id }, text, "stamp"));
      await end(task, days);
      return snapshot;
    }
    const snapshots = [await work("first", 40), await work("gone", 40), await work("needed", 1)];
    const ofCommand = await work("after a command", 1, "tool.finished");
    write("file", "the latest");
    const latest = await takeSnapshot(workspace);
    const stray = write(join(home, "snapshots/of-a-verify/index"), "");
    sh(`find ${home}/snapshots -exec touch -h -t 200101010000 {} +`);

    expect(await prune()).toMatchObject({ tasks: 2, errors: [] });
    const read = (id) => readSnapshotFile(workspace, id, "file").then(String, () => "lost");
    expect(await Promise.all([snapshots[1], snapshots[2], latest].map(read))).toEqual(["lost", "needed", "the latest"]);
    expect(await read(ofCommand)).toBe("after a command");
    expect(["gone", "needed"].map((path) => lastWrite(workspace, path) !== undefined)).toEqual([false, true]);
    expect(existsSync(stray)).toBe(false);
  });

  test("what live or recent work belongs to, follows or waits for stays", async () => {
    const { start, end, old, follow, childOf, prune } = await journal();
    await end(await childOf(await start()));
    await end(await follow(await old()), 1);
    const parent = await start();
    const child = await end(await childOf(parent));
    await end(parent);
    await follow(child);
    await start({ after: [(await old()).id] });
    expect(await prune()).toMatchObject({ tasks: 0, kept: { awaited: 1 } });
  });

  test("an unsent callback, an open run and a standing worktree each hold a task back", async () => {
    const { store, home, start, old, prune } = await journal();
    const worktree = { path: join(home, "worktrees", "w"), branch: "depute/w" };
    writeRecord({ ...worktree, stage: "ready" });
    await old({ worktree });
    await store.records.put(
      record("callback", "c", { taskId: (await old()).id }, 1),
      record("cron-run", "r", { run: { task_id: (await old()).id } }, 0),
    );
    await start();
    expect(await prune()).toMatchObject({ tasks: 0, records: 0, kept: { unsent: 2, worktree: 1 } });
    writeRecord({ ...worktree, stage: "removed" });
    await store.records.remove("callback", "c");
    expect(await prune()).toMatchObject({ tasks: 2, kept: { unsent: 1, worktree: 0 } });
  });

  test("records go with their tasks, and skipped runs by their age", async () => {
    const { store, start, old, prune } = await journal();
    const recordsOf = ({ id }, when) => [
      record("gateway-key", id, { taskId: id }),
      record("gateway-session", id, id),
      record("cron-call", `${id}-3`, {}),
      record("cron-run", id, { run: { task_id: id, ended_at: "2001-01-01" } }),
      record("cron-run", `skipped-${id}`, { run: { task_id: null, ended_at: null, scheduled_until: when } }),
    ];
    const [gone, live] = [recordsOf(await old(), "2001-01-01"), recordsOf(await start(), new Date())];
    live.push(record("cron-job", "paused", {}));
    await store.records.put(...gone, ...live);
    expect([(await prune(true)).records, (await prune()).records]).toEqual([5, 5]);
    for (const one of [...gone, ...live]) {
      expect(Boolean(await store.records.get(one.kind, one.key))).toBe(live.includes(one));
    }
  });

  test("an image goes with its task, and stays for one that is being submitted", async () => {
    const { store, start, old, prune } = await journal();
    const imageOf = (id, storedAt = Date.now() - 1000) => record("image", `stored-${id}-hash-0`, { storedAt });
    const gone = [imageOf((await old()).id), imageOf("neverSubmitted", 1)];
    const kept = [imageOf((await start()).id, 1), imageOf("onItsWay")];
    await store.records.put(...gone, ...kept);
    await prune(false, 0);
    expect((await store.records.list("image")).map(({ key }) => key)).toEqual(kept.map(({ key }) => key));
  });

  test("a task that is resumed, followed or waited for after the plan stays", async () => {
    const { store, sql, start, old, follow, owners } = await journal();
    const [resumed, followed, awaited, forgotten] = [await old(), await old(), await old(), await old()];
    await start();
    const before = Date.now() - DAY;
    const plan = await planPrune(sql, { before, hasWorktree: () => false });
    await follow(followed);
    await start({ after: [awaited.id] });
    await store.reopen([resumed.id], runner("a"));
    expect(await removeTasks(sql, plan.doomed, before, plan)).toMatchObject([{ id: forgotten.id }]);
    await sweepEvents(sql);
    expect(await owners()).toBe(6);
  });

  return journal;
}
