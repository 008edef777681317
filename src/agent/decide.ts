import type { Nudge, TaskEvent } from "../core/events.ts";
import type { TaskState } from "../core/state.ts";
import type { Ending } from "../core/task.ts";
import { repetitions } from "./repetition.ts";

export type Next = { type: "ask" } | { type: "nudge"; about: Nudge } | { type: "end"; ending: Ending };

const WARN_AT_REPETITION = 3;
const STOP_AT_REPETITION = 5;
const MAX_CONTINUATIONS = 3;

const NUDGES: Record<Nudge, string> = {
  empty_reply: "Your reply was empty. Go on with the task, or give your final answer if it is done.",
  cut_off: "Your reply hit the length limit. Continue from its last character, with no preamble and no repetition.",
  repeating:
    "You keep making the same calls and getting the same results. Try something different, or finish by saying what blocks you.",
  resumed: "You have been resumed, with your tools and a fresh allowance of steps. Go on with what is left.",
  wrap_up:
    "You have used all your steps, and can call no more tools. Say what is done, what is not, and what should happen next.",
};

export const nudge = (about: Nudge): TaskEvent => ({
  type: "message.sent",
  cause: "nudge",
  about,
  text: NUDGES[about],
});

export const isWrappingUp = ({ round }: Readonly<TaskState>): boolean => round.nudges.includes("wrap_up");

const end = (ending: Ending): Next => ({ type: "end", ending });

/** What to do when no call is open. Pure, so a new runner decides as the last one would have. */
export function decide(state: Readonly<TaskState>): Next {
  const { replies, nudges } = state.round;
  const { messages } = state.conversation;
  const reply = replies.at(-1);
  // Sent as it is, a conversation that ends on the agent's own words is refused, or taken as text to complete.
  if (!reply && messages.at(-1)?.role === "assistant") return { type: "nudge", about: "resumed" };
  if (!reply || messages.at(-1)?.role === "user") return { type: "ask" };

  const { maxIterations } = state.spec;
  if (isWrappingUp(state)) {
    return end({ reason: "max_iterations", error: `The limit of ${maxIterations} steps was reached.` });
  }

  if (reply.message.calls.length > 0) {
    const repeated = repetitions(messages, replies.length);
    if (repeated >= STOP_AT_REPETITION && state.steps < maxIterations) {
      const names = reply.message.calls.map(({ name }) => name).join(", ");
      return end({ reason: "stalled", error: `The agent was stuck: ${names} gave the same result ${repeated} times.` });
    }
    if (state.steps >= maxIterations) return { type: "nudge", about: "wrap_up" };
    return repeated === WARN_AT_REPETITION ? { type: "nudge", about: "repeating" } : { type: "ask" };
  }

  if (!reply.message.text.trim()) {
    if (!nudges.includes("empty_reply")) return { type: "nudge", about: "empty_reply" };
    return end({ reason: "stalled", error: "The model gave an empty reply twice, so the work is incomplete." });
  }
  if (!reply.cutOff) return end({ reason: "completed" });
  const continued = nudges.filter((about) => about === "cut_off").length;
  return continued < MAX_CONTINUATIONS
    ? { type: "nudge", about: "cut_off" }
    : end({ reason: "completed", truncated: true });
}
