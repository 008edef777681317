import { expect, onTestFinished, test } from "vitest";
import { createDatabase } from "../../scripts/postgres.mjs";
import { askerOf, call, createCluster, say, startPostgres, typesOf, until } from "./support.ts";

const TASKS = 2100;
const LIMIT_MS = 150_000;

async function inBatches(items, each) {
  const results = [];
  for (let at = 0; at < items.length; at += 50)
    results.push(...(await Promise.all(items.slice(at, at + 50).map(each))));
  return results;
}

test("2,100 tasks on three workers survive a kill, a freeze and a crash of PostgreSQL", {
  timeout: 2 * LIMIT_MS,
}, async () => {
  const server = await startPostgres();
  onTestFinished(server.close);
  let begin = () => {};
  const begun = new Promise((resolve) => (begin = resolve));
  /** Every reply is unique, so a journal shows which request it recorded. */
  const replies = Array.from({ length: TASKS }, () => [[], []]);
  let count = 0;
  const reply = (shape) => async (turn) => {
    const text = `reply ${++count}.`;
    replies[/Job (\d+)/.exec(turn.told)[1]][turn.step].push({ text, asker: askerOf(turn) });
    await begun;
    return { ...shape, text };
  };
  const cluster = await createCluster({
    url: await createDatabase(server.url),
    git: false,
    files: { note: "hello\n" },
    config: { engine: { max_running: 16 } },
    agents: { "": [reply(call("read_file", { path: "note" })), reply(say(""))] },
  });
  const [killed, frozen, steady] = await Promise.all(
    ["killed", "frozen", "steady"].map((name) => cluster.worker(name)),
  );
  const tasks = await inBatches([...replies.keys()], (n) => cluster.submit(`Job ${n}`, { toolsets: ["file"] }));
  const reach = (share) => until(`${share} of the steps`, () => count >= 2 * TASKS * share, LIMIT_MS);

  begin();
  await reach(0.15);
  await killed.crash();
  const replacement = await cluster.worker("replacement");
  await reach(0.3);
  await server.stop("immediate");
  await server.start();
  await reach(0.6);
  frozen.child.kill("SIGSTOP");
  const outcomes = await inBatches(tasks, (task) => cluster.ended(task, LIMIT_MS));
  const asked = structuredClone(replies);
  frozen.child.kill("SIGCONT");
  for (const { child } of [frozen, steady, replacement]) expect(child.exitCode).toBe(null);
  frozen.child.kill("SIGTERM");
  await frozen.done;

  expect(outcomes.filter(({ status }) => status !== "completed")).toEqual([]);
  const journals = await inBatches(tasks, cluster.journalOf);
  for (const [n, events] of journals.entries()) {
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(typesOf(events).filter((type) => /^(tool.finished|task.settled)$/.test(type))).toEqual([
      "tool.finished",
      "task.settled",
    ]);
    // A step's recorded reply is the last one asked for: none was asked for once it was on record.
    const recorded = events.filter(({ type }) => type === "model.replied").map(({ message }) => message.text);
    expect(recorded).toEqual(asked[n].map((step) => step.at(-1).text));
  }
  expect(new Set(asked.flat(2).map(({ asker }) => asker))).toEqual(
    new Set(["killed", "frozen", "steady", "replacement"]),
  );
  expect(journals.some((events) => typesOf(events).includes("task.recovered"))).toBe(true);
});
