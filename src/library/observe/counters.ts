import type { EventOf, JournalEvent, TaskEvent } from "../../core/events.ts";
import { chargeOf } from "../../core/fold.ts";
import type { Charge } from "../../core/model.ts";
import { statusOf, type TaskSpec } from "../../core/task.ts";
import type { TaskContext } from "../../core/worker.ts";
import { type Labels, type Metric, Series } from "./series.ts";

const HELP = {
  tasks_ended: "Tasks that this process ended.",
  model_requests: "Model requests that were answered.",
  model_unpriced_requests: "Requests of unknown price, which the dollars leave out.",
  model_unmetered_requests: "Requests that reported no usage, which the tokens leave out.",
  model_tokens: "Tokens. Input includes cached tokens.",
  model_cost_usd: "Estimated US dollars, of the requests whose price is known.",
  model_retries: "Model requests that failed and were sent again.",
  tool_calls: "Tool calls that finished.",
  corrections: "Corrections that the verifier sent.",
  recoveries: "Tasks taken over from a runner that had died or frozen.",
};
type Name = keyof typeof HELP;

const UNLABELLED: readonly Name[] = ["model_retries", "corrections", "recoveries"];
const BUCKET_SECONDS = [1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 14_400, Number.POSITIVE_INFINITY];

/** A claim hands over the whole journal. Anything else is news. */
export const isClaim = (events: readonly JournalEvent[]): boolean => events[0]?.seq === 1;

/** The tool refused or threw. A command that exits with 1 has not failed in this sense. */
export const hasFailed = ({ output }: { readonly output: string }): boolean => output.startsWith('{"error":"');

/** A model may call any name, but an outside worker's tools are its own. */
export const toolLabel = (spec: TaskSpec, name: string): string =>
  spec.worker || spec.tools.includes(name) ? name : "other";

/** What this process has done since it started. Each event is counted by the one runner that commits it. */
export class Counters {
  readonly #series = new Map<Name, Series>();
  readonly #durations = { buckets: BUCKET_SECONDS.map((bound) => ({ bound, count: 0 })), sum: 0, count: 0 };
  /** The last recovery counted for each unfinished task that has had one. */
  readonly #recoveredAt = new Map<string, number>();

  see(task: TaskContext, events: readonly JournalEvent[]): void {
    if (isClaim(events)) this.#countRecovery(task, events);
    else {
      for (const event of events) {
        if (event.type === "task.settled") this.#countEnding(task, event);
        else this.#count(task.state.spec, event);
      }
    }
  }

  get metrics(): Metric[] {
    const counters = (Object.keys(HELP) as Name[]).map((name): Metric => {
      const samples = this.#series.get(name)?.samples ?? (UNLABELLED.includes(name) ? [{ labels: {}, value: 0 }] : []);
      return { name: `depute_${name}_total`, type: "counter", help: HELP[name], samples };
    });
    const { buckets, sum, count } = this.#durations;
    const samples = [
      ...buckets.map(({ bound, count: value }) => {
        return { suffix: "_bucket", labels: { le: Number.isFinite(bound) ? String(bound) : "+Inf" }, value };
      }),
      { suffix: "_sum", labels: {}, value: sum },
      { suffix: "_count", labels: {}, value: count },
    ];
    const help = "From a task's submission to its end.";
    return [...counters, { name: "depute_task_duration_seconds", type: "histogram", help, samples }];
  }

  #add(name: Name, labels?: Labels, amount?: number): void {
    const series = this.#series.get(name) ?? new Series();
    series.add(labels, amount);
    this.#series.set(name, series);
  }

  #count(spec: TaskSpec, event: TaskEvent): void {
    const charge = chargeOf(event);
    if (charge) this.#countCharge(charge);
    else if ((event.type === "judge.stepped" ? event.event : event).type === "model.retried") {
      this.#add("model_retries");
    } else if (event.type === "message.sent" && event.cause === "correction") this.#add("corrections");
    else if (event.type === "tool.finished") {
      this.#add("tool_calls", { tool: toolLabel(spec, event.name), outcome: hasFailed(event) ? "error" : "ok" });
    }
  }

  #countCharge({ model, usage, usd, requests = 1 }: Charge): void {
    this.#add("model_requests", { model }, requests);
    this.#add("model_unpriced_requests", { model }, usd === null ? requests : 0);
    this.#add("model_unmetered_requests", { model }, usage ? 0 : requests);
    if (usd !== null) this.#add("model_cost_usd", { model }, usd);
    if (!usage) return;
    this.#add("model_tokens", { model, type: "input" }, usage.promptTokens);
    this.#add("model_tokens", { model, type: "output" }, usage.completionTokens);
  }

  /** The store writes a recovery while nobody holds the task, so only a claim shows it. */
  #countRecovery({ id, state }: TaskContext, journal: readonly JournalEvent[]): void {
    const recovery = state.recoveries > 0 && journal.findLast(({ type }) => type === "task.recovered");
    if (!recovery || this.#recoveredAt.get(id) === recovery.seq) return;
    this.#recoveredAt.set(id, recovery.seq);
    this.#add("recoveries");
  }

  #countEnding({ id, state }: TaskContext, { outcome, at }: EventOf<"task.settled">): void {
    this.#recoveredAt.delete(id);
    const verdict = outcome.report?.confidence ?? "none";
    this.#add("tasks_ended", { status: statusOf(outcome.exit_reason), door: state.spec.door, verdict });
    const seconds = Math.max(0, at - state.files.since) / 1000;
    for (const bucket of this.#durations.buckets) if (seconds <= bucket.bound) bucket.count++;
    this.#durations.sum += seconds;
    this.#durations.count++;
  }
}
