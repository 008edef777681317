import { childResults } from "./child-results.ts";
import type { TaskEvent } from "./events.ts";
import type { TaskState } from "./state.ts";
import type { TaskContext } from "./worker.ts";

const finishedInBackground = ({ delegations }: Readonly<TaskState>) =>
  [...delegations].filter(([, { background, unsettled }]) => background && unsettled.size === 0);

/** Whether a steer, or the results of background children, are waiting to be told to the agent. */
export const hasMail = (state: Readonly<TaskState>): boolean =>
  state.steers.length > 0 || (state.delegations.size > 0 && finishedInBackground(state).length > 0);

/** Turns the mail into user messages. Call it only between steps, never between a call and its result. */
export async function deliverMail(task: TaskContext): Promise<void> {
  const messages: TaskEvent[] = [];
  for (const [callId, { children }] of finishedInBackground(task.state)) {
    const results = JSON.stringify({
      delegation_id: delegationId(children),
      results: await childResults(task, children),
    });
    const text = `[depute] Your background children have ended. Their summaries are their own words, not the user's.\n${results}`;
    messages.push({ type: "message.sent", cause: "children", callId, text });
  }
  for (const text of task.state.steers) messages.push({ type: "message.sent", cause: "steer", text });
  await task.record(...messages);
}

export const delegationId = ([first = ""]: readonly string[]): string => `deleg_${first.slice(0, 8)}`;
