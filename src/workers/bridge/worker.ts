import { setTimeout } from "node:timers/promises";
import { DeputeError, messageOf } from "../../core/errors.ts";
import type { Mask } from "../../core/secrets.ts";
import type { Ending } from "../../core/task.ts";
import type { TaskContext, Worker } from "../../core/worker.ts";
import { answered, doneOnHost, openTurn } from "../turn.ts";
import type { BridgeAddress, Reply } from "./client.ts";
import { chargesSince } from "./cost.ts";
import { type Grading, gradeRemote } from "./grade.ts";
import { type Clock, isOutage, Link } from "./link.ts";
import { type Ended, noted, notesOf, resultSchema } from "./notes.ts";
import { findSent, send } from "./send.ts";
import { CAP_MS, cancel, poll, wait } from "./wait.ts";

export interface BridgeWorkerOptions extends Grading {
  readonly address: BridgeAddress;
  readonly clock?: Clock;
}

const REAL_CLOCK: Clock = { now: Date.now, sleep: (ms, signal) => setTimeout(ms, undefined, { signal }) };

function endingOf({ status, error, task_id }: Ended): Ending {
  if (status === "completed") return { reason: "completed" };
  if (status === "cancelled") return { reason: "interrupted", error: `The host's task ${task_id} was cancelled.` };
  const cause = `The host's task ${task_id} failed: ${error || "it gave no reason"}`;
  if (!/^Task timed out/.test(error ?? "")) return { reason: "error", error: cause };
  return { reason: "timeout", error: `${cause}. Its work may have landed: look before you dispatch it again.` };
}

/** One write holds the result, its cost and the answer, so that a crash neither loses nor repeats any of them. */
async function recordResult(task: TaskContext, reply: Reply, hostVerifies: boolean, mask: Mask): Promise<Ending> {
  const masked: Reply = JSON.parse(mask(JSON.stringify(reply)));
  const { result, ...rest } = resultSchema.parse(masked);
  const { sent, charged, ended: before } = notesOf(task);
  const ended = { ...rest, owner: sent?.owner ?? task.id, hostVerifies };
  const paid = !ended.session_id || ended.session_id === before?.session_id ? charged : null;
  const events = answered(task.state, result ?? "", chargesSince(paid, ended.cost));
  // A turn that was cancelled stays open, so that `resume` goes on with it.
  const isAnswer = ended.owner === task.id && ended.status !== "cancelled";
  await task.record(
    noted({ sent: null, ended, charged: ended.cost ?? paid ?? null }),
    ...(ended.owner === task.id ? doneOnHost(task, masked) : []),
    ...events.filter(({ type }) => isAnswer || type === "cost.reported"),
  );
  return endingOf(ended);
}

/** Sees the turn that is out to its end. */
async function follow(task: TaskContext, link: Link, id: string, isDepute: boolean, mask: Mask): Promise<Ending> {
  const sent = notesOf(task).sent;
  if (sent && !sent.id) await task.record(noted({ sent: { ...sent, id } }));
  const comeBack = `Nothing was sent again. \`depute resume ${task.id}\` asks the host about it once more.`;
  let reply: Reply | undefined;
  try {
    reply = await (isDepute ? wait(task, link, id) : poll(task, link, id, sent?.at ?? link.clock.now()));
  } catch (error) {
    if (isOutage(error)) throw new DeputeError("host_failed", `${messageOf(error)} Its task is ${id}. ${comeBack}`);
    if (!task.stopped.aborted || task.released.aborted) throw error;
    reply = await cancel(task, link, id, isDepute).catch((cause) => {
      const problem = `The host did not confirm the stop, so its task ${id} may still be running. Stop it there.`;
      throw new DeputeError("host_failed", `${problem} ${messageOf(cause)}`);
    });
  }
  const ending: Ending = reply
    ? await recordResult(task, reply, isDepute, mask)
    : { reason: "timeout", error: `The host's task ${id} had not ended after ${CAP_MS / 1000} s. ${comeBack}` };
  return ending.reason === "completed" ? ending : (task.state.stop ?? ending);
}

async function run(task: TaskContext, link: Link, mask: Mask): Promise<Ending> {
  const { sent, ended } = notesOf(task);
  // Marks the task as dispatched from the start, whatever the configuration says of its worker later.
  if (sent === undefined) await task.record(noted({ sent: null }));
  const turn = openTurn(task);
  if (!turn && ended) return endingOf(ended);
  if (task.state.stop && !sent) return task.state.stop;
  if (!turn) throw new Error("The journal holds an answer without its result.");

  const isDepute = (await link.connect(task.released)).tools.has("hermes_wait");
  if (sent && sent.owner !== task.id) {
    // An earlier task of the session left its turn out, and the host takes one at a time.
    await follow(task, link, sent.id ?? (await findSent(task, link, sent)), isDepute, mask);
    task.signal.throwIfAborted();
  }
  const id = notesOf(task).sent?.id ?? (await send(task, link, turn, isDepute));
  return follow(task, link, id, isDepute, mask);
}

/** Hands a task to a depute host, or to any host of the Hermes bridge's tools. */
export function createBridgeWorker({
  address,
  clock = REAL_CLOCK,
  ...grading
}: BridgeWorkerOptions): Required<Pick<Worker, "run" | "verify">> {
  function linked<Result>(use: (link: Link) => Promise<Result>): Promise<Result> {
    const link = new Link(address, clock);
    return use(link).finally(() => link.close());
  }
  return {
    run: (task) => linked((link) => run(task, link, grading.mask)),
    verify: (task, signal) => linked((link) => gradeRemote(task, link, grading, signal)),
  };
}
