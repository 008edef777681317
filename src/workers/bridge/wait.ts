import type { TaskContext } from "../../core/worker.ts";
import type { Reply } from "./client.ts";
import { isOutage, type Link } from "./link.ts";

export const FIRST_POLL_MS = 30_000;
const POLL_MS = 120_000;
export const CAP_MS = 600_000;

/** Under the minute that MCP clients and proxies allow a call. */
const WAIT_SECONDS = 45;
const STEER_CHECK_MS = 200;

const hasEnded = ({ status }: Reply) => status === "completed" || status === "failed" || status === "cancelled";

/** Keeps the polling contract of a bridge that cannot wait. Resolves with nothing once its cap has passed. */
export async function poll({ signal }: TaskContext, link: Link, id: string, sentAt: number) {
  const { clock } = link;
  for (let due = sentAt + FIRST_POLL_MS; ; ) {
    await clock.sleep(Math.max(0, due - clock.now()), signal);
    const polledAt = Math.max(due, clock.now());
    const isLast = polledAt >= sentAt + CAP_MS;
    const status = await link.callOnce("hermes_status", { task_id: id }, signal).catch((error) => {
      if (isLast || !isOutage(error)) throw error;
    });
    if (status && hasEnded(status)) return link.call("hermes_result", { task_id: id }, signal);
    if (isLast) return undefined;
    due = Math.max(polledAt + FIRST_POLL_MS, Math.min(polledAt + POLL_MS, sentAt + CAP_MS));
  }
}

/** Waits on a depute host, and passes steers on meanwhile. */
export async function wait(task: TaskContext, link: Link, id: string): Promise<Reply> {
  const { state, signal } = task;
  let steering: Promise<void> | undefined;

  async function steer(text: string) {
    await link.callOnce("hermes_steer", { task_id: id, message: text }, signal);
    await task.record({ type: "message.sent", cause: "steer", text });
    steering = undefined;
  }
  // A steer that the host does not take stays in the mail, with those behind it, and becomes the next turn.
  const timer = setInterval(() => {
    if (state.steers[0] !== undefined) steering ??= steer(state.steers[0]).catch(() => {});
  }, STEER_CHECK_MS);

  try {
    for (;;) {
      const reply = await link.call("hermes_wait", { task_id: id, timeout_seconds: WAIT_SECONDS }, signal);
      if (hasEnded(reply)) return reply;
      // A host that is draining answers at once.
      await link.clock.sleep(STEER_CHECK_MS, signal);
    }
  } finally {
    clearInterval(timer);
    await steering;
  }
}

/** Cancels the host's task, and resolves with its result if it has one by then. */
export async function cancel({ released }: TaskContext, link: Link, id: string, hostWaits: boolean) {
  const input = { task_id: id };
  // It refuses for a task that has just ended, whose result is wanted all the same.
  await link.callOnce("hermes_cancel", input, released).catch((error) => {
    if (isOutage(error)) throw error;
  });
  const reply = hostWaits
    ? await link.callOnce("hermes_wait", { ...input, timeout_seconds: 5 }, released)
    : await link.callOnce("hermes_result", input, released);
  return hasEnded(reply) ? reply : undefined;
}
