import { expect, test } from "vitest";
import { metricsRoutes } from "../../src/doors/observe/metrics.ts";
import { Counters } from "../../src/library/observe/counters.ts";
import { Series } from "../../src/library/observe/series.ts";
import { createServedWorld } from "../support/server.ts";
import { call, createWorld, say } from "../support/world.ts";

const scrape = async (depute) => (await (await metricsRoutes({ depute }).request("/")).text()).split("\n");

test("each event counts once, though a parent is claimed again after its children", async () => {
  const agents = {
    PARENT: [call("delegate_task", { tasks: [{ goal: "CHILD" }, { goal: "CHILD too" }] }), say("done")],
    CHILD: [call("made_up", {}), say("done")],
  };
  const world = await createWorld({ git: false, agents, config: { terminal: { sandbox: false } } });
  const depute = await world.open();
  await (await depute.submit({ goal: "PARENT", toolsets: ["file", "delegation"], door: 'a"b\\c\nd' })).result();
  const lines = await scrape(depute);
  const expected = [
    String.raw`depute_tasks{status="completed",door="a\"b\\c\nd",verdict="none"} 1`,
    'depute_tasks_ended_total{status="completed",door="delegation",verdict="none"} 2',
    'depute_model_requests_total{model="scripted"} 6',
    'depute_model_unpriced_requests_total{model="scripted"} 6',
    `depute_model_tokens_total{model="scripted",type="input"} ${(await depute.cost()).promptTokens}`,
    'depute_tool_calls_total{tool="delegate_task",outcome="ok"} 1',
    'depute_tool_calls_total{tool="other",outcome="error"} 2',
    'depute_task_duration_seconds_bucket{le="+Inf"} 3',
    'depute_runners{state="live"} 1',
    "depute_queue_depth 0",
  ];
  expect(lines).toEqual(expect.arrayContaining(expected));
  expect(lines.filter((line) => line.startsWith("depute_model_cost_usd"))).toEqual([]);
  expect(lines.filter((line) => !/^(# (HELP|TYPE) )?depute_/.test(line))).toEqual([""]);

  // Another process sees the same journal, and has done nothing itself.
  const elsewhere = await scrape(await world.open());
  expect(expected.filter((line) => elsewhere.includes(line))).toEqual([expected[0], ...expected.slice(-2)]);
});

test("corrections, verdicts and known dollars are counted", async () => {
  const world = await createWorld({ config: { model: { price: { input: 1, output: 2 } } } });
  const depute = await world.open();
  const task = await (await depute.submit({ goal: "Work", acceptance: ["`a.txt` exists"], maxLoops: 1 })).result();
  expect(await scrape(depute)).toEqual(
    expect.arrayContaining([
      "depute_corrections_total 1",
      `depute_tasks{status="completed",door="library",verdict="${task.report.confidence}"} 1`,
      `depute_model_cost_usd_total{model="scripted"} ${task.cost.estimatedUsd}`,
      'depute_model_unpriced_requests_total{model="scripted"} 0',
    ]),
  );
});

test("an outside worker's requests count as it reports them", () => {
  const counters = new Counters();
  const charge = { model: "m", provider: "worker", usage: null, usd: null, requests: 7 };
  counters.see({ state: { spec: {} } }, [{ seq: 2, type: "cost.reported", charge }]);
  const requests = counters.metrics.filter(({ name }) => name.endsWith("requests_total"));
  expect(requests.map(({ samples }) => samples[0].value)).toEqual([7, 7, 7]);
});

test("a label has a bounded number of values, and loses no count", () => {
  const series = new Series();
  for (let n = 0; n < 1000; n++) series.add({ model: `m${n}` });
  expect(series.samples).toHaveLength(101);
  expect(series.samples.at(-1)).toEqual({ labels: { model: "other" }, value: 900 });
});

test("the server gives its metrics only to a caller with the key", async () => {
  const { server } = await createServedWorld({ git: false });
  expect((await fetch(`${server.url}/metrics`)).status).toBe(401);
  const response = await server.fetch("/metrics");
  expect(response.headers.get("content-type")).toContain("version=0.0.4");
  expect(await response.text()).toContain("\ndepute_queue_depth 0\n");
});
