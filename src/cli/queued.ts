import { plain, shortId } from "../core/text.ts";
import type { TaskHandle } from "../library/api.ts";
import { specOf } from "../library/specs/spec-of.ts";
import type { Context } from "./command.ts";
import { note } from "./output.ts";

/** In a cluster, a task that suits no worker waits for ever. This says what kind of worker it needs. */
export async function noteQueued(handles: readonly TaskHandle[], { open, hint }: Context): Promise<void> {
  for (const handle of handles) {
    if ((await handle.status()).status !== "pending" || !(await open()).settings.config.store.url) continue;
    const { host, labels, after } = await specOf(handle);
    const worker = hint(labels?.length ? `worker --labels ${labels.join(",")}` : "worker");
    const ahead = after?.length ? `the end of ${after.map(shortId).join(", ")}, and then ` : "";
    const needs = `${ahead}a free worker${host ? ` on ${host}` : ""} that has its model and tools`;
    note(plain(`Task ${shortId(handle.id)} is still queued. It waits for ${needs}. To start one: ${worker}`));
  }
}
