import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { readReply } from "../../src/workers/gateway/reply.ts";
import { createGatewayWorker } from "../../src/workers/gateway/worker.ts";
import { createWorld } from "../support/world.ts";

async function against(answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.headers);
    request.resume().on("end", () => answer(response, requests.length));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const world = await createWorld({ config: { workers: { box: { type: "gateway", url } } } });
  return { requests, server, url, world, run: (options) => world.run("Work", { worker: "box", ...options }) };
}

const completion = (content, finish_reason = "stop", more = {}) =>
  JSON.stringify({ choices: [{ message: { content }, finish_reason }], ...more });

test("a refused connection gets the checklist", async () => {
  const { server, run } = await against(() => {});
  await once(server.close(), "close");
  expect((await run()).error).toMatch(/Nothing was sent.*API_SERVER_KEY/s);
});

test("a request whose fate is unknown is not sent again", async () => {
  const { requests, run } = await against((response) => response.destroy());
  expect([(await run()).error, requests.length]).toEqual([expect.stringContaining("may or may not"), 1]);
});

test("a depute host's run is rejoined under the same key", async () => {
  const { requests, run } = await against((response, count) => {
    if (count > 1) return response.end(completion("whole"));
    response.writeHead(200, { "content-type": "text/event-stream", "x-depute-task-id": "run-1" }).end(": working\n\n");
  });
  expect((await run()).result).toBe("whole");
  expect(requests[1]["idempotency-key"]).toBe(requests[0]["idempotency-key"]);
});

test("a failure inside an HTTP 200 is a failure", async () => {
  const { run } = await against((response) =>
    response.end(completion("", "error", { hermes: { failed: true, error: "no credit" } })),
  );
  expect(await run()).toMatchObject({ status: "failed", error: expect.stringContaining("no credit") });
});

test("work done elsewhere is not graded by the local folder", async () => {
  const { run } = await against((response) => response.end(completion("Done.")));
  const { report } = await run({ acceptance: ["`true` exits 0"] });
  expect([report.confidence, report.evidence_tier]).toEqual(["FAILED", "T0"]);
});

test("a proxy's 504 leaves the fate of the request unknown", async () => {
  const { requests, run } = await against((response) => response.writeHead(504).end("<h1>Gateway Timeout</h1>"));
  expect([(await run()).error, requests.length]).toEqual([expect.stringContaining("may or may not"), 1]);
});

test("a proxy's 502 does not end the rejoining of a run", async () => {
  const { run } = await against((response, count) => {
    if (count > 2) return response.end(completion("whole"));
    if (count > 1) return response.writeHead(502).end("Bad Gateway");
    response.writeHead(200, { "content-type": "text/event-stream", "x-depute-task-id": "run-1" }).end(": working\n\n");
  });
  expect((await run()).result).toBe("whole");
});

test("a host that never answers fails the task", async () => {
  const { url } = await against(() => {});
  const { signal } = new AbortController();
  const state = { spec: {}, notes: {}, round: { replies: [] }, conversation: { messages: [] } };
  const record = async ({ notes }) => Object.assign(state.notes, notes);
  const worker = createGatewayWorker({ name: "box", url, env: {}, mask: String, silenceMs: 50 });
  const { error } = await worker.run({ state, record, stopped: signal, released: signal, beforeEffect() {} });
  expect(error).toMatch(/may or may not.*sent nothing/);
});

test("nor is it graded by the local folder on request", async () => {
  const { world, run } = await against((response) => response.end(completion("Done.")));
  const { task_id } = await run({ acceptance: ["`true` exits 0"] });
  const { code, stderr } = await world.cli(["verify", task_id]);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining("its files are not here")]);
});

test("a change in the local folder does not overrule the host's own report", async () => {
  const claim = { id: "req-1", kind: "user_requirement", text: "`true` exits 0", basis: "check", evidence: "exit 1" };
  const report = {
    confidence: "FEEDBACK",
    status: "failed",
    evidence_tier: "T3",
    claims: [{ ...claim, verdict: "FAIL" }],
  };
  const { world, run } = await against((response) => {
    world.write("the-users-own-edit", "");
    response.end(completion("Done.", "stop", { depute: { report } }));
  });
  expect((await run({ acceptance: [claim.text] })).report.confidence).toBe("FEEDBACK");
});

test("a stream is read from a body that gives only bytes, as a proxied one does", async () => {
  const bytes = Buffer.from(`data: ${completion("é")}\n\n`);
  const body = Object.assign(Readable.from([...bytes].map((byte) => Buffer.of(byte))), { setEncoding: () => body });
  const reply = await readReply({ status: 200, headers: { "content-type": "text/event-stream" }, body }, () => {});
  expect(reply).toMatchObject({ text: "é", ended: true });
});

test("the files, corrections and requests of a depute host are the task's", async () => {
  const spend = { model: "m", provider: "p", requests: 3, promptTokens: 9, completionTokens: 1, estimatedUsd: 1 };
  const depute = { files_changed: ["far.txt"], loops: 2, cost: { perModelBreakdown: [spend] } };
  const { run } = await against((response) => response.end(completion("Done", "stop", { depute })));
  expect(await run()).toMatchObject(depute);
});
