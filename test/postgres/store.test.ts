import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { openPostgresStore } from "../../src/store/postgres/store.ts";
import { newTask, note, runner, storeSuite } from "../store/suite.ts";
import { freshDatabase, query, until } from "./support.ts";

const done = { exit_reason: "completed", result: "done" };
const anything = { labels: [], canRun: () => true };
const taskWith = (spec) => newTask({ spec: { ...newTask().spec, ...spec } });
const idsOf = (claims) => claims.map(({ task }) => task.id);

async function connected(url, host = "here") {
  const store = await openPostgresStore(url, host);
  onTestFinished(() => store.close());
  return store;
}

storeSuite(async () => {
  const url = await freshDatabase();
  return { store: await connected(url), again: () => connected(url) };
});

/** A way to the server that can cut the connection in place of the answer to the next request that holds some text. */
async function lossy(url) {
  const [server, through] = [new URL(url), new URL(url)];
  let awaited: string | undefined;
  const proxy = createServer((near) => {
    const far = connect(Number(server.port), server.hostname);
    let isDoomed = false;
    near.on("data", (bytes) => {
      if (awaited && bytes.includes(awaited)) [isDoomed, awaited] = [true, undefined];
      far.write(bytes);
    });
    far.on("data", (bytes) => (isDoomed ? near.destroy() : near.write(bytes)));
    near.on("error", () => {}).on("close", () => far.end());
    far.on("error", () => {}).on("close", () => near.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  through.port = proxy.address().port;
  return { url: through.href, loseAnswerTo: (text) => (awaited = text), hasLost: () => awaited === undefined };
}

test("a write whose answer was lost is not repeated", async () => {
  const link = await lossy(await freshDatabase());
  const store = await connected(link.url);
  const id = await store.submit(newTask(), runner("a"));
  const [{ lease }] = await store.claim("a", 1);
  link.loseAnswerTo("only once");
  expect(await store.append(lease, [note("only once")])).toMatchObject([{ seq: 2, text: "only once" }]);
  expect(link.hasLost()).toBe(true);
  link.loseAnswerTo("COMMIT\0");
  expect(await store.settle(lease, 2, done)).toBe(true);
  expect(link.hasLost()).toBe(true);
  expect(await store.events(id, 0)).toHaveLength(3);
});

test("a watcher hears of what happened while it was cut off", async () => {
  const url = await freshDatabase();
  const [store, watcher] = [await connected(url), await connected(url)];
  const id = await store.submit(newTask(), runner("a"));
  const [{ lease }] = await store.claim("a", 1);
  const changes = [];
  watcher.watch((change) => changes.push(change));
  await query(
    url,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
  );
  await store.settle(lease, 1, done);
  expect(await until("the end", () => changes.find(({ phase }) => phase === "settled"))).toMatchObject({ taskId: id });
});

test("many stores set up one empty database at once", async () => {
  const url = await freshDatabase();
  const stores = await Promise.all(Array.from({ length: 6 }, () => connected(url)));
  await Promise.all(stores.map((store) => store.submit(newTask(), { offer: "" })));
  expect(await stores[0].backlog()).toBe(6);
});

test("NUL survives in a journal", async () => {
  const store = await connected(await freshDatabase());
  const id = await store.submit(taskWith({ brief: { title: "a\0b", text: "a\0b" } }), runner("a"));
  const [{ lease }] = await store.claim("a", 1);
  await store.append(lease, [note("c\0d")]);
  expect(await store.events(id, 0)).toMatchObject([{ spec: { brief: { text: "a\0b" } } }, { text: "c\0d" }]);
});

describe("the queue", () => {
  async function joined(url, host) {
    const store = await connected(url, host);
    await store.renew(runner(host));
    return store;
  }

  test("gives a task only to a runner on its host that has its labels", async () => {
    const url = await freshDatabase();
    const [here, there] = [await joined(url, "here"), await joined(url, "there")];
    const remote = { url: "origin", branch: "work", base: "main" };
    const ids = [];
    for (const spec of [{}, { remote }, { remote, labels: ["gpu"] }]) {
      ids.push(await here.submit(taskWith(spec), { offer: "" }));
    }
    expect(idsOf(await there.claim("there", 9))).toEqual([ids[1]]);
    expect(idsOf(await there.claim("there", 9, { ...anything, labels: ["eu", "gpu"] }))).toEqual([ids[2]]);
    expect(idsOf(await here.claim("here", 9))).toEqual([ids[0]]);
  });

  test("takes back what a runner cannot run, and offers it what lies behind", async () => {
    const url = await freshDatabase();
    const [unable, able] = [await joined(url, "here"), await joined(url, "here")];
    const special = await able.submit(taskWith({ tools: ["special"] }), { offer: "" });
    const plain = await able.submit(newTask(), { offer: "" });
    const interest = { ...anything, canRun: ({ tools }) => !tools };
    expect(await unable.claim("here", 1, interest)).toEqual([]);
    expect(idsOf(await unable.claim("here", 1, interest))).toEqual([plain]);
    expect(idsOf(await able.claim("here", 1))).toEqual([special]);
  });

  test("gives a runner that does not stay only the trees that it tends", async () => {
    const store = await joined(await freshDatabase(), "here");
    const other = await store.submit(newTask(), { offer: "" });
    const mine = await store.submit(newTask(), { offer: "" });
    expect(idsOf(await store.claim("here", 9, { ...anything, tended: [mine] }))).toEqual([mine]);
    expect(idsOf(await store.claim("here", 9))).toEqual([other]);
  });

  test("offers again a job whose heartbeat has stopped, and fences its holder", async () => {
    const url = await freshDatabase();
    const store = await connected(url);
    await store.submit(newTask(), runner("a", { leaseMs: 1 }));
    const [{ lease }] = await store.claim("a", 1);
    await query(url, "UPDATE depute_queue.job SET heartbeat_on = now() - interval '1 minute'");
    await store.renew(runner("b", { offer: "" }));
    const { journal } = await until("the takeover", async () => (await store.claim("b", 1))[0]);
    expect(journal.at(-1).type).toBe("task.recovered");
    await expect(store.append(lease, [note("late")])).rejects.toMatchObject({ code: "lease_lost" });
  });
});

test("a runner that renews after it was seen to be silent is not retired", async () => {
  const store = await connected(await freshDatabase());
  for (const id of ["late", "gone"]) await store.renew(runner(id, { leaseMs: 1 }));
  await until("both to expire", async () => (await store.runners()).every(({ expired }) => expired));
  await store.renew(runner("late", { leaseMs: 60_000 }));
  expect([await store.retire("late", "crashed", true), await store.retire("gone", "crashed", true)]).toEqual([
    false,
    true,
  ]);
  expect(await store.runners()).toMatchObject([{ id: "late" }]);
});
