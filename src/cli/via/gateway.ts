import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Settings } from "../../config/index.ts";
import { DeputeError, messageOf } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import { keysOf } from "../../doors/server/keys.ts";
import { OWNER } from "../../doors/server/owner.ts";
import { planServer } from "../../doors/server/plan.ts";
import { portHolder } from "../../doors/server/ports.ts";
import { findServer, logPathOf, type ServerRecord } from "../../doors/server/record.ts";
import { type Context, usageError } from "../command.ts";
import { launch } from "../launch.ts";
import { briefTextOf, refuseHiddenChecks } from "./brief-text.ts";
import type { Send } from "./options.ts";

const ANSWER_MS = 30_000;

export const send: Send = async (request, options, context) => {
  const depute = await context.open();
  const { settings } = depute;
  const { text, brief } = await briefTextOf(request);
  refuseHiddenChecks(request, brief, "gateway");
  const server = findServer(settings.home);
  if (!server) throw new DeputeError("host_failed", await whyNoGateway(settings, context));
  const cwd = request.cwd ?? ".";
  if (!existsSync(cwd) || realpathSync(cwd) !== realpathSync(server.cwd)) {
    throw usageError(`The gateway works in ${server.cwd} only. Name that with --cwd, or use --via subprocess.`);
  }

  const { outputSchema: schema, timeoutSeconds } = request;
  const body = {
    input: text,
    timeout_seconds: timeoutSeconds || undefined,
    response_format: schema === undefined ? undefined : { type: "json_schema", json_schema: { schema } },
  };
  // The gateway is this profile's, so its run is a task in the store that is open here.
  return launch(async () => depute.task(await startRun(server, settings, body, options.key)), options, context);
};

async function startRun({ url, pid }: ServerRecord, settings: Settings, body: object, key?: string): Promise<string> {
  const response = await fetch(`${url}/v1/runs`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${keysOf(settings).get(OWNER) ?? ""}`,
      "content-type": "application/json",
      ...(key !== undefined && { "idempotency-key": encodeURIComponent(key) }),
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(ANSWER_MS),
  }).catch((error) => {
    const next = `Read ${logPathOf(settings.home)}, and look for the task in \`depute list\` before you send it again.`;
    const cause = messageOf(error.cause ?? error);
    throw new DeputeError("host_failed", `The gateway (pid ${pid}) did not answer at ${url}: ${cause}. ${next}`);
  });
  const reply = await response.json().catch(() => undefined);
  if (response.ok) return z.object({ run_id: z.string() }).parse(reply).run_id;
  if (response.status === 401) {
    const next = `Set the one that it was started with, in the environment or in ${join(settings.home, ".env")}.`;
    throw new DeputeError("invalid_config", `The gateway at ${url} did not accept API_SERVER_KEY. ${next}`);
  }
  const said = z.object({ error: z.object({ message: z.string() }) }).safeParse(reply).data?.error.message;
  const code = response.status === 400 ? "invalid_input" : response.status === 409 ? "conflict" : "host_failed";
  throw new DeputeError(code, `The gateway refused the task: ${said ?? `HTTP ${response.status}`}`);
}

/** Is the server enabled, is its key fit for its address, and is its port free? */
async function whyNoGateway(settings: Settings, { hint }: Context): Promise<string> {
  const lines = [`No gateway is running for the profile "${settings.profile}", so nothing was sent.`];
  try {
    const { port } = planServer(settings);
    const holder = await portHolder(port);
    if (holder)
      lines.push(`Port ${port} is held by ${holder.name} (pid ${holder.pid}). Set API_SERVER_PORT to a free one.`);
  } catch (error) {
    lines.push(`It would refuse to start: ${messageOf(error)}`);
  }
  const log = logPathOf(settings.home);
  if (existsSync(log)) lines.push(`Its last log: ${log}`);
  return [...lines, `To start it: ${hint("gateway start")}`].join("\n");
}
