import type { Conversation } from "./conversation.ts";
import type { ModelCost } from "./cost.ts";
import type { EventOf, JournalEvent, Nudge } from "./events.ts";
import type { Json, ToolCall } from "./message.ts";
import type { Report } from "./report.ts";
import type { Checkpoint, Ending, Outcome, TaskSpec } from "./task.ts";

/** A call that the model asked for and that has no result yet. */
export interface OpenCall {
  readonly call: ToolCall;
  /** Its place in the journal, which names it for good. */
  readonly place: string;
  /** Its intent is journaled, so its effects may have happened. */
  started: boolean;
  /** It was started in a worktree that the task has since left, so nothing here can tell how it ended. */
  lost?: boolean;
  /** The span that ends with it. */
  span?: Span;
}

/** A stretch of time in which the task may have changed any file, with snapshots of its ends where they were taken. */
export interface Span {
  readonly from: number;
  to: number;
  readonly before?: string;
  after?: string;
}

/** A call that a running script made. Its result is kept until the script ends, for a replay after a crash. */
interface ScriptCall {
  started: boolean;
  output?: string;
}

/** The children of one call, until their results have reached the agent. */
interface Delegation {
  readonly children: readonly string[];
  /** The results go in a message of their own, not in the call's result. */
  background: boolean;
  readonly unsettled: Set<string>;
  /** Those that were stopped because this task ended, and so go on when it does. */
  readonly cutShort: Set<string>;
}

/** One stretch of work: from what the agent was last told, to its answer. */
export interface Round {
  readonly replies: EventOf<"model.replied">[];
  /** Those sent since the last tool call. */
  nudges: Nudge[];
}

/** All that is known of a task, as a fold over its journal. */
export interface TaskState {
  readonly spec: TaskSpec;
  /** Of the last event. */
  seq: number;
  /** Of the last takeover or resume, or 0. */
  restartSeq: number;
  readonly conversation: Conversation;
  readonly openCalls: Map<string, OpenCall>;
  readonly scriptCalls: Map<string, ScriptCall>;
  /** Received, and not yet told to the agent. */
  readonly steers: string[];
  readonly callIds: Set<string>;
  readonly delegations: Map<string, Delegation>;
  readonly files: {
    readonly since: number;
    readonly versions: Map<string, string>;
    readonly written: Set<string>;
    readonly commands: { readonly from: number; to: number; readonly arguments: string }[];
  };
  /** Of its commands, and of other calls that do not say what they write. */
  readonly spans: Span[];
  /** The outside worker's, over the whole session. A later note replaces an earlier one of its name. */
  readonly notes: Record<string, Json>;
  round: Round;
  roundNumber: number;
  /** The last round that said anything, for the partial answer of one that did not. */
  earlierRound?: Round;
  costs: readonly ModelCost[];
  loops: number;
  /** Replies since a person or the verifier last gave the agent more to do. */
  steps: number;
  /** It has had its one chance to mend an answer that misses the schema. */
  repaired: boolean;
  /** The answer, parsed, once it has matched the schema. */
  output?: { readonly value: Json };
  /** Since the last step forward. */
  recoveries: number;
  childCount: number;
  /** The workspace before the first effect. With a remote, `files` is the git tree to rebuild it from. */
  baseline?: EventOf<"snapshot.taken"> & { readonly files?: string };
  /** With a remote: the session's last checkpoint, and the `seq` at which each of its children last ended. */
  checkpoint?: Checkpoint;
  readonly endedChildren?: Map<string, number>;
  /** The judge's conversation about the work as it now stands. */
  judgeJournal: JournalEvent[];
  stop?: Ending;
  ending?: Ending;
  report?: Report;
  outcome?: Outcome;
}

export const isEndingEarly = ({ stop, ending }: Readonly<TaskState>): boolean =>
  stop !== undefined || (ending !== undefined && ending.reason !== "completed");
