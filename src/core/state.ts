import { addMessage, type Conversation, replaceMessages, withTrimmedResults } from "./conversation.ts";
import { costOfCharge, type ModelCost, sumByModel } from "./cost.ts";
import type { JournalEvent, Nudge, TaskEvent } from "./events.ts";
import type { ToolCall } from "./message.ts";
import type { Charge } from "./model.ts";
import type { Report } from "./report.ts";
import type { Tally } from "./store.ts";
import type { Ending, Outcome, TaskSpec } from "./task.ts";

type EventOf<Type extends JournalEvent["type"]> = Extract<JournalEvent, { type: Type }>;

/** A call that the model asked for and that has no result yet. */
export interface OpenCall {
  readonly call: ToolCall;
  /** Its place in the journal, which names it for good. */
  readonly place: string;
  /** Its intent is journaled, so its effects may have happened. */
  started: boolean;
}

/** The children of one call, until their results have reached the agent. */
export interface Delegation {
  readonly children: readonly string[];
  readonly unsettled: Set<string>;
  /** Those that were stopped because this task ended, and so go on when it does. */
  readonly cutShort: Set<string>;
}

/** One stretch of work: from the brief, a correction or a resume, to an ending. Its limits start afresh. */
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
  readonly conversation: Conversation;
  readonly openCalls: Map<string, OpenCall>;
  readonly callIds: Set<string>;
  readonly delegations: Map<string, Delegation>;
  readonly files: {
    readonly since: number;
    readonly versions: Map<string, string>;
    readonly written: Set<string>;
    readonly commands: { readonly from: number; to: number }[];
  };
  round: Round;
  /** The last round that said anything, for the partial answer of one that did not. */
  earlierRound?: Round;
  costs: readonly ModelCost[];
  loops: number;
  /** Since the last step forward. */
  recoveries: number;
  delegated: boolean;
  snapshot?: string;
  stop?: Ending;
  ending?: Ending;
  report?: Report;
  outcome?: Outcome;
}

/** The tools whose effects on files only a look at the workspace can tell. */
const COMMAND_TOOLS = new Set(["terminal", "process", "execute_code"]);

export function fold(journal: readonly JournalEvent[]): TaskState {
  const [first] = journal;
  if (first?.type !== "task.submitted") throw new Error("A journal starts with task.submitted.");
  const state: TaskState = {
    spec: first.spec,
    seq: 0,
    conversation: { messages: [], chars: 0 },
    openCalls: new Map(),
    callIds: new Set(),
    delegations: new Map(),
    files: { since: first.at, versions: new Map(), written: new Set(), commands: [] },
    round: { replies: [], nudges: [] },
    costs: [],
    loops: 0,
    recoveries: 0,
    delegated: false,
  };
  for (const event of journal) apply(state, event);
  return state;
}

/** Updates in place, so that a step costs the same however long the journal is. No clock, randomness or I/O. */
export function apply(state: TaskState, event: JournalEvent): void {
  const { conversation } = state;
  state.seq = event.seq;
  switch (event.type) {
    case "task.submitted":
      addMessage(conversation, { role: "user", text: event.spec.brief.text });
      break;
    case "task.recovered":
      state.recoveries++;
      break;
    case "task.resumed":
      resume(state);
      break;
    case "snapshot.taken":
      state.snapshot = event.snapshot;
      break;
    case "message.sent":
      addMessage(conversation, { role: "user", text: event.text });
      if (event.about) state.round.nudges.push(event.about);
      if (event.cause === "correction") state.loops++;
      if (event.cause !== "nudge") startRound(state);
      break;
    case "model.replied":
      addReply(state, event);
      break;
    case "model.retried":
      break;
    case "tool.started":
      startCall(state, event);
      break;
    case "tool.finished":
      finishCall(state, event);
      break;
    case "context.trimmed":
      replaceMessages(conversation, withTrimmedResults(conversation.messages, event.before, event.chars));
      break;
    case "context.compacted": {
      const text = `${state.spec.brief.text}\n\n# Your notes on the work so far\n${event.summary}`;
      replaceMessages(conversation, [{ role: "user", text }, ...conversation.messages.slice(event.before)]);
      addCharge(state, event.charge);
      break;
    }
    case "children.spawned": {
      const { children } = event;
      state.delegations.set(event.callId, { children, unsettled: new Set(children), cutShort: new Set() });
      state.delegated = true;
      break;
    }
    case "child.settled":
      for (const { unsettled, cutShort } of state.delegations.values()) {
        const withThisTask = event.reason === "interrupted" && (state.stop ?? state.ending);
        if (unsettled.delete(event.child) && withThisTask) cutShort.add(event.child);
      }
      break;
    case "child.resumed":
      for (const { children, unsettled, cutShort } of state.delegations.values()) {
        if (children.includes(event.child)) unsettled.add(event.child);
        cutShort.delete(event.child);
      }
      break;
    case "stop.requested":
      state.stop = { reason: event.reason, error: event.why, truncated: true };
      break;
    case "worker.finished":
      state.ending = event.ending;
      break;
    case "work.graded":
      state.report = event.report;
      break;
    case "task.settled":
      state.outcome = event.outcome;
      break;
    default:
      event satisfies never;
  }
}

function startRound(state: TaskState): void {
  if (state.round.replies.some((reply) => reply.message.text)) state.earlierRound = state.round;
  state.round = { replies: [], nudges: [] };
  state.ending = undefined;
  state.report = undefined;
}

function resume(state: TaskState): void {
  const answered = state.round.replies.at(-1)?.message.calls.length === 0;
  // An answer that a stop overtook still stands; only its verification is left to do.
  if (answered && state.stop && state.stop.reason === state.outcome?.exit_reason) {
    if (state.ending?.reason !== "completed") state.ending = undefined;
    state.report = undefined;
  } else startRound(state);
  state.stop = undefined;
  state.outcome = undefined;
  state.recoveries = 0;
}

/** The tally that these events lead to, or `undefined` if they leave it as it is. */
export function tallyAfter({ costs, loops }: TaskState, events: readonly TaskEvent[]): Tally | undefined {
  const charges = events.flatMap((event) => ("charge" in event ? [costOfCharge(event.charge)] : []));
  const corrections = events.filter((event) => event.type === "message.sent" && event.cause === "correction");
  if (charges.length + corrections.length === 0) return undefined;
  return { costs: sumByModel([...costs, ...charges]), loops: loops + corrections.length };
}

function addCharge(state: TaskState, charge: Charge): void {
  state.costs = sumByModel([...state.costs, costOfCharge(charge)]);
}

function addReply(state: TaskState, event: EventOf<"model.replied">): void {
  const { conversation, round } = state;
  const { message, charge } = event;
  if (charge.usage) conversation.measured = { tokens: charge.usage.promptTokens, chars: conversation.chars };
  addMessage(conversation, message);
  addCharge(state, charge);
  round.replies.push(event);
  if (message.calls.length > 0) round.nudges = [];
  for (const [index, call] of message.calls.entries()) {
    state.openCalls.set(call.id, { call, place: `${event.seq}-${index}`, started: false });
    state.callIds.add(call.id);
  }
  state.recoveries = 0;
}

function startCall(state: TaskState, { callId, at }: EventOf<"tool.started">): void {
  const open = state.openCalls.get(callId);
  if (!open) return;
  open.started = true;
  if (COMMAND_TOOLS.has(open.call.name)) state.files.commands.push({ from: at, to: Number.POSITIVE_INFINITY });
}

function finishCall(state: TaskState, event: EventOf<"tool.finished">): void {
  const { callId, name, output, read, wrote } = event;
  const { versions, written, commands } = state.files;
  const command = commands.at(-1);
  if (command && COMMAND_TOOLS.has(name) && state.openCalls.get(callId)?.started) command.to = event.at;
  for (const [path, version] of Object.entries({ ...read, ...wrote })) versions.set(path, version);
  for (const path in wrote) written.add(path);
  addMessage(state.conversation, { role: "tool", callId, name, text: output });
  state.openCalls.delete(callId);
  state.delegations.delete(callId);
  state.recoveries = 0;
}
