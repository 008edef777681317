import { parseBrief } from "../../brief/index.ts";
import { DeputeError } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Turn } from "../turn.ts";
import { isFault } from "./client.ts";
import { isOutage, type Link } from "./link.ts";
import { noted, notesOf, type Sent } from "./notes.ts";
import { promptForHost } from "./prompt.ts";
import { FIRST_POLL_MS } from "./wait.ts";

const LOOK_FIRST = "Its work may have landed: look at the host before you dispatch it again.";

const accepted = z.object({ task_id: z.string() });
const listed = z.object({ tasks: z.array(z.looseObject({ task_id: z.string() })) });

/** A bridge without idempotency keys lists each task's caller, so the key goes there. */
const callerOf = ({ key }: Sent) => `depute:${key}`;

/** Finds the task of a turn whose answer from the host never came. */
export async function findSent(task: TaskContext, link: Link, sent: Sent): Promise<string> {
  // The request may still be on its way.
  await link.clock.sleep(Math.max(0, sent.at + FIRST_POLL_MS - link.clock.now()), task.signal);
  const parent = notesOf(task).ended?.task_id;
  const { tasks } = listed.parse(await link.call("hermes_list", { limit: 100 }, task.signal));
  const [only, other] = tasks.filter((row) => (parent ? row.parent_task_id === parent : row.caller === callerOf(sent)));
  if (only && !other) return only.task_id;
  const problem = "It is not known whether the host got the task, and hermes_list does not tell.";
  throw new DeputeError("host_failed", `${problem} It was not sent again. ${LOOK_FIRST}`);
}

async function promptOf(task: TaskContext, turn: Turn, hostVerifies: boolean): Promise<string> {
  const { brief, instructions, skills, keepsBaseline } = task.state.spec;
  if (turn.images.length > 0 || skills?.length) {
    throw new DeputeError("invalid_input", "A bridge takes text only. Leave out the images and skills.");
  }
  const { ended } = notesOf(task);
  // The host has this turn already. Its bullets, sent again, would be judged from a new baseline.
  if (ended?.owner === task.id && ended.status === "cancelled") return "You were stopped. Go on with what is left.";
  const text = instructions && !ended ? `${turn.text}\n\n## Context\n${instructions}` : turn.text;
  if (!hostVerifies || brief.requirements.length === 0) return text;
  // The host holds a follow-up without bullets to those left unmet, and judges it from where they began.
  const isOwed = ended && !["PERFECT", "VERIFIED"].includes(ended.report?.confidence ?? "");
  const isSameWork = ended?.owner === task.id || keepsBaseline;
  if (isOwed && isSameWork && (await parseBrief({ goal: text })).requirements.length === 0) return text;
  return promptForHost(text, brief.requirements);
}

/** Gives the host a turn, at most once however often this is called, and resolves with the host's id for it. */
export async function send(task: TaskContext, link: Link, turn: Turn, hostVerifies: boolean): Promise<string> {
  const { sent: earlier, ended } = notesOf(task);
  if (ended && !(ended.session_id && (hostVerifies || ended.status === "completed"))) {
    throw new DeputeError("host_failed", `The host's task ${ended.task_id} left no session to go on in. ${LOOK_FIRST}`);
  }
  const tool = ended ? "hermes_respond" : "hermes_submit";
  const hasKeys = (await link.connect(task.signal)).accepts(tool, "idempotency_key");
  if (earlier && !hasKeys) return findSent(task, link, earlier);

  const sent = earlier ?? { owner: task.id, key: turn.key, at: link.clock.now(), id: null };
  const input = {
    prompt: await promptOf(task, turn, hostVerifies),
    ...(ended ? { task_id: ended.task_id } : { caller: hasKeys ? "depute" : callerOf(sent) }),
    ...(hasKeys && { idempotency_key: sent.key }),
  };
  await task.record(noted({ sent }));
  try {
    // A stop waits for this answer, since only the id in it can cancel the host's task.
    return accepted.parse(await (hasKeys ? link.call : link.callOnce).call(link, tool, input, task.released)).task_id;
  } catch (error) {
    if (isOutage(error) && !hasKeys) return findSent(task, link, sent);
    if (isFault(error, "refused") && !earlier) await task.record(noted({ sent: null }));
    throw error;
  }
}
