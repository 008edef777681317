import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { TaskEvent } from "../../core/events.ts";
import type { Charge, Usage } from "../../core/model.ts";
import { type Mask, MaskedStream } from "../../core/secrets.ts";
import type { TaskContext } from "../../core/worker.ts";
import { describe, fieldsOf, resultOf, withShownCommand } from "./calls.ts";

interface Call {
  known: ToolCallUpdate;
  /** Set once it is in the journal. */
  entry?: { readonly id: string; readonly name: string };
  isOver?: boolean;
}

const UNFINISHED = JSON.stringify({ error: "The agent never reported how this call ended." });

/** Turns the updates of one turn into events. */
export class TurnJournal {
  readonly task: TaskContext;
  /** What the agent has said since its last call. */
  #text = "";
  readonly #mask: Mask;
  readonly #said: MaskedStream;
  readonly #calls = new Map<string, Call>();
  readonly #prefix: string;
  #count = 0;
  #queue: TaskEvent[] = [];
  #written: Promise<void> = Promise.resolve();
  #usage: Usage | null = null;
  #requests = 0;
  #sessionUsd = 0;

  constructor(task: TaskContext, mask: Mask) {
    this.task = task;
    this.#mask = mask;
    this.#said = new MaskedStream(mask);
    // Agents reuse their ids, and ours are unique within the session.
    this.#prefix = `acp_${task.state.callIds.size}`;
  }

  update(update: SessionUpdate): void {
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      this.#text += update.content.text;
      this.#addUsage(update._meta?.usage);
      this.task.progress(this.#said.push(update.content.text));
      return;
    }
    this.task.progress();
    if (update.sessionUpdate === "usage_update" && update.cost?.currency === "USD") {
      this.#sessionUsd = update.cost.amount;
    }
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    if (update.sessionUpdate === "tool_call" && this.#calls.get(update.toolCallId)?.isOver) {
      this.#calls.delete(update.toolCallId);
    }
    const call = this.#merge(update);
    const { status, rawInput } = call.known;
    if (status === "completed" || status === "failed") {
      this.#finish(call, JSON.stringify(resultOf(call.known, this.#mask)));
    } else if (status === "in_progress" && Object.keys(fieldsOf(rawInput)).length > 0) this.#start(call);
  }

  /** All that is known of a call that the agent asks leave for. */
  asked(update: ToolCallUpdate): ToolCallUpdate {
    if (this.#calls.get(update.toolCallId)?.isOver) this.#calls.delete(update.toolCallId);
    return this.#merge(update).known;
  }

  refused(update: ToolCallUpdate): void {
    this.#finish(this.#merge(update), JSON.stringify({ error: "Refused: the task's toolsets do not allow it." }));
  }

  /** Closes the open calls, and resolves with the agent's last words once all before them is on disk. */
  async close(): Promise<string> {
    const text = this.#takeText();
    for (const call of this.#calls.values()) this.#finish(call, UNFINISHED);
    await this.#written;
    return text;
  }

  /** The turn's cost, and a note of how much of the session's running total is now charged. */
  bill(response: unknown): { charge: Charge; note: TaskEvent } {
    const { spec, notes, conversation } = this.task.state;
    const { usage: reported, _meta } = fieldsOf(response);
    // Gemini CLI's own count is of the whole turn.
    const { input_tokens, output_tokens } = fieldsOf(fieldsOf(fieldsOf(_meta).quota).token_count);
    if (!this.#usage) this.#addUsage({ inputTokens: input_tokens, outputTokens: output_tokens });
    // The count that ends a turn is of its last request for some agents, and of the whole session for others.
    // The two agree only for a session's first request.
    const isOnlyRequest = conversation.messages.every(({ role }) => role === "user");
    if (!this.#usage && isOnlyRequest) this.#addUsage(reported);
    const charged = Number(notes.acpUsd ?? 0);
    // A total starts again when the agent does. One of zero comes from an agent that knows no price.
    const usd = (this.#sessionUsd >= charged ? this.#sessionUsd - charged : this.#sessionUsd) || null;
    return {
      charge: {
        model: spec.worker ?? "worker",
        provider: "worker",
        usage: this.#usage,
        usd,
        requests: this.#requests || undefined,
      },
      note: { type: "worker.noted", notes: { acpUsd: this.#sessionUsd || charged } },
    };
  }

  #addUsage(reported: unknown): void {
    const { inputTokens, outputTokens } = fieldsOf(reported);
    if (typeof inputTokens !== "number" || typeof outputTokens !== "number" || inputTokens + outputTokens <= 0) return;
    this.#requests++;
    this.#usage = {
      promptTokens: (this.#usage?.promptTokens ?? 0) + inputTokens,
      completionTokens: (this.#usage?.completionTokens ?? 0) + outputTokens,
    };
  }

  #merge(update: ToolCallUpdate): Call {
    const call = this.#calls.get(update.toolCallId) ?? { known: withShownCommand(update) };
    call.known = { ...call.known, ...Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)) };
    this.#calls.set(update.toolCallId, call);
    return call;
  }

  #start(call: Call): NonNullable<Call["entry"]> {
    if (call.entry) return call.entry;
    const { name, input } = describe(call.known);
    const id = `${this.#prefix}_${++this.#count}`;
    const masked = JSON.stringify(input, (_, value) => (typeof value === "string" ? this.#mask(value) : value));
    const calls = [{ id, name, arguments: masked }];
    this.#write({ type: "model.replied", message: { role: "assistant", text: this.#takeText(), calls } });
    this.#write({ type: "tool.started", callId: id });
    call.entry = { id, name };
    return call.entry;
  }

  #finish(call: Call, output: string): void {
    if (call.isOver) return;
    const { id, name } = this.#start(call);
    this.#write({ type: "tool.finished", callId: id, name, output });
    call.isOver = true;
    call.known = { toolCallId: call.known.toolCallId };
  }

  #takeText(): string {
    this.task.progress(this.#said.end());
    const text = this.#mask(this.#text);
    this.#text = "";
    return text;
  }

  /** Whatever arrives during one write goes into the next, together. `close` reports a failure. */
  #write(event: TaskEvent): void {
    if (this.#queue.push(event) > 1) return;
    this.#written = this.#written.then(() => this.task.record(...this.#queue.splice(0)));
    this.#written.catch(() => {});
  }
}

/** For the calls that a crash left open. */
export const closeOpenCalls = ({ state }: TaskContext): TaskEvent[] =>
  [...state.openCalls.values()].map(({ call }) => ({
    type: "tool.finished",
    callId: call.id,
    name: call.name,
    output: UNFINISHED,
  }));
