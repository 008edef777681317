import { setTimeout as sleep } from "node:timers/promises";
import type { JournalEvent } from "../../core/events.ts";
import type { Store } from "../../core/store.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Setup } from "../setup.ts";
import { isClaim } from "./counters.ts";
import { EXPORT_MS, openSink, type SpanSink } from "./otlp.ts";
import { callKey, type Reveal, type SpanRecord, TaskSpans } from "./spans.ts";

const LONGEST_CONTENT = 8000;
const MOST_REMEMBERED = 20_000;

/** Sends a span for each task, request and call that ends in this process. */
export class Tracing {
  readonly #store: Store;
  readonly #sink: SpanSink;
  readonly #reveal: Reveal;
  readonly #warn: (error: unknown) => void;
  readonly #tasks = new WeakMap<TaskContext, TaskSpans>();
  /** The call that started each child. It only saves reading the parent's journal once for each of them. */
  readonly #origins = new Map<string, string>();
  #lookups = Promise.resolve();

  constructor({ settings: { env }, mask }: Setup, store: Store, endpoint: string, warn: (error: unknown) => void) {
    this.#store = store;
    this.#warn = warn;
    this.#sink = openSink(endpoint, env, warn);
    const capture = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.trim() ?? "";
    const isWanted = /^(true|span_only|span_and_event)$/i.test(capture);
    this.#reveal = isWanted ? (text) => mask(text).slice(0, LONGEST_CONTENT) : undefined;
  }

  see(task: TaskContext, events: readonly JournalEvent[], now: number): void {
    if (isClaim(events)) {
      const spans = new TaskSpans(task.id, task.state.spec);
      // The journal is its whole session's, and what ended before this claim has been sent.
      for (const event of events.slice(events.findLastIndex(({ seq }) => seq === 1))) spans.after(event);
      spans.readyAt = now;
      this.#tasks.set(task, spans);
      return;
    }
    this.#rememberOrigins(task.id, events);
    const spans = this.#tasks.get(task);
    for (const event of events) for (const span of spans?.after(event, this.#reveal) ?? []) this.#send(task, span);
  }

  async close(): Promise<void> {
    const flushed = this.#lookups.then(() => this.#sink.close());
    await Promise.race([flushed, sleep(EXPORT_MS + 100, undefined, { ref: false })]);
  }

  #send({ id, rootId, sessionId }: TaskContext, record: SpanRecord): void {
    const attributes = { ...record.attributes, "gen_ai.conversation.id": sessionId, "depute.task.id": id };
    const send = (parent?: string) => this.#sink.send(rootId, { ...record, attributes, parent });
    if (record.parent || id === rootId) send(record.parent);
    else this.#lookups = this.#lookups.then(async () => send(await this.#originOf(id))).catch(this.#warn);
  }

  async #originOf(child: string): Promise<string | undefined> {
    const parent = !this.#origins.has(child) && (await this.#store.task(child))?.parentId;
    if (parent) this.#rememberOrigins(parent, await this.#store.events(parent, 0));
    return this.#origins.get(child);
  }

  #rememberOrigins(parent: string, events: readonly JournalEvent[]): void {
    const spawns = events.filter((event) => event.type === "children.spawned");
    if (spawns.length > 0 && this.#origins.size > MOST_REMEMBERED) this.#origins.clear();
    for (const { children, callId } of spawns) {
      for (const child of children) this.#origins.set(child, callKey(parent, callId));
    }
  }
}
