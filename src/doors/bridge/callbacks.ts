import { createHmac } from "node:crypto";
import { CALLBACK, type Callback, type StoredRecord } from "../../core/records.ts";
import type { Door } from "../server/door.ts";
import type { Keys } from "../server/keys.ts";
import { OWNER } from "../server/owner.ts";
import { allowedCallbackUrl } from "./callback-url.ts";
import { costSnapshots, firstCharacters, statusName } from "./shapes.ts";

const POLL_MS = 500;
const MAX_IN_FLIGHT = 16;
const SEND_SECONDS = 10;
/** A sender that has been silent for this long has died, and another may try. */
const CLAIM_MS = 30_000;
/** The pause after each failure: about a day in all. */
const RETRY_SECONDS = [1, 5, 30, 120, 600, 1800, 3600, 7200, 18_000, 54_000];
const GONE = 410;
const SUMMARY_CHARACTERS = 1000;

/** Sends the outbox, at least once each. Returns the way to stop. */
export function startCallbacks(door: Door, keys: Keys): () => Promise<void> {
  const stopping = new AbortController();
  const inFlight = new Set<Promise<void>>();
  const report = (error: unknown) => door.log("error", "The callback outbox failed", { error: String(error) });
  let polling: Promise<void> | undefined;

  async function poll(): Promise<void> {
    const { records } = door.depute;
    const limit = MAX_IN_FLIGHT - inFlight.size;
    if (limit === 0) return;
    for (const due of await records.list<Callback>(CALLBACK, { dueBy: Date.now(), limit })) {
      if (!(await records.put({ ...due, dueAt: Date.now() + CLAIM_MS }))) continue;
      const sending = deliver(door, keys, { ...due, version: due.version + 1 }, stopping.signal)
        .catch(report)
        .finally(() => {
          inFlight.delete(sending);
          wake();
        });
      inFlight.add(sending);
    }
  }

  function wake(): void {
    if (stopping.signal.aborted) return;
    polling ??= poll()
      .catch(report)
      .finally(() => {
        polling = undefined;
      });
  }

  const timer = setInterval(wake, POLL_MS).unref();
  return async () => {
    clearInterval(timer);
    stopping.abort();
    await polling;
    await Promise.all(inFlight);
  };
}

async function deliver(door: Door, keys: Keys, claimed: StoredRecord<Callback>, signal: AbortSignal): Promise<void> {
  const { records } = door.depute;
  const { value } = claimed;
  try {
    await send(door, keys, claimed, signal);
  } catch (error) {
    const attempts = value.attempts + (signal.aborted ? 0 : 1);
    const pause = signal.aborted ? 0 : RETRY_SECONDS[value.attempts];
    const fields = { task_id: value.taskId, attempts, error: String(error) };
    if (pause !== undefined) {
      door.log("warn", "A callback was not delivered, and will be sent again", fields);
      await records.put({ ...claimed, value: { ...value, attempts }, dueAt: Date.now() + pause * 1000 });
      return;
    }
    door.log("error", "A callback was given up", fields);
  }
  await records.remove(CALLBACK, claimed.key);
}

async function send({ depute }: Door, keys: Keys, { value }: StoredRecord<Callback>, signal: AbortSignal) {
  const { config, env } = depute.settings;
  const url = await allowedCallbackUrl(value.url, config.server.callback_hosts);
  const key = keys.get(value.caller ?? OWNER);
  if (key === undefined) throw new Error("This server does not have the caller's key to sign with.");

  const task = await (await depute.task(value.taskId)).status();
  const timestamp = task.ended_at === null ? undefined : Date.parse(task.ended_at);
  // It has been resumed, and leaves a new record when it ends again.
  if (timestamp === undefined) return;
  const json = {
    type: "event",
    name: "stop",
    taskId: task.task_id,
    hermesSessionId: task.session_id,
    status: statusName(task),
    timestamp,
    resultSummary: firstCharacters(task.result || task.error || "", SUMMARY_CHARACTERS),
    evidenceTierAvailable: "T2",
    cost: (await costSnapshots(depute, task)).at(-1),
  };
  const headers = signed(key, `${task.task_id}-${timestamp}`, JSON.stringify(json));
  const { webRequest } = await import("../../host/web/request.ts");
  const { ok, status } = await webRequest(url, { json, headers, env, signal, seconds: SEND_SECONDS });
  if (!ok && status !== GONE) throw new Error(`The receiver answered ${status}.`);
}

/** The headers of Standard Webhooks, with the key's own bytes as the secret. */
function signed(key: string, id: string, body: string): Record<string, string> {
  const now = String(Math.floor(Date.now() / 1000));
  const signature = createHmac("sha256", key).update(`${id}.${now}.${body}`).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": now, "webhook-signature": `v1,${signature}` };
}
