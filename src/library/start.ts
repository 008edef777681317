import { DeputeError } from "../core/errors.ts";
import { newId, newSessionId } from "../core/ids.ts";
import { withoutOwner } from "../core/images.ts";
import type { NewTask, TaskRef } from "../core/store.ts";
import type { TaskSpec } from "../core/task.ts";
import type { SubmitOptions } from "./api.ts";
import type { Runtime } from "./runtime.ts";
import { withImagesStored } from "./specs/inputs.ts";

/** Puts a task on disk, and gives it to this process's runner or a detached one. */
export async function startTask(
  runtime: Runtime,
  given: TaskSpec,
  { key, detach }: Pick<SubmitOptions, "key" | "detach">,
  sessionId = newSessionId(),
): Promise<TaskRef & { replayed: boolean }> {
  const ownId = newId();
  const spec = given.images ? await withImagesStored(runtime.store.records, ownId, given) : given;
  const task: NewTask = { id: ownId, sessionId, spec, key };
  const id = await (detach ? (await import("./detach.ts")).handOver(runtime, task) : runtime.runner.submit(task));
  if (id !== task.id && !isSameWork(await runtime.store.spec(id), spec)) {
    throw new DeputeError("conflict", `Task ${id} has this key and a different brief. Use a new key for new work.`);
  }
  return { id, rootId: id, replayed: id !== task.id };
}

const isSameWork = (a: TaskSpec, b: TaskSpec): boolean =>
  a.digest || b.digest
    ? a.digest === b.digest
    : a.brief.text === b.brief.text && a.images?.map(withoutOwner).join(" ") === b.images?.map(withoutOwner).join(" ");
