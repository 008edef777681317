import { expect, test } from "vitest";
import { askerOf, call, createCluster, hang, say, until } from "./support.ts";

const children = (count) => call("delegate_task", { tasks: Array(count).fill({ goal: "CHILD", toolsets: ["file"] }) });

test("a task goes only to a worker that has all of its labels", async () => {
  const cluster = await createCluster();
  await cluster.worker("partial", { args: ["--labels", "gpu"] });
  const picky = await cluster.submit("PICKY", { labels: ["gpu", "eu"] });
  for (const labels of [["gpu"], undefined]) await cluster.ended(await cluster.submit("Any", { labels }));
  expect((await picky.status()).status).toBe("pending");

  await cluster.worker("full", { args: ["--labels", "eu,big,gpu"] });
  expect((await cluster.ended(picky)).status).toBe("completed");
  expect(cluster.turns.map(askerOf)).toEqual(["partial", "partial", "full"]);
});

test("a task in a local folder waits for a worker on its host", async () => {
  const cluster = await createCluster();
  await cluster.worker("near");
  const far = await cluster.worker("far", { host: "far" });
  const tasks = await Promise.all(Array.from({ length: 10 }, () => cluster.submit("Here")));
  for (const task of tasks) await cluster.ended(task);
  const { json } = await cluster.cli(["run", "There", "--detach", "--json"], { env: { DEPUTE_HOST: "far" } });
  await cluster.ended(await (await cluster.observer()).task(json.task_id));
  expect(cluster.turns.map(askerOf)).toEqual([...Array(10).fill("near"), far.name]);
});

test("children spread over the workers, each up to its --max-running", async () => {
  const cluster = await createCluster({ agents: { PARENT: [children(8)], CHILD: [hang] } });
  await Promise.all([2, 3].map((slots) => cluster.worker(`of-${slots}`, { args: ["--max-running", `${slots}`] })));
  const task = await cluster.submit("PARENT");
  await until("every slot to fill", () => cluster.turnsOf("CHILD").length >= 5);
  expect(await (await cluster.observer()).backlog()).toBe(3);
  expect(cluster.turnsOf("CHILD").map(askerOf).sort()).toEqual(["of-2", "of-2", "of-3", "of-3", "of-3"]);

  await task.stop();
  const tree = await (await cluster.observer()).list({ all: true });
  expect(tree.map(({ status }) => status)).toEqual(Array(9).fill("interrupted"));
});

test("children on several workers share one budget", async () => {
  const billed = (reply) => (turn) => ({
    ...reply(turn),
    delayMs: 50,
    usage: {
      prompt_tokens: Math.ceil(JSON.stringify(turn.body).length / 5),
      completion_tokens: Math.min(turn.body.max_tokens, 900),
    },
  });
  const readOn = ({ step }) => call("read_file", { path: `missing-${step}` });
  const cluster = await createCluster({ agents: { PARENT: [billed(() => children(9))], CHILD: [billed(readOn)] } });
  await Promise.all(["a", "b", "c"].map((name) => cluster.worker(name, { args: ["--max-running", "3"] })));
  const { exit_reason, cost } = await cluster.ended(await cluster.submit("PARENT", { budget: { tokens: 90_000 } }));
  expect(exit_reason).toBe("budget");
  expect(cost.totalTokens).toBeLessThanOrEqual(90_000);
  expect(cost.totalTokens).toBeGreaterThan(70_000);
  expect(new Set(cluster.turnsOf("CHILD").map(askerOf)).size).toBeGreaterThan(1);
});

test("a task starts on one worker after another's has passed", async () => {
  const cluster = await createCluster({ agents: { "": [{ ...say("done"), delayMs: 200 }] } });
  await Promise.all(["build", "ship"].map((name) => cluster.worker(name, { args: ["--labels", name] })));
  const build = await cluster.submit("Build", { labels: ["build"] });
  const ship = await cluster.submit("Ship", { labels: ["ship"], after: [build.id] });
  expect((await cluster.ended(ship)).status).toBe("completed");
  expect(cluster.turns.map(askerOf)).toEqual(["build", "ship"]);
});

test("a wait for a task that suits no worker says which one to start", async () => {
  const cluster = await createCluster();
  const task = await cluster.submit("PICKY", { labels: ["gpu", "eu"] });
  const { output } = cluster.start(["wait", task.id]);
  await until("the notice", () => output.stderr.includes("still queued"));
  expect(output.stderr).toContain("worker --labels eu,gpu");
});
