import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DeputeError } from "../../src/core/errors.ts";
import { Client } from "../../src/library/client.ts";
import { prepare } from "../../src/library/open.ts";
import { openSqliteStore } from "../../src/store/sqlite/store.ts";
import { call, createWorld, say, shell } from "../support/world.ts";

const WRITES = ["append", "spawn", "park", "settle"];
const LANES = 4;

/** After any other write, a crash leaves just what a crash before the next one leaves. */
const isActedOn = (name, [, events]) =>
  name === "settle" || (name === "append" && events.some(({ type }) => type === "tool.started"));

/** A store whose runner dies just before its nth write or, if `committed`, just after the nth that is acted on. */
function mortal(store, { at, committed }) {
  const life = { writes: 0, actedOn: 0, dead: false };
  const death = deferred();
  const survivors = {
    records: store.records,
    claim: (...args) => (life.dead ? Promise.resolve([]) : store.claim(...args)),
    retire: (id) => store.retire(id, "crashed"),
  };
  const write = async (name, args) => {
    life.writes++;
    if (isActedOn(name, args)) life.actedOn++;
    if (!life.dead && (committed ? life.actedOn : life.writes) !== at) return store[name](...args);
    const last = !life.dead;
    life.dead = true;
    if (last && committed) await store[name](...args);
    death.resolve();
    throw new DeputeError("closed", "The runner is dead.");
  };
  const get = (_, name) =>
    WRITES.includes(name) ? (...args) => write(name, args) : (survivors[name] ?? store[name]?.bind(store));
  return { store: new Proxy({}, { get }), life, died: death.promise };
}

function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => (parts.resolve = resolve));
  return parts;
}

async function eventsOf(task) {
  const events = [];
  for await (const event of task.events({ children: true, follow: false })) events.push(event);
  return events;
}

const delegate = (goal, background) => call("delegate_task", { goal, background }).calls[0];

/** The background child may end before or after the parent's first answer, so the number of its replies varies. */
function parentsNextMove({ body, results }) {
  const told = body.messages.filter(({ role }) => role === "user").map(({ content }) => content);
  const heard = told.flatMap((text) => /"summary":"(\w+)"/.exec(text)?.[1] ?? []);
  if (heard.length === 0) return say("waiting");
  if (told.length === 2) return say([results[1].results[0].summary, ...heard].join(" and "));
  return results.length === 2 ? call("write_file", { path: "fixed.txt", content: "fixed\n" }) : say("corrected");
}

async function runTree(crash) {
  const [first, second] = fc.sample(fc.nat(8), { seed: crash.at, numRuns: 2 });
  const world = await createWorld({
    git: false,
    files: { "count.txt": "x\n" },
    agents: {
      PARENT: [{ calls: [delegate("EDIT", true), delegate("SHELL", false)] }, parentsNextMove],
      SHELL: [{ ...shell("echo ran >> log.txt; echo out"), delayMs: first }, say("ran")],
      EDIT: [
        { ...call("patch", { path: "count.txt", old_string: "x", new_string: "x+" }), delayMs: second },
        say("edited"),
      ],
    },
  });
  const open = () => openSqliteStore(join(world.home, "journal.db"));
  const setup = (model) => prepare({ env: world.env, cwd: world.dir, config: { model: { default: model } } });

  const { store, life, died } = mortal(await open(), crash);
  const doomed = new Client(await setup("first"), store);
  const submitted = await doomed.submit({ goal: "PARENT", acceptance: ["`fixed.txt` exists"], sandbox: false });
  await Promise.race([died, submitted.result()]);
  await doomed.close();

  const heir = new Client(await setup("second"), await open());
  const task = await heir.task(submitted.id);
  const recorded = (await eventsOf(task)).filter(({ type }) => type === "model.replied").length;
  const { status, result, loops, files_changed, report, children, cost } = await task.result();
  const events = await eventsOf(task);
  await heir.close();

  const outputs = events.filter(({ type }) => type === "tool.finished").map(({ output }) => JSON.parse(output));
  const replies = events.filter(({ type }) => type === "model.replied").length;
  const outcome = {
    status,
    result,
    loops,
    files_changed,
    confidence: report.confidence,
    children: children.length,
    tokensPerReply: cost.totalTokens / replies,
    repeats: recorded + world.turns.filter(({ body }) => body.model === "second").length - replies,
    deliveries: events.filter(({ cause }) => cause === "children").length,
    errors: outputs.flatMap(({ error }) => error ?? []),
    printed: outputs.flatMap(({ output }) => output?.trim() ?? []),
    heard: events.some(({ message }) => message?.text === "ran and edited"),
    files: ["log.txt", "count.txt", "fixed.txt"].map(world.read),
  };
  return { outcome, life };
}

test("a tree that crashes at any write has the same outcome, and repeats nothing", { timeout: 240_000 }, async () => {
  const { outcome, life } = await runTree({ at: 0 });
  expect(outcome).toMatchObject({
    status: "completed",
    loops: 1,
    repeats: 0,
    deliveries: 1,
    errors: [],
    heard: true,
    files: ["ran\n", "x+\n", "fixed\n"],
  });

  const atEach = (length, committed) => Array.from({ length }, (_, n) => ({ at: n + 1, committed }));
  const crashes = [...atEach(life.writes, false), ...atEach(life.actedOn, true)];
  const lane = async () => {
    for (let crash = crashes.pop(); crash; crash = crashes.pop()) {
      expect.soft((await runTree(crash)).outcome, JSON.stringify(crash)).toEqual(outcome);
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
});
