import { type ModelCost, sumByModel } from "../../core/cost.ts";
import type { Transcript, TranscriptCall } from "../../core/transcript.ts";
import { describeCall } from "./calls.ts";
import { type Asked, type Result, resultIn } from "./results.ts";
import { idOf, objectOf, type Row, rowsOf, stringOf } from "./values.ts";

/** Where a message stands in its transcript. */
export interface Place {
  readonly index: number;
  readonly at?: number;
  readonly child?: string;
}

/** Takes one format's rows in order. `transcript` may be called at any point, and again later. */
export interface Reader {
  push(row: Row, index: number): void;
  transcript(): Transcript;
}

export interface Format {
  recognises(row: Row): boolean;
  open(): Reader;
}

interface Entry extends Asked {
  call: TranscriptCall;
  readonly at?: number;
  endedAt?: number;
  /** The running command that this call asks about. */
  readonly handle?: string;
  /** How many children it starts. */
  readonly spawns: number;
}

export const UNSEEN_CHILDREN = "Work was delegated to children whose calls are not included.";

const CHARS_ON_HEAP = 16 * 2 ** 20;
const POLLS = /^(write_stdin|process|BashOutput|TaskOutput)$/;
const keyOf = (child: string | undefined, id: string) => `${child ?? ""}\n${id}`;

function spawnsOf(args: Row): number {
  return args.resume || (args.action && args.action !== "spawn") ? 0 : rowsOf(args.tasks).length || 1;
}

/** A transcript being gathered. It holds the rules that all formats share. */
export class Draft {
  readonly facts: { -readonly [K in "prompt" | "startedAt" | "commit" | "cwd" | "forcedOutput"]?: Transcript[K] } = {};
  /** Each entry replaces the last under its key, so that a repeated or cumulative figure counts once. */
  readonly costs = new Map<string, ModelCost>();
  readonly children = new Set<string>();
  readonly caveats = new Set<string>();
  /** Reasons to think that some calls cannot be seen. */
  readonly gaps = new Set<string>();
  /** The format marks the end of a turn, and that mark has not come. */
  midTurn = false;
  private outputChars = 0;
  private answer = { text: "", index: 0 };
  private readonly entries: Entry[] = [];
  private readonly ids = new Set<string>();
  private readonly byId = new Map<string, Entry>();
  private readonly running = new Map<string, Entry>();

  say(role: unknown, text: string, { index, child }: Place): void {
    if (child || !text.trim()) return;
    if (role === "user") this.facts.prompt ??= text;
    if (role === "assistant") this.answer = { text, index };
  }

  /** Adds a cost that repeats no other. */
  charge(cost: ModelCost): void {
    this.costs.set(`${this.costs.size}`, cost);
  }

  has = (id: string, { child }: Place): boolean => this.byId.has(keyOf(child, id));

  call(given: string | undefined, tool: unknown, rawArgs: unknown, { index, at, child }: Place): void {
    let id = given ?? `call-${this.entries.length + 1}`;
    while (this.ids.has(id)) id += `-${this.entries.length + 1}`;
    this.ids.add(id);
    const name = stringOf(tool) ?? "unknown";
    const args = objectOf(rawArgs);
    const input = typeof rawArgs === "string" ? rawArgs : JSON.stringify(rawArgs ?? {});
    const call = Object.assign(describeCall(name, args, input), {
      id,
      name,
      input,
      failed: false,
      messageIndex: index,
      child,
    });
    const entry: Entry = {
      call,
      name,
      at,
      isCommand: call.kind === "command",
      inBackground: !!(args.background || args.run_in_background),
      handle: POLLS.test(name) ? idOf(args.session_id ?? args.bash_id ?? args.task_id) : undefined,
      spawns: call.kind === "delegate" ? spawnsOf(args) : 0,
    };
    this.entries.push(entry);
    if (given === undefined) return;
    const twin = this.byId.get(keyOf(child, given));
    if (twin?.call.messageIndex === index) this.gaps.add("Calls in one message share an id, so results are ambiguous.");
    this.byId.set(keyOf(child, given), entry);
  }

  result(id: string | undefined, output: string, place: Place, read = resultIn): void {
    const entry = id === undefined ? this.soleOpenCall(place) : this.byId.get(keyOf(place.child, id));
    if (!entry) return void this.gaps.add("Some results cannot be paired with a call.");
    const result = read(output, entry);
    entry.endedAt = place.at;
    this.outputChars += output.length;
    end(entry.call, output, result);
    if (this.outputChars > CHARS_ON_HEAP) moveOffHeap(entry.call, output);
    if (entry.isCommand && result.running) this.running.set(keyOf(place.child, result.running), entry);
    if (entry.handle === undefined) return;
    const key = keyOf(place.child, entry.handle);
    const started = this.running.get(key);
    if (!started) return;
    end(started.call, `${started.call.output}\n${output}`, { exitCode: result.exitCode });
    if (result.exitCode !== undefined) this.running.delete(key);
  }

  /** Without an id, a result is paired only where there is no choice. */
  private soleOpenCall({ child }: Place): Entry | undefined {
    const last = this.entries.at(-1);
    if (!last || last.call.child !== child || last.call.output !== undefined) return undefined;
    const before = this.entries.at(-2)?.call;
    return before?.messageIndex === last.call.messageIndex && before.output === undefined ? undefined : last;
  }

  /** A child's run would be taken for the last, although its parent may have run or edited something since. */
  private isOrderInDoubt(): boolean {
    if (this.entries.every(({ at }) => at !== undefined)) return false;
    const calls = this.entries.map(({ call }) => call);
    const lastRun = calls.findLast(({ child, kind }) => child && kind === "command");
    const since = calls.slice(calls.findIndex(({ kind }) => kind === "delegate") + 1);
    return !!lastRun && since.some(({ child, kind }) => child !== lastRun.child && /edit|command|script/.test(kind));
  }

  /** `childrenComeLast`: the format lists a child's calls after its parent's, and not as they were made. */
  finish(format: string, { childrenComeLast = false } = {}): Transcript {
    const calls = this.children.size > 0 ? inTimeOrder(this.entries) : this.entries.map(({ call }) => call);
    const gaps = [...this.gaps];
    const last = calls.findLast((call) => !call.child);
    if (this.midTurn || (last && last.output === undefined && last.messageIndex >= this.answer.index)) {
      gaps.push("The transcript ends in the middle of a turn.");
    }
    if (childrenComeLast && this.isOrderInDoubt())
      gaps.push("Calls have no times, so a child's cannot be put in order.");
    const spawned = this.entries.reduce((sum, { call, spawns }) => sum + (call.failed ? 0 : spawns), 0);
    if (spawned > this.children.size) gaps.push(UNSEEN_CHILDREN);
    const usedMoa =
      calls.some(({ name }) => name === "mixture_of_agents" || name === "moa") ||
      [...this.costs.values()].some(({ provider }) => provider === "moa");
    const costs = sumByModel(this.costs.values());
    if (usedMoa && !costs.some(({ provider }) => provider === "moa")) costs.push(costOf("moa", "moa", {}));
    return {
      format,
      tier: gaps.length > 0 ? "T1" : "T2",
      caveats: [...new Set([...gaps, ...this.caveats])],
      ...this.facts,
      answer: this.answer.text,
      answerIndex: this.answer.index,
      calls,
      hadEffects: gaps.length > 0 || calls.some(({ kind }) => kind !== "read"),
      costs,
      expensiveTools: [...(spawned + this.children.size > 0 ? ["delegate_task"] : []), ...(usedMoa ? ["moa"] : [])],
    };
  }
}

/** In place: copying each call was a sixth of the time on a long transcript. */
const end = (call: TranscriptCall, output: string, { exitCode, error }: Result) =>
  Object.assign(call, { output, exitCode, failed: !!error || !!exitCode });

/** Outputs are most of a long transcript, and a buffer does not count against the heap's limit. */
function moveOffHeap(call: TranscriptCall, output: string): void {
  if (output.length > 1000) Object.defineProperty(call, "output", heldIn(Buffer.from(output)));
}

const heldIn = (bytes: Buffer): PropertyDescriptor => ({
  get: () => bytes.toString(),
  set(value: string) {
    Object.defineProperty(this, "output", { value, writable: true });
  },
});

/** Each agent's own order is kept, whatever its clock says. */
function inTimeOrder(entries: readonly Entry[]): TranscriptCall[] {
  const latest = new Map<string | undefined, { entry: Entry; at: number }>();
  const timed = entries.map((entry) => {
    const before = latest.get(entry.call.child);
    // The calls of one message share a timestamp, but each starts when the one before it has ended.
    const freeAt = before?.entry.call.messageIndex === entry.call.messageIndex ? before.entry.endedAt : undefined;
    const next = { entry, at: Math.max(entry.at ?? 0, before?.at ?? 0, freeAt ?? 0) };
    latest.set(entry.call.child, next);
    return next;
  });
  if (entries.every(({ at }) => at !== undefined)) timed.sort((a, b) => a.at - b.at);
  return timed.map(({ entry }) => entry.call);
}

/** A recorded price of 0 is what agents write when they know none. */
export function costOf(
  model: unknown,
  provider: unknown,
  { prompt = 0, completion = 0, usd = 0, requests = 1 },
): ModelCost {
  return {
    model: stringOf(model) ?? "unknown",
    provider: stringOf(provider) ?? "unknown",
    requests,
    promptTokens: prompt,
    completionTokens: completion,
    estimatedUsd: usd > 0 ? usd : null,
    unmeteredRequests: prompt + completion > 0 ? 0 : requests,
  };
}
