import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode, messageOf } from "../../core/errors.ts";
import { readImages, type StoredImages, spliceImages } from "../../core/images.ts";
import type { Json } from "../../core/message.ts";
import type { Report } from "../../core/report.ts";
import { type Mask, MaskedStream } from "../../core/secrets.ts";
import type { Ending } from "../../core/task.ts";
import type { TaskContext, Worker } from "../../core/worker.ts";
import { Failure } from "../../models/failure.ts";
import { type Env, type Post, postTo, until } from "../../models/http.ts";
import { answered, doneOnHost, openTurn, type Turn, withRecap } from "../turn.ts";
import { chargesOf, type Reply, readReply } from "./reply.ts";
import { verifyRemote } from "./verify.ts";

export interface GatewayWorkerOptions {
  readonly name: string;
  /** Ends in `/v1`. */
  readonly url: string;
  readonly apiKey?: string;
  readonly model?: string;
  readonly env: Env;
  readonly mask: Mask;
  /** How long the host may send nothing at all. */
  readonly silenceMs?: number;
}

/** Journaled before the request goes out, and again once a host has named its run. */
type Sent = { readonly turn: string; readonly body: string; readonly session?: string; readonly run?: string };

const NEVER_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH"] as const;
const REJOIN = { attempts: 30, pauseMs: 1000 };
const STOP_MS = 5000;
const SILENCE_MS = 15 * 60_000;

const CHECKLIST = `Nothing was sent. On its host, check that:
- something listens on that port: ss -tlnp
- the profile's .env has API_SERVER_ENABLED=true, and an API_SERVER_PORT that no other profile uses
- API_SERVER_HOST is an address that this machine can reach, and then API_SERVER_KEY is a real key: without one the port stays shut
- logs/gateway.log does not say "refusing"`;

/** Hands each turn to an OpenAI-compatible agent endpoint. */
export function createGatewayWorker(options: GatewayWorkerOptions): Worker {
  const gateway = new Gateway(options);
  return { run: (task) => gateway.run(task), verify: (task) => verifyRemote(task, options.url, options.mask) };
}

class Gateway {
  readonly #options: GatewayWorkerOptions;
  readonly #chat: Post;

  constructor(options: GatewayWorkerOptions) {
    this.#options = options;
    this.#chat = this.#endpoint("chat/completions");
  }

  async run(task: TaskContext): Promise<Ending> {
    const { name, url, mask } = this.#options;
    const turn = openTurn(task);
    if (!turn) return { reason: "completed" };
    const shown = url.replace(/\/\/[^/]*@/, "//");
    const failure = (why: string): Ending => ({
      reason: "error",
      error: mask(`The worker ${name} at ${shown} ${why}`),
    });
    const images = await readImages(task.records, turn.images);
    let cause = "its runner ended while it was waiting";

    for (let attempt = 0; ; attempt++) {
      const earlier = sentFor(task, turn);
      if (task.stopped.aborted) return this.#stop(task, earlier);
      // Only a depute host, which names its runs, is known to keep its idempotency keys.
      if (earlier && (!earlier.run || attempt > REJOIN.attempts)) {
        return failure(`may or may not have done the work: ${cause}. It was not sent again. Look on that host first.`);
      }
      if (attempt > 0) await sleep(REJOIN.pauseMs, undefined, { signal: task.released });
      try {
        const reply = await this.#exchange(task, turn, earlier ?? (await this.#announce(task, turn)), images);
        if (reply.ended && reply.code !== "closed") return await this.#finish(task, reply, failure);
        cause = reply.error ?? "its reply broke off";
      } catch (error) {
        task.released.throwIfAborted();
        // A `Failure` here is a connection that was never made.
        if (!earlier && (error instanceof Failure || hasCode(error, ...NEVER_SENT))) {
          await task.record({ type: "worker.noted", notes: { gatewaySent: null } });
          return failure(`cannot be reached (${messageOf(error) || "connection refused"}). ${CHECKLIST}`);
        }
        cause = messageOf(error);
      }
    }
  }

  async #announce(task: TaskContext, turn: Turn): Promise<Sent> {
    const { gatewaySession } = task.state.notes;
    const session = typeof gatewaySession === "string" ? gatewaySession : undefined;
    const sent: Sent = { turn: turn.key, body: session ? turn.text : withRecap(task.state, turn), session };
    // A host on this machine may work in this very folder.
    await task.beforeEffect();
    await task.record({ type: "worker.noted", notes: { gatewaySent: sent as Json } });
    return sent;
  }

  async #exchange(task: TaskContext, { images }: Turn, sent: Sent, stored?: StoredImages): Promise<Reply> {
    const parts = [
      { type: "text", text: sent.body },
      ...images.map((url) => ({ type: "image_url", image_url: { url } })),
    ];
    const body = {
      model: this.#options.model ?? "default",
      messages: [{ role: "user", content: images.length > 0 ? parts : sent.body }],
      stream: true,
      stream_options: { include_usage: true },
    };
    const headers = { "idempotency-key": sent.turn, ...(sent.session && { "x-hermes-session-id": sent.session }) };
    // A stop waits for the run's name, so that it can end that run too. A release does not.
    const leave = new AbortController();
    const onStop = () => setTimeout(() => leave.abort(), sentFor(task, { key: sent.turn })?.run ? 0 : 1000).unref();
    const listener = addAbortListener(task.stopped, onStop);
    const { mask, silenceMs = SILENCE_MS } = this.#options;
    const silence = setTimeout(() => leave.abort(new Error(`it sent nothing for ${silenceMs / 1000} s`)), silenceMs);
    try {
      const signal = AbortSignal.any([task.released, leave.signal]);
      const response = await this.#post(this.#chat, headers, body, signal, stored);
      const { "x-hermes-session-id": session, "x-depute-task-id": run = sent.run } = response.headers;
      const notes = {
        gatewaySent: { ...sent, run } as Json,
        ...(typeof session === "string" && { gatewaySession: session }),
      };
      await task.record({ type: "worker.noted", notes });
      const said = new MaskedStream(mask);
      const reply = await readReply(response, (text) => {
        silence.refresh();
        task.progress(said.push(text));
      });
      if (reply.ended) task.progress(said.end());
      return reply;
    } catch (error) {
      throw leave.signal.reason ?? error;
    } finally {
      clearTimeout(silence);
      listener[Symbol.dispose]();
    }
  }

  async #finish(task: TaskContext, reply: Reply, failure: (why: string) => Ending): Promise<Ending> {
    const { name, mask } = this.#options;
    const text = mask(reply.text || (reply.extras?.partial_output ?? ""));
    const report: Report | null = JSON.parse(mask(JSON.stringify(reply.extras?.report ?? null)));
    // Work that the host's verifier refused is finished work, with a report that says so.
    const fault =
      reply.code === "verification_failed"
        ? undefined
        : (reply.error ?? (text.trim() ? undefined : "It gave no answer."));
    const ending: Ending = fault ? failure(`failed: ${fault}`) : { reason: "completed" };
    await task.record(
      { type: "worker.noted", notes: { gatewaySent: null, gatewayReport: report as Json } },
      ...doneOnHost(task, reply.extras),
      ...answered(task.state, text, chargesOf(name, reply)),
      ...(fault ? [{ type: "worker.finished", ending } as const] : []),
    );
    return ending;
  }

  async #stop(task: TaskContext, sent: Sent | undefined): Promise<Ending> {
    if (!sent) return { reason: "interrupted" };
    const stopping = sent.run && this.#endpoint(`runs/${encodeURIComponent(sent.run)}/stop`);
    const response = stopping && (await this.#post(stopping, {}, {}, AbortSignal.timeout(STOP_MS)).catch(() => {}));
    if (response) response.body.resume();
    if (response && response.status < 300) {
      await task.record({ type: "worker.noted", notes: { gatewaySent: null } });
      return { reason: "interrupted" };
    }
    return {
      reason: "error",
      error: `The worker ${this.#options.name} did not confirm the stop, and may still be at work.`,
    };
  }

  #endpoint(path: string): Post {
    const { url, env } = this.#options;
    return postTo(new URL(`${url.replace(/\/+$/, "")}/${path}`), env);
  }

  #post(post: Post, headers: Record<string, string>, body: object, signal: AbortSignal, images?: StoredImages) {
    const { apiKey } = this.#options;
    // A fresh connection: the client resends on a stale one, and here nothing may be sent twice.
    const all = {
      ...headers,
      "content-type": "application/json",
      connection: "close",
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    };
    return post(all, spliceImages([Buffer.from(JSON.stringify(body))], images), until(signal));
  }
}

function sentFor({ state }: TaskContext, { key }: Pick<Turn, "key">): Sent | undefined {
  const sent = state.notes.gatewaySent as Sent | null | undefined;
  return sent?.turn === key ? sent : undefined;
}
