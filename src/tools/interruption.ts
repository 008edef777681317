import type { ToolContext } from "../core/tool.ts";

/** For a call that leaves nothing for the next runner to adopt, a stop and a release are the same. */
export const interruptionOf = ({ signal, released }: ToolContext): AbortSignal => AbortSignal.any([signal, released]);
