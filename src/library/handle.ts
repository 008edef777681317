import { DeputeError } from "../core/errors.ts";
import { fold } from "../core/fold.ts";
import type { TaskRef } from "../core/store.ts";
import type { Task } from "../core/task.ts";
import { lostRunners } from "../engine/adoption.ts";
import type { EventOptions, RespondOptions, TaskHandle } from "./api.ts";
import { streamEvents } from "./events/stream.ts";
import type { Runtime } from "./runtime.ts";
import { followUpSpec } from "./specs/root.ts";
import { startTask } from "./start.ts";
import { taskView } from "./task-view.ts";

/** Its methods are bound, so that `const { result } = task` works. */
export function handleOf(
  runtime: Runtime,
  { id, rootId, replayed = false }: TaskRef & { replayed?: boolean },
): TaskHandle {
  const { store, runner, watches, mask } = runtime;
  const ref = { id, rootId };
  return {
    id,
    replayed,
    brief: async () => (await store.spec(id)).brief,
    async status({ partial = false } = {}) {
      const row = await runtime.find(id);
      const isElsewhere = row.runnerId !== null && row.runnerId !== runner.info.id;
      const task = await taskView(store, row, isElsewhere ? await lostRunners(store) : []);
      if (task.exit_reason || !(partial || task.orphaned)) return task;
      return (await import("./worktrees/partial-work.ts")).withPartialWork(runtime, row, task);
    },
    events: (options?: EventOptions) => streamEvents(store, watches, ref, options),
    onText: (listener) => runtime.listenForText(id, listener),
    result: (options) => resultOf(runtime, ref, options?.signal),
    async steer(message) {
      if (!message.trim()) throw new DeputeError("invalid_input", "A steer needs a message.");
      if (await store.steer(id, mask(message))) return;
      throw new DeputeError("conflict", `Task ${id} has ended, so it cannot be steered. Use \`respond\` to go on.`);
    },
    respond: (message, options) => respond(runtime, id, message, options),
    async stop() {
      await store.stop([id], "interrupted", "Stopped by the user.");
      await runner.takeOver([ref]);
      return resultOf(runtime, ref);
    },
    diff: async () => (await import("./worktrees/diff.ts")).diffOf(runtime, id),
    merge: async () => (await import("./worktrees/merge.ts")).mergeTask(runtime, id),
  };
}

async function resultOf({ store, runner, watches, find }: Runtime, ref: TaskRef, signal?: AbortSignal): Promise<Task> {
  const watch = watches.open(ref.rootId, ({ taskId, phase }) => taskId === ref.id && phase === "settled");
  signal?.addEventListener("abort", watch.wake);
  try {
    signal?.throwIfAborted();
    // A task that this process tends has not ended, so there is nothing to read yet.
    if (runner.tends(ref.id)) await watch.next();
    for (; ; await watch.next()) {
      const row = await find(ref.id);
      if (row.phase === "settled") return await taskView(store, row, []);
      signal?.throwIfAborted();
      await runner.takeOver([ref]);
    }
  } finally {
    signal?.removeEventListener("abort", watch.wake);
    watch.end();
  }
}

async function respond(
  runtime: Runtime,
  id: string,
  message: string,
  options: RespondOptions = {},
): Promise<TaskHandle> {
  const { store, find } = runtime;
  const { sessionId } = await find(id);
  const last = await find(sessionId);
  const earlier = { id: last.id, spec: await store.spec(last.id), outcome: await store.outcome(last.id) };
  const spec = await followUpSpec(runtime, earlier, message, options);
  // A steer that a stop or a failure overtook was accepted all the same, and comes before this message.
  const steers = earlier.outcome?.exit_reason === "completed" ? [] : fold(await store.events(last.id, 0)).steers;
  const history = [...steers.map((text) => ({ role: "user", text }) as const), ...(spec.history ?? [])];
  const whole = steers.length > 0 ? { ...spec, history } : spec;
  return handleOf(runtime, await startTask(runtime, whole, options, sessionId));
}
