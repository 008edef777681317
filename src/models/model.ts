import type { Model, ModelReply, ModelRequest } from "../core/model.ts";
import type { Mask } from "../core/secrets.ts";
import { backoffFor, delayMs } from "./backoff.ts";
import { causeOf, explain, Failure, type FailureKind, toFailure, windowIn } from "./failure.ts";
import { catalogueFor, priceAt } from "./prices.ts";
import type { ModelFacts, Wire, WireReply } from "./wire.ts";

const DEFAULT_CONTEXT_LENGTH = 128_000;
const DEFAULT_TIMEOUT_MS = 10 * 60_000;
const LONGEST_PAUSE_MS = 60_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Counted apart, so that a storm of 429s uses up none of the others. */
const RETRIES: Partial<Record<FailureKind, number>> = { throttled: 50, transient: 5, unreachable: 2, stalled: 1 };

/** Adds to a wire all that is the same for every protocol: deadline, retries, window and price. */
export function modelOver(wire: Wire, facts: ModelFacts, mask: Mask): Model {
  const backoff = backoffFor(facts.baseUrl?.replace(/\/+$/, "") ?? facts.provider);
  const catalogue = catalogueFor(facts);
  let window = facts.contextLength;

  function lowerWindow(tokens: number | undefined): void {
    if (tokens) window = Math.min(tokens, window ?? tokens);
  }

  async function persist(request: ModelRequest): Promise<WireReply> {
    const { signal } = request;
    const tries: Partial<Record<FailureKind, number>> = {};
    for (;;) {
      signal.throwIfAborted();
      const round = await backoff.enter(signal);
      let failure: Failure;
      let waitMs: number | undefined;
      try {
        const reply = await attempt(wire, request, facts);
        backoff.succeeded();
        return reply;
      } catch (error) {
        signal.throwIfAborted();
        failure = toFailure(error);
        const count = (tries[failure.kind] ?? 0) + 1;
        tries[failure.kind] = count;
        if (count > (RETRIES[failure.kind] ?? 0)) throw failure;
        waitMs =
          failure.kind === "throttled"
            ? backoff.throttled(round, failure)
            : Math.max(delayMs(count, 500), Math.min(failure.retryAfterMs ?? 0, LONGEST_PAUSE_MS));
      } finally {
        backoff.leave();
      }
      if (waitMs === undefined) throw failure;
      request.onRetry?.(causeOf(failure, mask), waitMs);
      if (failure.kind === "throttled") continue;
      const { setTimeout: sleep } = await import("node:timers/promises");
      await sleep(waitMs, undefined, { signal });
    }
  }

  async function charged(reply: WireReply): Promise<ModelReply> {
    const { message, cutOff, usage, usd: reported } = reply;
    lowerWindow(reply.window);
    if (catalogue && window === undefined) window = (await catalogue({ promptTokens: 0, completionTokens: 0 }))?.window;
    const usd = reported !== undefined && !(facts.price && usage) ? reported : usage && (await model.priceOf(usage));
    return { message, cutOff, charge: { model: facts.name, provider: facts.provider, usage, usd } };
  }

  function fail({ signal }: ModelRequest, error: unknown): never {
    signal.throwIfAborted();
    if (!(error instanceof Failure)) throw error;
    if (error.kind === "overflow") lowerWindow(windowIn(error));
    throw explain(error, facts, mask);
  }

  const model: Model = {
    name: facts.name,
    maxTokens: facts.maxTokens,
    get contextLength() {
      return window ?? DEFAULT_CONTEXT_LENGTH;
    },
    reply: (request) => persist(request).then(charged, (error: unknown) => fail(request, error)),
    async priceOf(usage) {
      return facts.price ? priceAt(facts.price, usage) : ((await catalogue?.(usage))?.usd ?? null);
    },
  };
  return model;
}

/** Ends on the signal or the deadline even if the wire does not. */
function attempt(wire: Wire, request: ModelRequest, facts: ModelFacts): Promise<WireReply> {
  const { signal, onProgress } = request;
  signal.throwIfAborted();
  const timeoutMs = Math.min(facts.timeoutMs || DEFAULT_TIMEOUT_MS, LONGEST_TIMER_MS);
  const maxTokens = Math.min(
    request.maxTokens ?? Number.POSITIVE_INFINITY,
    facts.maxTokens ?? Number.POSITIVE_INFINITY,
  );
  return new Promise((resolve, reject) => {
    let over = false;
    let hangUp: (() => void) | undefined;
    const onAbort = () => fail(signal.reason);
    const deadline = setTimeout(() => fail(new Failure("stalled", `no progress for ${timeoutMs / 1000} s`)), timeoutMs);
    signal.addEventListener("abort", onAbort);
    function end(reply?: WireReply): void {
      over = true;
      clearTimeout(deadline);
      signal.removeEventListener("abort", onAbort);
      if (reply) resolve(reply);
    }
    function fail(reason: unknown): void {
      if (over) return;
      end();
      hangUp?.();
      reject(reason);
    }
    wire(request, {
      maxTokens: Number.isFinite(maxTokens) ? Math.max(1, Math.floor(maxTokens)) : undefined,
      progress(text) {
        if (over) return;
        deadline.refresh();
        onProgress?.(text);
      },
      onCancel(action) {
        hangUp = action;
        if (over) action();
      },
    }).then(end, fail);
  });
}
