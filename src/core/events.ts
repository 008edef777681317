import type { AssistantMessage, Json, ToolCall } from "./message.ts";
import type { Charge } from "./model.ts";
import type { Report } from "./report.ts";
import type { Checkpoint, Ending, ExitReason, Outcome, TaskSpec } from "./task.ts";

/** Why an agent was told something after its brief. */
export type MessageCause = "correction" | "nudge" | "steer" | "children" | "repair";

/** What a nudge was about. */
export type Nudge = "empty_reply" | "cut_off" | "repeating" | "wrap_up" | "resumed";

/** A past-tense fact in a task's journal. These shapes are stored: change one only with a migration. */
export type TaskEvent =
  | { readonly type: "task.submitted"; readonly spec: TaskSpec }
  /** A runner took the task over from one that had died or frozen. If it was only `waiting`, it had no part in that. */
  | { readonly type: "task.recovered"; readonly waiting?: boolean }
  /** A task that had ended early goes on. */
  | { readonly type: "task.resumed" }
  /** A task that it was to start after has ended. */
  | { readonly type: "task.unblocked"; readonly by: string }
  /** The workspace as it was before the task's first effect. */
  | {
      readonly type: "snapshot.taken";
      readonly snapshot: string;
      readonly commit?: string;
      readonly inventory?: string;
    }
  /** Shares a commit with the result of the call that led to it. */
  | { readonly type: "checkpoint.pushed"; readonly checkpoint: Checkpoint }
  | {
      readonly type: "message.sent";
      readonly cause: MessageCause;
      readonly text: string;
      readonly about?: Nudge;
      /** The call whose background children these results are from. */
      readonly callId?: string;
    }
  | {
      readonly type: "model.replied";
      readonly message: AssistantMessage;
      /** Absent for an outside worker, which reports its cost apart. */
      readonly charge?: Charge;
      readonly cutOff?: boolean;
    }
  /** A request failed and will be sent again. */
  | { readonly type: "model.retried"; readonly cause: string; readonly waitMs: number }
  /** The intent of a call with effects. A read has none: the reply that asked for it is enough. */
  | {
      readonly type: "tool.started";
      readonly callId: string;
      /** The folder just before a command, and on `tool.finished` just after it. Only where siblings share the folder. */
      readonly snapshot?: string;
    }
  | {
      readonly type: "tool.finished";
      readonly callId: string;
      readonly name: string;
      readonly output: string;
      /** The call of the script that made this one. */
      readonly script?: string;
      /** File versions, by real path. */
      readonly read?: Readonly<Record<string, string>>;
      readonly wrote?: Readonly<Record<string, string>>;
      readonly snapshot?: string;
    }
  /** A script called a tool. Its `tool.started` and `tool.finished` follow, but the model sees none of them. */
  | { readonly type: "script.called"; readonly script: string; readonly call: ToolCall }
  /** Old tool results, up to this index of the conversation, were cut to at most `chars` characters each. */
  | { readonly type: "context.trimmed"; readonly before: number; readonly chars: number }
  /** The conversation up to this index was replaced by the brief and a summary. */
  | { readonly type: "context.compacted"; readonly before: number; readonly summary: string; readonly charge: Charge }
  | {
      readonly type: "children.spawned";
      readonly callId: string;
      readonly children: readonly string[];
      readonly background?: boolean;
    }
  | { readonly type: "child.settled"; readonly child: string; readonly reason: ExitReason }
  | { readonly type: "child.resumed"; readonly child: string }
  /** It reaches the agent as a `message.sent`, before its next request. */
  | { readonly type: "steer.received"; readonly text: string; readonly key?: string }
  | { readonly type: "output.accepted"; readonly output: Json }
  | { readonly type: "stop.requested"; readonly reason: ExitReason; readonly why: string }
  | { readonly type: "cost.reported"; readonly charge: Charge }
  /** What an outside worker must remember across a crash, such as the id of a remote session. */
  | {
      readonly type: "worker.noted";
      readonly notes: Readonly<Record<string, Json>>;
      /** Corrections that another host made by itself. */
      readonly loops?: number;
    }
  | { readonly type: "worker.finished"; readonly ending: Ending }
  /** One event of the judge's own conversation. */
  | { readonly type: "judge.stepped"; readonly event: TaskEvent }
  | { readonly type: "work.graded"; readonly report: Report }
  | { readonly type: "task.settled"; readonly outcome: Outcome };

/** An event as the journal holds it. `seq` counts from 1 within its task; `at` is in epoch milliseconds. */
export type JournalEvent = TaskEvent & { readonly seq: number; readonly at: number };

export type EventOf<Type extends JournalEvent["type"]> = Extract<JournalEvent, { type: Type }>;
