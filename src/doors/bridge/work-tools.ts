import { invalidInput } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { RespondOptions, TaskHandle } from "../../library/api.ts";
import { specOf } from "../../library/specs/spec-of.ts";
import { requireInReach, taskInReach } from "../server/reach.ts";
import { allowedCallbackUrl } from "./callback-url.ts";
import { parentOf, statusName } from "./shapes.ts";
import { type BridgeTool, bridgeTool, type Connection, keyOf, text } from "./tool.ts";

interface Delivery {
  readonly callback_url?: string;
  readonly idempotency_key?: string;
}

/** `scope` keeps a key for new work apart from the same key for a follow-up. */
async function optionsFor(connection: Connection, delivery: Delivery, scope: string): Promise<RespondOptions> {
  const { name, caller, depute, sandbox } = connection;
  const { callback_url: callbackUrl, idempotency_key: key } = delivery;
  if (callbackUrl !== undefined) {
    if (name === "mcp") throw invalidInput("Callbacks need `depute serve`. Use hermes_wait.");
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

/** The task, if the caller could have started it, and so may give its agent orders. */
async function instructable(connection: Connection, id: string): Promise<TaskHandle> {
  const task = await taskInReach(connection, id, keyOf(connection));
  const { door, worker } = await specOf(task);
  if (door === connection.name && worker === undefined) return task;
  const problem = `Task ${task.id} was not submitted through this bridge, so it takes no orders here.`;
  throw invalidInput(`${problem} Use hermes_submit.`);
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
          throw invalidInput(`This server runs only the profile ${served}. ${advice}`);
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
          throw invalidInput("Give a task_id or session_id, and a prompt or message.");
        }
        const { session_id } = await (await connection.depute.task(id)).status();
        const latest = await instructable(connection, session_id);
        const task = await (await latest.respond(message, await optionsFor(connection, input, session_id))).status();
        return { task_id: task.task_id, parent_task_id: parentOf(task), status: statusName(task) };
      },
    }),
    bridgeTool("hermes_steer", {
      description: "Tell a running task something without stopping it. The agent reads it before its next step.",
      input: { task_id, message: text("A correction, or a fact that the agent lacks.") },
      async run({ task_id, message }, connection) {
        const task = await instructable(connection, task_id);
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
        const spec = await specOf(task);
        // Checks run commands with the task's grants, whoever did its work.
        if (!spec.checksRunNothing) requireInReach(connection, { ...spec, tools: ["terminal"], worker: undefined });
        const report = await connection.depute.verify(task.id);
        return { task_id: task.id, ...report, report };
      },
    }),
  ];
}
