import { addMessage, replaceMessages, withTrimmedResults } from "./conversation.ts";
import { costOfCharge, type ModelCost, sumByModel } from "./cost.ts";
import type { EventOf, JournalEvent, TaskEvent } from "./events.ts";
import type { Charge } from "./model.ts";
import { closeSpan, keepSpanOpen, openSpan } from "./spans.ts";
import { isEndingEarly, type TaskState } from "./state.ts";
import type { Tally } from "./store.ts";

/** The tools whose effects on files only a look at the workspace can tell. */
const COMMAND_TOOLS = new Set(["terminal", "process", "execute_code"]);

/** The state of the last task in a journal, which may be a whole session's. */
export function fold(journal: readonly JournalEvent[]): TaskState {
  let state: TaskState | undefined;
  for (const event of journal) {
    if (event.type === "task.submitted") state = begin(event, state);
    if (state) apply(state, event);
  }
  if (!state) throw new Error("A journal starts with task.submitted.");
  return state;
}

function begin({ spec, at }: EventOf<"task.submitted">, earlier: TaskState | undefined): TaskState {
  if (earlier) closeOpenCalls(earlier);
  const judgedWith = spec.keepsBaseline ? earlier : undefined;
  return {
    spec,
    seq: 0,
    restartSeq: 0,
    conversation: earlier?.conversation ?? { messages: [], chars: 0 },
    openCalls: new Map(),
    scriptCalls: new Map(),
    steers: [],
    callIds: earlier?.callIds ?? new Set(),
    delegations: earlier?.delegations ?? new Map(),
    files: {
      versions: new Map(),
      commands: [],
      ...earlier?.files,
      since: at,
      written: new Set(judgedWith?.files.written),
    },
    spans: judgedWith?.spans ?? [],
    notes: earlier?.notes ?? {},
    roundNumber: 0,
    round: { replies: [], nudges: [] },
    costs: [],
    loops: 0,
    steps: 0,
    repaired: false,
    recoveries: 0,
    childCount: 0,
    baseline: judgedWith?.baseline,
    checkpoint: earlier?.checkpoint,
    endedChildren: spec.remote && (earlier?.endedChildren ?? new Map()),
    judgeJournal: [],
  };
}

/** A conversation can go on only once every call has a result. What stopped children left follows as a message. */
function closeOpenCalls({ openCalls, conversation, delegations }: TaskState): void {
  for (const { call, started } of openCalls.values()) {
    const error = started ? "The task ended during this call." : "The task ended before this call ran.";
    addMessage(conversation, { role: "tool", callId: call.id, name: call.name, text: JSON.stringify({ error }) });
  }
  for (const delegation of delegations.values()) {
    delegation.background = true;
    delegation.cutShort.clear();
  }
}

/** Updates in place, so that a step costs the same however long the journal is. No clock, randomness or I/O. */
export function apply(state: TaskState, event: JournalEvent): void {
  const { conversation } = state;
  state.seq = event.seq;
  switch (event.type) {
    case "task.submitted":
      for (const message of event.spec.history ?? []) addMessage(conversation, message);
      addMessage(conversation, { role: "user", text: event.spec.brief.text, images: event.spec.images });
      break;
    case "task.recovered":
      if (!event.waiting) state.recoveries++;
      state.restartSeq = event.seq;
      break;
    case "task.resumed":
      resume(state);
      state.restartSeq = event.seq;
      break;
    case "snapshot.taken":
      // A later one is the same baseline, rebuilt on another machine.
      state.baseline = { ...event, files: state.checkpoint?.files, ...state.baseline, snapshot: event.snapshot };
      break;
    case "checkpoint.pushed":
      if (state.checkpoint?.copy !== event.checkpoint.copy) {
        for (const open of state.openCalls.values()) open.lost = open.started;
      }
      state.checkpoint = event.checkpoint;
      break;
    case "message.sent":
      addUserMessage(state, event);
      break;
    case "model.replied":
      addReply(state, event);
      break;
    case "task.unblocked":
    case "model.retried":
      break;
    case "tool.started":
      startCall(state, event);
      break;
    case "tool.finished":
      finishCall(state, event);
      break;
    case "script.called":
      state.scriptCalls.set(event.call.id, { started: false });
      keepSpanOpen(state, event);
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
      const { children, background = false } = event;
      state.delegations.set(event.callId, { children, background, unsettled: new Set(children), cutShort: new Set() });
      state.childCount += children.length;
      break;
    }
    case "child.settled":
      state.endedChildren?.set(event.child, event.seq);
      for (const { unsettled, cutShort } of state.delegations.values()) {
        const withThisTask = event.reason === "interrupted" && isEndingEarly(state);
        if (unsettled.delete(event.child) && withThisTask) cutShort.add(event.child);
      }
      break;
    case "child.resumed":
      for (const { children, unsettled, cutShort } of state.delegations.values()) {
        if (children.includes(event.child)) unsettled.add(event.child);
        cutShort.delete(event.child);
      }
      break;
    case "steer.received":
      state.steers.push(event.text);
      break;
    case "output.accepted":
      state.output = { value: event.output };
      break;
    case "stop.requested":
      state.stop = { reason: event.reason, error: event.why, truncated: true };
      break;
    case "cost.reported":
      addCharge(state, event.charge);
      break;
    case "worker.noted":
      Object.assign(state.notes, event.notes);
      state.loops += event.loops ?? 0;
      break;
    case "worker.finished":
      state.ending = event.ending;
      break;
    case "judge.stepped": {
      state.judgeJournal.push({ ...event.event, seq: state.judgeJournal.length + 1, at: event.at });
      const charge = chargeOf(event);
      if (charge) addCharge(state, charge);
      break;
    }
    case "work.graded":
      state.judgeJournal = [];
      state.report = event.report;
      break;
    case "task.settled":
      state.outcome = event.outcome;
      break;
    default:
      event satisfies never;
  }
}

const hasAnswered = ({ round, ending }: TaskState): boolean =>
  ending !== undefined || round.replies.at(-1)?.message.calls.length === 0;

function addUserMessage(state: TaskState, { cause, text, about, callId }: EventOf<"message.sent">): void {
  addMessage(state.conversation, { role: "user", text });
  if (about) state.round.nudges.push(about);
  if (cause === "nudge") return;
  if (cause === "steer") state.steers.shift();
  if (cause === "correction") state.loops++;
  if (callId) state.delegations.delete(callId);
  // What arrives in the middle of the work joins it. After an answer, it calls for a new one.
  if (!hasAnswered(state)) return;
  if (cause === "steer" || cause === "correction") state.steps = 0;
  state.repaired = cause === "repair";
  startRound(state);
}

function startRound(state: TaskState): void {
  if (state.round.replies.some((reply) => reply.message.text)) state.earlierRound = state.round;
  state.roundNumber++;
  state.round = { replies: [], nudges: [] };
  state.ending = undefined;
  state.output = undefined;
  state.judgeJournal = [];
  state.report = undefined;
}

function resume(state: TaskState): void {
  // An outside worker's last words are journaled even when it was cut short.
  const answered = state.spec.worker
    ? state.ending?.reason === "completed"
    : state.round.replies.at(-1)?.message.calls.length === 0;
  // An answer that a stop overtook still stands; only its verification is left to do.
  if (answered && state.stop && state.stop.reason === state.outcome?.exit_reason) {
    if (state.ending?.reason !== "completed") state.ending = undefined;
    state.report = undefined;
  } else startRound(state);
  state.stop = undefined;
  state.outcome = undefined;
  state.steps = 0;
  state.repaired = false;
  state.recoveries = 0;
}

export function chargeOf(event: TaskEvent): Charge | undefined {
  if (event.type === "judge.stepped") return chargeOf(event.event);
  return "charge" in event ? event.charge : undefined;
}

function correctionsIn(event: TaskEvent): number {
  if (event.type === "worker.noted") return event.loops ?? 0;
  return event.type === "message.sent" && event.cause === "correction" ? 1 : 0;
}

/** The tally that these events lead to, or `undefined` if they leave it as it is. */
export function tallyAfter({ costs, loops, spec }: TaskState, events: readonly TaskEvent[]): Tally | undefined {
  const charges: ModelCost[] = [];
  let corrections = 0;
  for (const event of events) {
    const charge = chargeOf(event);
    if (charge) charges.push(costOfCharge(charge));
    corrections += correctionsIn(event);
  }
  if (charges.length + corrections === 0) return undefined;
  const [charge] = spec.budget ? charges : [];
  const tokens = charge?.unmeteredRequests === 0 ? charge.promptTokens + charge.completionTokens : null;
  return {
    costs: sumByModel([...costs, ...charges]),
    loops: loops + corrections,
    spent: charge && { tokens, usd: charge.estimatedUsd },
  };
}

function addCharge(state: TaskState, charge: Charge): void {
  state.costs = sumByModel([...state.costs, costOfCharge(charge)]);
}

function addReply(state: TaskState, event: EventOf<"model.replied">): void {
  const { conversation, round } = state;
  const { message, charge } = event;
  if (charge?.usage) conversation.measured = { tokens: charge.usage.promptTokens, chars: conversation.chars };
  addMessage(conversation, message);
  if (charge) addCharge(state, charge);
  round.replies.push(event);
  state.steps++;
  if (message.calls.length > 0) round.nudges = [];
  for (const [index, call] of message.calls.entries()) {
    state.openCalls.set(call.id, { call, place: `${event.seq}-${index}`, started: false });
    state.callIds.add(call.id);
  }
  state.recoveries = 0;
}

function startCall(state: TaskState, { callId, at, snapshot }: EventOf<"tool.started">): void {
  const inScript = state.scriptCalls.get(callId);
  if (inScript) inScript.started = true;
  const open = state.openCalls.get(callId);
  if (!open) return;
  open.started = true;
  openSpan(state, open, snapshot);
  if (COMMAND_TOOLS.has(open.call.name))
    state.files.commands.push({ from: at, to: Number.POSITIVE_INFINITY, arguments: open.call.arguments });
}

function finishCall(state: TaskState, event: EventOf<"tool.finished">): void {
  const { callId, name, output, read, wrote } = event;
  const { versions, written, commands } = state.files;
  const command = commands.at(-1);
  if (command && COMMAND_TOOLS.has(name) && state.openCalls.get(callId)?.started) command.to = event.at;
  for (const seen of [read, wrote])
    if (seen) for (const [path, version] of Object.entries(seen)) versions.set(path, version);
  for (const path in wrote) written.add(path);
  state.recoveries = 0;
  if (event.script) {
    state.scriptCalls.set(callId, { started: true, output });
    return;
  }
  addMessage(state.conversation, { role: "tool", callId, name, text: output });
  closeSpan(state, event);
  state.openCalls.delete(callId);
  state.scriptCalls.clear();
  if (!state.delegations.get(callId)?.background) state.delegations.delete(callId);
}
