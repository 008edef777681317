import { lengthOf } from "../../brief/scope.ts";
import type { Depute } from "../../library/api.ts";

export interface TimeoutHistory {
  /** Recent tasks that ran to an end, with a brief within 25% of this length. */
  readonly similar: number;
  readonly timed_out: number;
  readonly rate: number;
}

const RECENT_TASKS = 500;
const LENGTH_MARGIN = 0.25;

/** How briefs of about this length have fared. `null` when there have been none. */
export async function timeoutHistory(depute: Depute, text: string): Promise<TimeoutHistory | null> {
  const length = lengthOf(text);
  let [similar, timed_out] = [0, 0];
  for (const { task_id, exit_reason } of await depute.list({ limit: RECENT_TASKS })) {
    // Nobody knows how a task that was stopped would have ended.
    if (exit_reason === null || exit_reason === "interrupted") continue;
    const brief = await (await depute.task(task_id)).brief();
    if (Math.abs(lengthOf(brief.text) - length) > length * LENGTH_MARGIN) continue;
    similar++;
    if (exit_reason === "timeout") timed_out++;
  }
  return similar > 0 ? { similar, timed_out, rate: timed_out / similar } : null;
}
