import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { newId } from "../../src/core/ids.ts";
import { QUEUE } from "../../src/core/store.ts";
import { until } from "../support/scratch.ts";

export const runner = (id, more = {}) => ({ id, process: "elsewhere", offer: null, leaseMs: 60_000, ...more });
export const newTask = (more = {}) => ({
  id: newId(),
  sessionId: newId(),
  spec: {
    brief: { title: "A task", text: "A task", requirements: [], fields: {} },
    door: "test",
    grants: { cwd: "/project" },
  },
  ...more,
});
export const note = (text) => ({ type: "message.sent", cause: "steer", text });

const done = { exit_reason: "completed", result: "done" };
const lost = { code: "lease_lost" };
const typesOf = (events) => events.map(({ type }) => type);

/** What every store must do. `open()` gives an empty store, and `again()`, which connects to it a second time. */
export function storeSuite(open) {
  async function leased() {
    const { store, again } = await open();
    const id = await store.submit(newTask(), runner("a"));
    const [{ lease }] = await store.claim("a", 1);
    return { store, again, id, lease };
  }
  async function family() {
    const parent = await leased();
    await parent.store.spawn(parent.lease, "call", [newTask(), newTask()]);
    const children = (await parent.store.claim("a", 9)).map(({ lease }) => lease);
    return { ...parent, children };
  }

  describe("overviews", () => {
    test("a tree comes with its marks, and a journal in pages", async () => {
      const { store, id, lease, children } = await family();
      await store.append(children[0], [note('"cause":"correction"'), { ...note("Fix it"), cause: "correction" }]);
      await store.steer(lease.taskId, "Hurry");
      expect(await store.load()).toEqual([{ runnerId: "a", running: 3 }]);
      expect((await store.tree(id)).map(({ parentId }) => parentId)).toEqual([null, id, id]);
      expect((await store.marks(id)).map(({ kind }) => kind)).toEqual(["steer", "correction"]);
      await store.retire("a", "crashed");
      expect((await store.marks(children[1].taskId)).map(({ kind }) => kind)).toEqual(["crash"]);
      expect((await store.events(id, 1, 1)).map(({ seq }) => seq)).toEqual([2]);
    });

    test("spend is unknown as soon as one price is", async () => {
      const { store, children } = await family();
      const cost = (model, estimatedUsd) => ({
        model,
        requests: 1,
        promptTokens: 3,
        completionTokens: 2,
        estimatedUsd,
      });
      await store.append(children[0], [note("a")], { loops: 0, costs: [cost("big", 0.5), cost("small", 1)] });
      await store.append(children[1], [note("b")], { loops: 0, costs: [cost("big", 0.25), cost("small", null)] });
      expect(await store.spend(0, Date.now() + 60_000)).toEqual([
        { model: "big", requests: 2, tokens: 10, usd: 0.75 },
        { model: "small", requests: 2, tokens: 10, usd: null },
      ]);
      expect(await store.spend(0, 1)).toEqual([]);
    });

    test("a follow-up takes a task off the unverified list", async () => {
      const { store, id, lease } = await leased();
      await store.settle(lease, 1, { ...done, report: { confidence: "FEEDBACK" } });
      const [row] = await store.unverified(9);
      expect(row.id).toBe(id);
      await store.submit(newTask({ sessionId: row.sessionId }), runner("a"));
      expect(await store.unverified(9)).toEqual([]);
    });
  });

  describe("records", () => {
    const record = (key, version, dueAt = null) => ({ kind: "job", key, value: { key }, dueAt, version });

    test("of two writers at one version, one wins, and a refused group writes nothing", async () => {
      const { store, again } = await open();
      const other = await again();
      const won = await Promise.all([store, other].map(({ records }) => records.put(record("a", 0))));
      expect(won.sort()).toEqual([false, true]);
      expect(await store.records.put(record("b", 0), record("a", 0))).toBe(false);
      expect(await store.records.list("job")).toEqual([record("a", 1)]);
    });

    test("are listed by prefix, or by when they are due", async () => {
      const { records } = (await open()).store;
      await records.put(record("a/1", 0, 30), record("a/2", 0, 10), record("b/1", 0, 99), record("c", 0));
      const keys = async (query) => (await records.list("job", query)).map(({ key }) => key);
      expect(await keys({ prefix: "a/", descending: true, limit: 1 })).toEqual(["a/2"]);
      expect(await keys({ dueBy: 30 })).toEqual(["a/2", "a/1"]);
      await records.remove("job", "c");
      expect(await records.get("job", "c")).toBeUndefined();
    });

    test("an outbox entry is written only with the ending that it announces", async () => {
      const { store, lease } = await leased();
      expect(await store.settle(lease, 0, done, record("early", 0))).toBe(false);
      expect(await store.settle(lease, 1, done, record("sent", 0))).toBe(true);
      expect(await store.records.list("job")).toMatchObject([{ key: "sent" }]);
    });
  });

  test("lists filter by status, verdict, door, text and age", async () => {
    const { store, id, lease } = await leased();
    const later = await store.submit(newTask(), runner("a"));
    await store.settle(lease, 1, { ...done, report: { confidence: "PERFECT" } });
    const ids = async (filter) => (await store.list({ children: false, limit: 9, ...filter })).map((task) => task.id);
    for (const filter of [{ status: "completed" }, { confidence: "PERFECT" }, { before: later }, { text: id }]) {
      expect(await ids(filter)).toEqual([id]);
    }
    expect(await ids({ status: "pending", door: "test", text: "a TASK" })).toEqual([later]);
    expect([await ids({ text: "%" }), await store.backlog()]).toEqual([[], 1]);
  });

  test("tasks are found by caller and by plain text in any case, and are counted by kind", async () => {
    const { store } = await leased();
    const task = newTask();
    const spec = { ...task.spec, caller: "ci", brief: { ...task.spec.brief, title: "Été [a]* ß?" } };
    await store.submit({ ...task, spec }, runner("a"));
    const ids = async (filter) => (await store.list({ children: false, limit: 9, ...filter })).map(({ id }) => id);
    const texts = store.shared ? [] : [{ text: "éTÉ" }];
    for (const filter of [{ caller: "ci" }, { text: "[A]* ß?" }, { text: "*" }, ...texts]) {
      expect(await ids(filter)).toEqual([task.id]);
    }
    expect((await store.counts()).sort((a, b) => a.status.localeCompare(b.status))).toEqual(
      ["pending", "running"].map((status) => ({ status, door: "test", confidence: null, count: 1 })),
    );
  });

  test("a task is found by its worktree, and costs are summed by model", async () => {
    const { store, id, lease } = await leased();
    const task = newTask();
    await store.submit({ ...task, spec: { ...task.spec, worktree: { path: "/t/é", branch: "b" } } }, runner("a"));
    const ids = async (filter) => (await store.list({ children: true, limit: 9, ...filter })).map((task) => task.id);
    expect([await ids({ worktree: "/t/é" }), await ids({ worktree: "/t" })]).toEqual([[task.id], []]);
    expect(await ids({ status: "running" })).toEqual([id]);

    const cost = (model, n, estimatedUsd) => {
      const counts = { requests: n, promptTokens: 3e9 * n, completionTokens: 2 * n, unmeteredRequests: n };
      return { model, provider: "p", ...counts, estimatedUsd };
    };
    const [other] = await store.claim("a", 1);
    await store.append(lease, [note("a")], { costs: [cost("m", 1, 0.5), cost("n", 1, 1)], loops: 0 });
    await store.append(other.lease, [note("b")], { costs: [cost("m", 2, 0.25), cost("n", 1, null)], loops: 0 });
    expect(await store.costs()).toEqual([cost("m", 3, 0.75), cost("n", 2, null)]);
  });

  describe("leases", () => {
    test("a replaced runner can make no transition", async () => {
      const { store, id, lease } = await leased();
      await store.retire("a", "crashed");
      await expect(store.append(lease, [note("orphaned")])).rejects.toMatchObject(lost);
      await store.adopt([id], runner("b"));
      const [claim] = await store.claim("b", 1);

      await expect(store.append(lease, [note("late")])).rejects.toMatchObject(lost);
      await expect(store.spawn(lease, "call", [newTask()])).rejects.toMatchObject(lost);
      await expect(store.park(lease, 2, 1)).rejects.toMatchObject(lost);
      await expect(store.settle(lease, 2, done)).rejects.toMatchObject(lost);
      await expect(store.release(lease)).rejects.toMatchObject(lost);
      expect(typesOf(await store.events(id, 0))).toEqual(["task.submitted", "task.recovered"]);
      expect(await store.settle(claim.lease, 2, done)).toBe(true);
    });

    test("park and settle are refused until the holder has seen what others wrote", async () => {
      const { store, id, lease } = await leased();
      await store.stop([id], "interrupted", "Enough.");
      expect([await store.park(lease, 1, 1), await store.settle(lease, 1, done)]).toEqual([false, false]);
      expect(typesOf(await store.append(lease, [note("mine")]))).toEqual(["stop.requested", "message.sent"]);
      expect(await store.append(lease, [])).toEqual([]);
      expect(await store.settle(lease, 3, done)).toBe(true);
      await store.stop([id], "interrupted", "Too late.");
      expect(await store.outcome(id)).toEqual(done);
    });

    test("one refused write spares the others of its commit", async () => {
      const { store, id, lease } = await leased();
      const writes = [lease, { ...lease, epoch: 0 }, lease].map((held, n) => store.append(held, [note(`${n}`)]));
      const results = await Promise.allSettled(writes);
      expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
      expect((await store.events(id, 1)).map(({ text }) => text)).toEqual(["0", "2"]);
    });

    test("the appends of several tasks at once each land in their own journal, or are refused alone", async () => {
      const { store, lease, children } = await family();
      const [first, second] = children;
      const results = await Promise.allSettled([
        store.append(first, [note("a"), note("b")]),
        store.append({ ...second, epoch: 0 }, [note("stale")]),
        store.append(lease, [note("c")]),
      ]);
      const written = [
        { seq: 2, text: "a" },
        { seq: 3, text: "b" },
      ];
      expect(results).toMatchObject([{ value: written }, { reason: lost }, { value: [{ seq: 3, text: "c" }] }]);
      expect(await store.events(first.taskId, 1)).toMatchObject(written);
      expect(await store.events(second.taskId, 1)).toEqual([]);
    });

    test("a runner with tasks is not idle, and one that closes has not crashed", async () => {
      const { store, id } = await leased();
      expect(await store.retire("a", "idle")).toBe(false);
      await store.retire("a", "closed");
      expect(await store.runners()).toEqual([]);
      expect(await store.orphans()).toMatchObject([{ id, phase: "queued", runnerId: store.shared ? QUEUE : null }]);
      expect(await store.events(id, 1)).toEqual([]);
    });

    test("of two runners that adopt an orphan, one gets it", async () => {
      const { store, again, id } = await leased();
      const other = await again();
      await store.retire("a", "crashed");
      await Promise.all([store.adopt([id], runner("b")), other.adopt([id], runner("c"))]);
      expect((await Promise.all([store.claim("b", 9), other.claim("c", 9)])).flat()).toHaveLength(1);
    });

    test("the clock of a replaced runner cannot time out its successor, even if the task was parked", async () => {
      const { store, id, lease } = await leased();
      await store.park(lease, 1, 1);
      await store.retire("a", "crashed");
      await store.adopt([id], runner("b"));
      const [{ journal }] = await store.claim("b", 1);
      expect(journal.at(-1)).toMatchObject({ type: "task.recovered", waiting: true });
      await store.stop([id], "timeout", "Stale.", 1);
      expect(await store.task(id)).toMatchObject({ stopping: null });
      await store.stop([id], "timeout", "Slow.", journal.length);
      expect(await store.task(id)).toMatchObject({ stopping: "timeout" });
    });

    test("a silent runner expires, until it renews", async () => {
      const { store } = await open();
      await store.renew(runner("a", { leaseMs: 1 }));
      await until("the lease to run out", async () => (await store.runners())[0].expired);
      await store.renew(runner("a"));
      expect(await store.runners()).toMatchObject([{ id: "a", expired: false }]);
    });
  });

  describe("steers, budgets and sessions", () => {
    const amount = (tokens) => ({ tokens, usd: 0 });
    const bid = { budget: { tokens: 100 }, least: amount(20), most: amount(60) };

    test("a steer wakes a parked task, lands once for its key, and is refused after the end", async () => {
      const { store, id, lease } = await leased();
      await store.park(lease, 1, 1);
      expect([await store.steer(id, "left", "key"), await store.steer(id, "left", "key")]).toEqual([true, true]);
      const [claim] = await store.claim("a", 1);
      expect(typesOf(claim.journal)).toEqual(["task.submitted", "steer.received"]);
      await store.settle(claim.lease, 2, done);
      expect([await store.steer(id, "left", "key"), await store.steer(id, "late")]).toEqual([true, false]);
    });

    test("siblings wait for a hold, share what is left, and then are refused", async () => {
      const { store, children } = await family();
      const [one, two] = children;
      const spend = (lease, tokens) => store.append(lease, [note("")], { costs: [], loops: 0, spent: amount(tokens) });
      expect([await store.reserve(one, bid), await store.reserve(two, bid)]).toEqual([1, "wait"]);
      await spend(one, 60);
      expect(await store.reserve(two, bid)).toBe(0.5);
      await spend(two, 30);
      expect(await store.reserve(one, bid)).toBe("spent");
    });

    test("a hold ends with its lease", async () => {
      const { store, children } = await family();
      const [one, two] = children;
      await store.reserve(one, bid);
      await store.release(one);
      await store.claim("a", 1);
      await expect(store.reserve(one, bid)).rejects.toMatchObject(lost);
      expect(await store.reserve(two, bid)).toBe(1);
    });

    test("a session takes one follow-up, once its last task has ended, and hands over its whole journal", async () => {
      const { store, id, lease } = await leased();
      const { sessionId } = await store.task(id);
      const follow = () => store.submit(newTask({ sessionId, spec: { ...newTask().spec, follows: id } }), runner("a"));
      await expect(follow()).rejects.toMatchObject({ code: "conflict" });
      await store.settle(lease, 1, done);
      const next = await follow();
      await expect(follow()).rejects.toMatchObject({ code: "conflict" });
      expect((await store.session(sessionId)).map((row) => row.id)).toEqual([id, next]);
      const [{ journal }] = await store.claim("a", 1);
      expect(typesOf(journal)).toEqual(["task.submitted", "task.settled", "task.submitted"]);
    });
  });

  describe("trees", () => {
    test("a parent wakes with its last child, and hears of each once", async () => {
      const { store, id, lease, children } = await family();
      await store.park(lease, 2, 2);
      await store.settle(children[0], 1, done);
      await expect(store.settle(children[0], 2, done)).rejects.toMatchObject(lost);
      expect(await store.claim("a", 9)).toEqual([]);
      await store.settle(children[1], 1, done);
      const [{ task, journal }] = await store.claim("a", 9);
      expect(task.id).toBe(id);
      expect(journal.slice(2).map(({ child }) => child)).toEqual(children.map(({ taskId }) => taskId));
    });

    test("a stop reaches every descendant once, and needs no slot", async () => {
      const { store, id, lease } = await family();
      await store.park(lease, 2, 2);
      await store.stop([id], "timeout", "Slow.");
      await store.stop([id], "timeout", "Slow.");
      expect(await store.claim("a", 0)).toMatchObject([{ task: { id, stopping: "timeout" } }]);
      for (const child of await store.descendants(id)) {
        expect(await store.events(child.id, 1)).toMatchObject([{ type: "stop.requested", reason: "interrupted" }]);
      }
    });

    test("a reopened child is owed to its parent again", async () => {
      const { store, id, children } = await family();
      await store.settle(children[0], 1, { exit_reason: "interrupted" });
      await store.reopen([children[0].taskId, children[0].taskId], runner("a"));
      expect(await store.outcome(children[0].taskId)).toBeUndefined();
      expect(typesOf(await store.events(id, 2))).toEqual(["child.settled", "child.resumed"]);
    });
  });

  test("one key gives one task, across connections", async () => {
    const { store, again } = await open();
    const stores = [store, store, await again()];
    const ids = await Promise.all(stores.map((each) => each.submit(newTask({ key: "k" }), runner("a"))));
    expect(new Set(ids).size).toBe(1);
    expect(await store.list({ children: true, limit: 9 })).toHaveLength(1);
  });

  test("a detached task goes only to a runner with the same offer, or in a cluster to any", async () => {
    const { store } = await open();
    await store.renew(runner("a", { offer: "x" }));
    const matched = await store.submit(newTask(), { offer: "x" });
    const unmatched = await store.submit(newTask(), { offer: "y" });
    const claimed = (await store.claim("a", 9)).map(({ task }) => task.id);
    expect(claimed).toEqual(store.shared ? [matched, unmatched] : [matched]);
    expect(await store.orphans()).toMatchObject(store.shared ? [] : [{ id: unmatched }]);
  });

  test("a watcher hears of another connection's write", async () => {
    const { store, again, id } = await leased();
    const changes = [];
    store.watch((change) => changes.push(change));
    await (await again()).stop([id], "interrupted", "Enough.");
    expect(await until("the change", () => changes[0])).toEqual({
      taskId: id,
      rootId: id,
      phase: "leased",
      unseen: true,
    });
  });

  test("after any transitions, every task can end and every result arrives once", async () => {
    const { store } = await open();
    const moves = fc.constantFrom("claim", "claim", "append", "spawn", "park", "settle", "release", "stop", "crash");
    const scripts = fc.array(fc.tuple(moves, fc.nat(9)), { minLength: 10, maxLength: 30 });
    const property = fc.asyncProperty(scripts, async (script) => {
      const root = await store.submit(newTask(), runner("a"));
      const held = [];
      const leases = new Map();
      const claim = async () => {
        for (const { lease } of await store.claim("a", 2)) held.push(leases.set(lease.taskId, lease) && lease);
      };
      const letGo = async (lease, how) => {
        const journal = await store.events(lease.taskId, 0);
        const open = (await store.descendants(lease.taskId)).filter((t) => t.parentId === lease.taskId && !t.endedAt);
        if (how === "release" || (how === "park" && open.length === 0)) await store.release(lease);
        else if (open.length > 0) await store.park(lease, journal.length, open.length);
        else await store.settle(lease, journal.length, done);
        leases.delete(lease.taskId);
      };

      await claim();
      for (const [move, pick] of script) {
        const lease = held.at(-1 - (pick % Math.min(3, held.length)));
        if (move === "claim") await claim();
        else if (move === "stop") await store.stop([lease.taskId], "interrupted", "Enough.");
        else if (move === "crash") {
          await store.retire("a", "crashed");
          await store.adopt([root], runner("a"));
          leases.clear();
        } else if (leases.get(lease.taskId) !== lease)
          await expect(store.append(lease, [])).rejects.toMatchObject(lost);
        else if (move === "append") await store.append(lease, [note("step")]);
        else if (move === "spawn") await store.spawn(lease, newId(), [newTask(), newTask()]);
        else await letGo(lease, move);
      }
      for (await claim(); leases.size > 0; await claim()) {
        for (const lease of [...leases.values()]) await letGo(lease, "settle");
      }

      const tree = [await store.task(root), ...(await store.descendants(root))];
      for (const { id, phase } of tree) {
        const journal = await store.events(id, 0);
        expect([phase, journal.at(-1).type]).toEqual(["settled", "task.settled"]);
        expect(journal.map(({ seq }) => seq)).toEqual(journal.map((_, index) => index + 1));
        const children = tree.filter(({ parentId }) => parentId === id).map((child) => child.id);
        expect(journal.flatMap(({ child }) => child ?? []).sort()).toEqual(children.sort());
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
  });
}
