import { Hono } from "hono";
import type { Authenticated, Door } from "../server/door.ts";
import { taskInReach } from "../server/reach.ts";
import { chatCompletion } from "./chat.ts";
import { asGatewayError } from "./errors.ts";
import { admit, type Call, type Gateway, submissionOf } from "./gateway.ts";
import { Intake } from "./intake.ts";
import { parseRequest, runRequest, steerRequest, turnOf } from "./requests.ts";
import { runEvents } from "./run-events.ts";
import { hasEnded, runOf } from "./views.ts";
import { Waits } from "./waits.ts";

/** The OpenAI-compatible API and the runs API, to be mounted at /v1 behind authentication. */
export function gatewayRoutes(door: Door): Hono<Authenticated> {
  const { env, profile } = door.depute.settings;
  const model = env.API_SERVER_MODEL_NAME || (profile === "default" ? "depute" : profile);
  const gateway: Gateway = { door, model, intake: new Intake(door), waits: new Waits(door.closing) };
  const listed = { object: "model", created: Math.floor(Date.now() / 1000), owned_by: "depute" };
  const named = (c: Call) => gateway.intake.run(c.get("caller"), c.req.param("id") ?? "");

  return new Hono<Authenticated>()
    .get("/models", (c) => c.json({ object: "list", data: [{ id: model, ...listed }] }))
    .get("/models/:id{.+}", (c) => c.json({ id: c.req.param("id"), ...listed }))
    .post("/chat/completions", (c) => chatCompletion(gateway, c))
    .post("/runs", (c) => startRun(gateway, c))
    .get("/runs/:id", async (c) => c.json(runOf((await named(c)).task)))
    .get("/runs/:id/events", async (c) => runEvents(gateway, c, await named(c)))
    .post("/runs/:id/steer", async (c) => {
      const handle = await taskInReach(door, (await named(c)).handle.id, c.get("caller"));
      await handle.steer(parseRequest(steerRequest, await c.req.text()).input);
      return c.json({ object: "hermes.run.steer", run_id: handle.id, accepted: true });
    })
    .post("/runs/:id/stop", async (c) => {
      const { handle, task } = await named(c);
      return c.json(runOf(hasEnded(task) ? task : await handle.stop()));
    })
    .onError((error, c) => {
      const { body, status, details } = asGatewayError(door, error);
      c.header("x-should-retry", String(details.retry === true));
      if (details.retry) c.header("retry-after", "1");
      return c.json(body, status);
    });
}

async function startRun(gateway: Gateway, c: Call): Promise<Response> {
  const body = await c.req.text();
  const request = parseRequest(runRequest, body);
  const turn = turnOf([...(request.conversation_history ?? []), ...request.input], request);
  const { task } = await admit(gateway, c, submissionOf(c, body, turn, request.session_id));
  return c.json({ run_id: task.task_id, status: "started", session_id: task.session_id }, 202);
}
