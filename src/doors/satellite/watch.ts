import { setTimeout } from "node:timers/promises";
import * as z from "../../core/schema.ts";
import { oneLine } from "../../core/text.ts";
import { type BridgeAddress, isFault, type Reply } from "../../workers/bridge/client.ts";
import { type Clock, isOutage, Link } from "../../workers/bridge/link.ts";

interface WatchOptions {
  /** Gets each line. They are few, since each one may interrupt an agent. */
  readonly say: (line: string) => void;
  /** Told when the very first contact fails, which is more often a wrong URL than an outage. */
  readonly warn?: (problem: string) => void;
  readonly signal?: AbortSignal;
  readonly clock?: Clock;
}

/** In seconds. */
const FIRST_CHECK = 30;
const POLL_INTERVAL = 120;
const STUCK_AFTER = 630;
const HEARTBEATS = [120, 300, 480];
/** A depute host holds each call open, so it is asked again at once, or soon after a failure. */
const WAIT_SLICE = 30;
const WAIT_RETRY = 5;

const FAILURES_IN_AN_OUTAGE = 5;
const ENDINGS = new Map([
  ["completed", "DONE"],
  ["failed", "FAILED"],
  ["cancelled", "CANCELLED"],
]);

const realClock: Clock = { now: () => Date.now(), sleep: (ms, signal) => setTimeout(ms, undefined, { signal }) };

/** The task's status, with its result once it has ended. */
async function poll(link: Link, task_id: string, signal: AbortSignal): Promise<Reply> {
  const task = await link.callOnce("hermes_status", { task_id }, signal);
  if (!ENDINGS.has(String(task.status))) return task;
  return { ...task, ...(await link.callOnce("hermes_result", { task_id }, signal)) };
}

const Graded = z.object({ confidence: z.enum(["PERFECT", "VERIFIED", "PARTIAL", "FEEDBACK", "FAILED"]) });

/** The host's own grade. Only a depute host gives one, and only to a brief with bullets. */
export const gradeOf = ({ report }: Reply) => Graded.safeParse(report).data;

/** A failed task can have both an error and a result. */
const summaryOf = (task: Reply) =>
  Object.entries({ Confidence: gradeOf(task)?.confidence, Error: task.error, Result: task.result })
    .flatMap(([label, value]) => (value ? ` ${label}: ${oneLine(String(value), 400)}` : []))
    .join(";");

/**
 * Follows a task on a bridge through any outage, and changes nothing there. Resolves with its result, or with its last
 * status and `stuck` if it has outlived the limit of a bridge that has one.
 */
export async function watchTask(address: BridgeAddress, taskId: string, options: WatchOptions): Promise<Reply> {
  const { say, warn, signal = new AbortController().signal, clock = realClock } = options;
  const start = clock.now();
  const elapsed = () => Math.round((clock.now() - start) / 1000);
  const pause = (seconds: number) => clock.sleep(seconds * 1000, signal);
  const name = `task ${oneLine(taskId)}`;
  let [failures, heartbeats, seen] = [0, 0, false];

  const link = new Link(address, clock);
  const canWait = async () => (await link.connect(signal)).tools.has("hermes_wait");
  let waits = await canWait().catch((error) => {
    if (!isOutage(error)) throw error;
    warn?.(error.message);
    return false;
  });

  async function check(): Promise<Reply | undefined> {
    try {
      waits = await canWait();
      if (!waits) return await poll(link, taskId, signal);
      return await link.callOnce("hermes_wait", { task_id: taskId, timeout_seconds: WAIT_SLICE }, signal);
    } catch (error) {
      // A refusal of a task that has never been seen means a wrong id, which no retry mends.
      if (isOutage(error) || (seen && isFault(error, "refused"))) return undefined;
      throw error;
    }
  }

  try {
    say(`WATCHING ${name}.`);
    if (!waits) await pause(FIRST_CHECK);
    for (;;) {
      const askedAt = clock.now();
      const task = await check();
      if (!task) {
        if (++failures === FAILURES_IN_AN_OUTAGE) say(`NOT RESPONDING: no news of ${name} in ${failures} checks.`);
        await pause(waits ? WAIT_RETRY : POLL_INTERVAL);
        continue;
      }
      const status = oneLine(String(task.status));
      if (failures >= FAILURES_IN_AN_OUTAGE) say(`RECOVERED: ${name} is ${status} after ${elapsed()}s.`);
      [failures, seen] = [0, true];

      const ending = ENDINGS.get(status);
      if (ending) {
        say(`${ending}: ${name} after ${elapsed()}s.${summaryOf(task)}`);
        return task;
      }
      if (!waits && elapsed() >= STUCK_AFTER) {
        say(`STUCK: ${name} is ${status} past the bridge's 600s limit. See what it did before sending it again.`);
        return { ...task, stuck: true };
      }
      const due = HEARTBEATS.filter((mark) => mark <= elapsed()).length;
      if (due > heartbeats) say(`STILL WORKING: ${name} is ${status} after ${elapsed()}s.`);
      heartbeats = due;
      if (!waits) await pause(POLL_INTERVAL);
      // A host that is shutting down answers at once.
      else if (clock.now() - askedAt < 1000) await pause(1);
    }
  } finally {
    await link.close();
  }
}
