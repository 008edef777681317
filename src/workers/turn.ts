import { excerpt } from "../core/conversation.ts";
import type { TaskEvent } from "../core/events.ts";
import type { Message } from "../core/message.ts";
import type { Charge } from "../core/model.ts";
import type { TaskState } from "../core/state.ts";
import { skillPrompt } from "../core/task.ts";
import { filesOnHost, type TaskContext } from "../core/worker.ts";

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

const isAnswer = (message: Message) => message.role === "assistant" && message.calls.length === 0;

/** `undefined` if this round's answer is already in the journal, as after a crash just before the worker's ending. */
export function openTurn({ id, state }: Pick<TaskContext, "id" | "state">): Turn | undefined {
  if (state.round.replies.at(-1)?.message.calls.length === 0) return undefined;
  const { messages } = state.conversation;
  const lastAnswer = messages.findLastIndex(isAnswer);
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

/** What a depute host tells of a turn, unchecked. */
export interface HostWork {
  readonly files_changed?: unknown;
  readonly loops?: unknown;
}

/** Makes the host's changed files and corrections this task's own. */
export function doneOnHost({ id, state }: TaskContext, { files_changed, loops }: HostWork = {}): TaskEvent[] {
  if (!Array.isArray(files_changed)) return [];
  const files = [...new Set([...(filesOnHost(id, state) ?? []), ...files_changed.map(String)])].sort();
  const notes = { hostChanges: { taskId: id, files } };
  return [{ type: "worker.noted", notes, loops: Number.isInteger(loops) ? Number(loops) : undefined }];
}

const RECAP_CHARS = { call: 500, turn: 20_000 };

function retold(message: Message): string {
  if (message.role !== "assistant") return `Result: ${excerpt(message.text, RECAP_CHARS.call)}`;
  const calls = message.calls.map((call) => `You called ${call.name}: ${excerpt(call.arguments, RECAP_CHARS.call)}`);
  return [message.text && `You: ${message.text}`, ...calls].filter(Boolean).join("\n");
}

/** What the worker was told before this turn, whole, and what it did, in short. */
function history(messages: readonly Message[]): string[] {
  const lastAnswer = messages.findLastIndex(isAnswer);
  const parts: string[] = [];
  const work: string[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") {
      if (index < lastAnswer) parts.push(`User: ${message.text}`);
      continue;
    }
    work.push(retold(message));
    const isLast = (messages[index + 1]?.role ?? "user") === "user";
    if (isLast) parts.push(excerpt(work.splice(0).join("\n"), RECAP_CHARS.turn));
  }
  return parts;
}

/** The turn for a worker that remembers nothing: its instructions and skills, the session so far, then what is new. */
export function withRecap({ spec, conversation }: Readonly<TaskState>, turn: Turn): string {
  const skills = (spec.skills ?? []).map(skillPrompt);
  const earlier = history(conversation.messages);
  const recap = earlier.length > 0 ? ["# The session so far", ...earlier, "# Now"] : [];
  return [spec.instructions, ...skills, ...recap, turn.text].filter(Boolean).join("\n\n");
}
