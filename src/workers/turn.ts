import { excerpt } from "../core/conversation.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Charge } from "../core/model.ts";
import type { TaskState } from "../core/state.ts";
import type { TaskContext } from "../core/worker.ts";

/** What an outside worker has been told and has not answered: its brief, a correction or steers. */
export interface Turn {
  /** Names the turn within its session, and is the same after a crash: it suits an idempotency key. */
  readonly key: string;
  readonly text: string;
  readonly images: readonly string[];
  /** The worker has not answered anything in this session yet. */
  readonly isFirst: boolean;
}

const GO_ON = "You were interrupted. Go on with what is left of the task.";

/** `undefined` if this round's answer is already in the journal, as after a crash just before the worker's ending. */
export function openTurn({ id, state }: Pick<TaskContext, "id" | "state">): Turn | undefined {
  if (state.round.replies.at(-1)?.message.calls.length === 0) return undefined;
  const { messages } = state.conversation;
  const lastAnswer = messages.findLastIndex((message) => message.role === "assistant" && message.calls.length === 0);
  const told = messages.slice(lastAnswer + 1).filter((message) => message.role === "user");
  return {
    key: `${id}-${state.roundNumber}`,
    text: told.map(({ text }) => text).join("\n\n") || GO_ON,
    images: told.flatMap(({ images = [] }) => images),
    isFirst: lastAnswer < 0,
  };
}

/** Ends a turn. A worker that reports no cost is charged an unknown one, so that its tree's total is not too low. */
export function answered({ spec }: Readonly<TaskState>, text: string, charges: readonly Charge[] = []): TaskEvent[] {
  const unknown: Charge = { model: spec.worker ?? "worker", provider: "worker", usage: null, usd: null };
  return [
    ...(charges.length > 0 ? charges : [unknown]).map((charge) => ({ type: "cost.reported", charge }) as const),
    { type: "model.replied", message: { role: "assistant", text, calls: [] } },
  ];
}

const RECAP_CHARS = 4000;

/** The turn for a program that remembers nothing: the brief and what was said since, then what is new. */
export function withRecap({ conversation: { messages } }: Readonly<TaskState>, turn: Turn): string {
  if (turn.isFirst) return turn.text;
  const lastAnswer = messages.findLastIndex((message) => message.role === "assistant" && message.calls.length === 0);
  const earlier = messages.slice(0, lastAnswer + 1).flatMap((message) => {
    if (message.role === "user") return message.text;
    if (message.role === "tool" || message.calls.length > 0) return [];
    return `# Your earlier answer\n${excerpt(message.text, RECAP_CHARS)}`;
  });
  return [...earlier, `# Now\n${turn.text}`].join("\n\n");
}
