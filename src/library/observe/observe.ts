import { messageOf } from "../../core/errors.ts";
import type { JournalEvent } from "../../core/events.ts";
import type { Store } from "../../core/store.ts";
import type { TaskContext } from "../../core/worker.ts";
import type { Setup } from "../setup.ts";
import { Counters } from "./counters.ts";
import type { Metric } from "./series.ts";
import type { Tracing } from "./tracing.ts";

/** Turns a runner's events into metrics and, if a collector is named, into traces. */
export class Observer {
  readonly #setup: Setup;
  readonly #store: Store;
  readonly #counters = new Counters();
  readonly #endpoint?: string;
  #tracing?: Promise<Tracing | undefined>;
  #census?: () => Promise<Metric[]>;
  #hasWarned = false;

  constructor(setup: Setup, store: Store) {
    this.#setup = setup;
    this.#store = store;
    this.#endpoint = tracesEndpoint(setup.settings.env);
  }

  see(task: TaskContext, events: readonly JournalEvent[]): void {
    this.#counters.see(task, events);
    const endpoint = this.#endpoint;
    if (!endpoint) return;
    const now = Date.now();
    this.#tracing ??= import("./tracing.ts")
      .then(({ Tracing }) => new Tracing(this.#setup, this.#store, endpoint, this.#warn))
      .catch(this.#warn);
    this.#tracing.then((tracing) => tracing?.see(task, events, now)).catch(this.#warn);
  }

  async metrics(): Promise<Metric[]> {
    const { censusOf } = await import("./census.ts");
    this.#census ??= censusOf(this.#store);
    return [...(await this.#census()), ...this.#counters.metrics];
  }

  /** Sends the spans that are left, and waits a few seconds at most. */
  async close(): Promise<void> {
    await (await this.#tracing)?.close().catch(this.#warn);
  }

  readonly #warn = (error: unknown): undefined => {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    const { notify, mask } = this.#setup;
    notify(
      mask(`Traces were not sent: ${messageOf(error)}. Check the collector and the OTEL_EXPORTER_OTLP_ variables.`),
    );
  };
}

function tracesEndpoint(env: Setup["settings"]["env"]): string | undefined {
  const says = (name: string, word: string) => env[name]?.trim().toLowerCase() === word;
  if (says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none")) return undefined;
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim();
  return env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || (base && `${base.replace(/\/$/, "")}/v1/traces`);
}
