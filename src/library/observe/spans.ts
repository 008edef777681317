import type { Attributes } from "@opentelemetry/api";
import type { JournalEvent, TaskEvent } from "../../core/events.ts";
import { chargeOf } from "../../core/fold.ts";
import type { ToolCall } from "../../core/message.ts";
import type { Charge } from "../../core/model.ts";
import type { Outcome, TaskSpec } from "../../core/task.ts";
import { hasFailed, toolLabel } from "./counters.ts";

/** A finished span. A key names one for good, on any machine. Times are in epoch milliseconds. */
export interface SpanRecord {
  readonly key: string;
  /** Absent for a task's first span, whose parent, if any, is in another journal. */
  readonly parent?: string;
  readonly operation: "invoke_agent" | "chat" | "execute_tool";
  readonly subject: string;
  readonly start: number;
  readonly end: number;
  readonly attributes: Attributes;
  readonly error?: string;
  readonly marks?: readonly { readonly name: string; readonly at: number }[];
}

/** Makes a text fit to leave the machine. Absent unless the user has opted in to content. */
export type Reveal = ((text: string) => string) | undefined;

export const callKey = (taskId: string, callId: string): string => `${taskId} call ${callId}`;

/** Others write these while a request is in flight, so they say nothing of when it began. */
const ASIDES = new Set<TaskEvent["type"]>(["model.retried", "steer.received", "child.settled", "stop.requested"]);
const MARKS = new Set<TaskEvent["type"]>(["task.recovered", "model.retried", "steer.received", "stop.requested"]);
const MOST_MARKS = 128;

interface OpenCall {
  readonly call: ToolCall;
  readonly byJudge: boolean;
  readonly script?: string;
  key: string;
  start: number;
}

/** A fold from one task's journal to its spans. Replaying the journal restores it after a crash. */
export class TaskSpans {
  /** When the next request can have begun. */
  readyAt = 0;
  readonly #id: string;
  readonly #spec: TaskSpec;
  readonly #calls = new Map<string, OpenCall>();
  #key: string;
  #start = 0;
  #marks: { name: string; at: number }[] = [];

  constructor(id: string, spec: TaskSpec) {
    this.#id = id;
    this.#key = id;
    this.#spec = spec;
  }

  /** The spans that this event ends. */
  after(outer: JournalEvent, reveal?: Reveal): SpanRecord[] {
    const { at, seq } = outer;
    const byJudge = outer.type === "judge.stepped";
    const event = byJudge ? outer.event : outer;
    const spans: SpanRecord[] = [];
    const charge = chargeOf(event);
    if (charge) spans.push(this.#chat(outer, event, charge, reveal));
    if (!ASIDES.has(event.type)) this.readyAt = at;
    const isCorrection = event.type === "message.sent" && event.cause === "correction";
    if ((isCorrection || MARKS.has(event.type)) && this.#marks.length < MOST_MARKS) {
      this.#marks.push({ name: `depute.${isCorrection ? "correction" : event.type}`, at });
    }

    const nameOf = (callId: string) => `${byJudge} ${callId}`;
    const open = (call: ToolCall, script?: string) => {
      // Each hearing of the judge is a conversation of its own, and may use an id again.
      const key = callKey(this.#id, byJudge ? `${seq} ${call.id}` : call.id);
      this.#calls.set(nameOf(call.id), { call, byJudge, script, key, start: at });
    };
    const current = "callId" in event && event.callId ? this.#calls.get(nameOf(event.callId)) : undefined;
    if (outer.type === "task.submitted") this.#start = at;
    else if (outer.type === "task.resumed") this.#resume(outer);
    else if (outer.type === "task.settled") spans.push(...this.#end(outer.outcome, at, reveal));
    else if (event.type === "model.replied") for (const call of event.message.calls) open(call);
    else if (event.type === "script.called") open(event.call, event.script);
    else if (event.type === "tool.started" && current) current.start = at;
    else if (event.type === "tool.finished" && current) {
      this.#calls.delete(nameOf(event.callId));
      spans.push(this.#tool(current, at, hasFailed(event) ? "tool_error" : undefined, reveal, event.output));
    }
    return spans;
  }

  /** A span cannot end twice, so what goes on gets new ones, under the task's first. */
  #resume({ seq, at }: JournalEvent): void {
    this.#key = `${this.#id} resumed ${seq}`;
    this.#start = at;
    this.#marks = [];
    for (const open of this.#calls.values()) {
      Object.assign(open, { key: `${open.key} resumed ${seq}`, start: at });
    }
  }

  #chat({ seq, at, type }: JournalEvent, event: TaskEvent, charge: Charge, reveal: Reveal): SpanRecord {
    const { model, provider, usage, usd } = charge;
    const reply = event.type === "model.replied" ? event : undefined;
    const reason = reply?.cutOff ? "length" : reply?.message.calls.length ? "tool_call" : "stop";
    const attributes = {
      "gen_ai.provider.name": provider,
      "gen_ai.request.model": model,
      "gen_ai.response.finish_reasons": reply && [reason],
      "gen_ai.usage.input_tokens": usage?.promptTokens,
      "gen_ai.usage.output_tokens": usage?.completionTokens,
      "gen_ai.usage.cache_read.input_tokens": usage?.cacheReadTokens,
      "gen_ai.usage.cache_creation.input_tokens": usage?.cacheWriteTokens,
      "gen_ai.output.messages": reply && reveal && messages("assistant", reveal(reply.message.text), reason),
      "depute.cost.usd": usd ?? undefined,
      "depute.judge": type === "judge.stepped" || undefined,
    };
    const [key, parent] = [`${this.#id} chat ${seq}`, this.#key];
    return { key, parent, operation: "chat", subject: model, start: this.readyAt, end: at, attributes };
  }

  #tool(open: OpenCall, end: number, error: string | undefined, reveal: Reveal, output?: string): SpanRecord {
    const { call, key, start, script, byJudge } = open;
    const subject = byJudge ? call.name : toolLabel(this.#spec, call.name);
    const attributes = {
      "gen_ai.tool.name": subject,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": call.id,
      "gen_ai.tool.call.arguments": reveal?.(call.arguments),
      "gen_ai.tool.call.result": output && reveal?.(output),
      "depute.judge": byJudge || undefined,
    };
    const parent = script ? callKey(this.#id, script) : this.#key;
    return { key, parent, operation: "execute_tool", subject, start, end, attributes, error };
  }

  #end({ exit_reason, report, result }: Outcome, end: number, reveal: Reveal): SpanRecord[] {
    const { worker = "depute", door, brief } = this.#spec;
    const error = exit_reason === "completed" ? undefined : exit_reason;
    const attributes = {
      "gen_ai.provider.name": worker,
      "gen_ai.agent.name": worker,
      "gen_ai.input.messages": reveal && messages("user", reveal(brief.text)),
      "gen_ai.output.messages": reveal && messages("assistant", reveal(result), error ? "error" : "stop"),
      "depute.door": door,
      "depute.exit_reason": exit_reason,
      "depute.verdict": report?.confidence,
    };
    const [key, start, marks] = [this.#key, this.#start, this.#marks];
    const parent = key === this.#id ? undefined : this.#id;
    return [
      ...[...this.#calls.values()].map((open) => this.#tool(open, end, "unfinished", reveal)),
      { key, parent, operation: "invoke_agent", subject: worker, start, end, attributes, error, marks },
    ];
  }
}

const messages = (role: string, content: string, finish_reason?: string): string =>
  JSON.stringify([{ role, parts: [{ type: "text", content }], finish_reason }]);
