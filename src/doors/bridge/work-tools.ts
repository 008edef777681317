import { DeputeError } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { RespondOptions } from "../../library/api.ts";
import { allowedCallbackUrl } from "./callback-url.ts";
import { requireInstructable, requireVerifiable } from "./reach.ts";
import { parentOf, statusName } from "./shapes.ts";
import { type BridgeTool, bridgeTool, type Connection, text } from "./tool.ts";

interface Delivery {
  readonly callback_url?: string;
  readonly idempotency_key?: string;
}

/** `scope` keeps a key for new work apart from the same key for a follow-up. */
async function optionsFor(connection: Connection, delivery: Delivery, scope: string): Promise<RespondOptions> {
  const { name, caller, depute, sandbox } = connection;
  const { callback_url: callbackUrl, idempotency_key: key } = delivery;
  if (callbackUrl !== undefined) {
    if (name === "mcp") throw new DeputeError("invalid_input", "Callbacks need `depute serve`. Use hermes_wait.");
    await allowedCallbackUrl(callbackUrl, depute.settings.config.server.callback_hosts);
  }
  return {
    door: name,
    // With no `toolsets`, this gives the configured ones, less the tools that speak for the user.
    untrusted: true,
    sandbox,
    caller,
    callbackUrl,
    key: key && JSON.stringify([name, caller, scope, key]),
    // A stdio server dies with its client.
    detach: name === "mcp",
  };
}

/** The tools that start, change or check work. */
export function workTools(): BridgeTool[] {
  const task_id = text("The task's id, from hermes_submit or hermes_respond.");
  const delivery = {
    callback_url: z.optional(text("Gets a signed POST when the task ends. The server must allow its host.")),
    idempotency_key: z.optional(text("Makes a retry safe: the same key and text give the same task.")),
  };
  return [
    bridgeTool("hermes_submit", {
      description:
        "Hand a task to an agent on this host. Returns a task_id at once; pass it to hermes_wait. The agent sees " +
        "only the prompt, so include all that it needs. End with an `## Acceptance` list of checkable bullets, such " +
        "as `- `npm test` exits 0`: the host checks each one and sends the agent back to fix what fails.",
      input: {
        prompt: text("The whole brief, in Markdown. It is text, never the path of a file."),
        caller: z.optional(text("Ignored: the caller on record is the name of your key.")),
        profile: z.optional(text("If given, it must be the profile that this server runs.")),
        ...delivery,
      },
      async run({ prompt, profile, ...rest }, connection) {
        const { depute, cwd } = connection;
        const served = depute.settings.profile;
        if (profile !== undefined && profile !== served) {
          const advice = "Leave out `profile`, or connect to that profile's own server.";
          throw new DeputeError("invalid_input", `This server runs only the profile ${served}. ${advice}`);
        }
        const task = await depute.submit({ ...(await optionsFor(connection, rest, "")), goal: prompt, cwd });
        return { task_id: task.id, status: statusName(await task.status()) };
      },
    }),
    bridgeTool("hermes_respond", {
      description:
        "Follow up on a task that has ended. The agent keeps its conversation and folder, and bullets that were " +
        "left unmet are checked again. Returns a new task_id. For a task that is still running, use hermes_steer.",
      input: {
        task_id: z.optional(text("The task to follow. Give this or session_id.")),
        session_id: z.optional(text("The session to go on with.")),
        prompt: z.optional(text("What to do next. Give this or message.")),
        message: z.optional(text("Another name for prompt.")),
        ...delivery,
      },
      async run(input, connection) {
        const id = input.task_id ?? input.session_id;
        const message = input.prompt ?? input.message;
        if (id === undefined || message === undefined) {
          throw new DeputeError("invalid_input", "Give a task_id or session_id, and a prompt or message.");
        }
        const { session_id } = await (await connection.depute.task(id)).status();
        const latest = await connection.depute.task(session_id);
        await requireInstructable(connection, latest);
        const task = await (await latest.respond(message, await optionsFor(connection, input, session_id))).status();
        return { task_id: task.task_id, parent_task_id: parentOf(task), status: statusName(task) };
      },
    }),
    bridgeTool("hermes_steer", {
      description: "Tell a running task something without stopping it. The agent reads it before its next step.",
      input: { task_id, message: text("A correction, or a fact that the agent lacks.") },
      async run({ task_id, message }, connection) {
        const task = await connection.depute.task(task_id);
        await requireInstructable(connection, task);
        await task.steer(message);
        return { task_id: task.id, status: statusName(await task.status()) };
      },
    }),
    bridgeTool("hermes_cancel", {
      description:
        "Stop a task and its children. What it has already changed stays changed. A task that has ended keeps its status.",
      input: { task_id },
      async run({ task_id }, { depute }) {
        const task = await (await depute.task(task_id)).stop();
        return { task_id: task.task_id, status: statusName(task) };
      },
    }),
    bridgeTool("hermes_verify", {
      description:
        "Check an ended task's acceptance bullets again, against its folder as it is now. Returns a fresh report " +
        "with a verdict and evidence for each bullet. hermes_result already has the report from when it ended.",
      input: { task_id },
      async run({ task_id }, connection) {
        const task = await connection.depute.task(task_id);
        await requireVerifiable(connection, task);
        const report = await connection.depute.verify(task.id);
        return { task_id: task.id, ...report, report };
      },
    }),
  ];
}
