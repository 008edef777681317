import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { spliceImages } from "../core/images.ts";
import type { ModelSettings } from "../core/model.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatEncoder } from "./chat-request.ts";
import { amended, type Dialect, dialectOf, refusesTokenLimit } from "./dialect.ts";
import { Failure, httpFailure } from "./failure.ts";
import { type Env, type Post, postTo } from "./http.ts";
import type { ollamaCheck } from "./ollama.ts";
import type { Wire } from "./wire.ts";

const LONGEST_BODY = 128 * 1024 * 1024;
/** How long a server may keep a response open after its last event. */
const LINGER_MS = 1000;

/** The OpenAI-compatible chat completions protocol. */
export function chatWire(settings: ModelSettings, env: Env): Wire {
  const headers = {
    "content-type": "application/json",
    "user-agent": "depute",
    ...(settings.apiKey && { authorization: `Bearer ${settings.apiKey.trim()}` }),
  };
  let post: Post | undefined;
  let checkOllama: ReturnType<typeof ollamaCheck> | undefined;
  const speak = (dialect: Dialect) => ({ dialect, encode: chatEncoder(settings, dialect) });
  let known = speak(dialectOf(settings));

  return async (request, attempt) => {
    post ??= postTo(completionsUrl(settings.baseUrl), env);
    let { maxTokens } = attempt;
    const first = known;
    let spoken = first;
    for (;;) {
      const response = await post(headers, spliceImages(spoken.encode(request, maxTokens), request.images), attempt);
      if (response.status < 300) {
        // Only a change that helped is kept: an error may name a field merely by quoting the request.
        if (known === first) known = spoken;
        const reply = await readReply(response.body, attempt.progress);
        if (!reply.isFromOllama) return reply.whole;
        const { ollamaCheck } = await import("./ollama.ts");
        checkOllama ??= ollamaCheck(settings.baseUrl, settings.name);
        return checkOllama(request, reply.whole);
      }

      let text = "";
      await read(response.body, (piece) => {
        text += piece;
        return text.length > 65_536;
      });
      const failure = httpFailure(response.status, text, response.headers);
      if (response.status !== 400 && response.status !== 422) throw failure;
      const next = amended(spoken.dialect, text);
      if (next) {
        spoken = speak(next);
      } else if (maxTokens && refusesTokenLimit(text)) {
        // The server's own limit is lower than ours, so it is safe to leave ours out.
        maxTokens = undefined;
      } else {
        throw failure;
      }
    }
  };
}

async function readReply(body: Readable, progress: (text: string) => void) {
  const reply = new ChatReply(progress);
  try {
    await read(body, (text) => reply.feed(text));
  } catch (error) {
    // Only the usage can be missing from a reply that has finished, and that is not worth paying twice for.
    if (error instanceof Failure || !reply.finished) throw error;
  }
  return { whole: reply.end(), isFromOllama: reply.isFromOllama };
}

function completionsUrl(baseUrl: string): URL {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, "")}/chat/completions`;
  return url;
}

/** Hands over the body's text until it ends or `take` has had enough. */
function read(body: Readable, take: (text: string) => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    let length = 0;
    // Not `setEncoding`, which undici's bodies ignore.
    const decoder = new StringDecoder();
    function onData(bytes: Buffer): void {
      try {
        length += bytes.length;
        if (length > LONGEST_BODY) throw new Failure("refused", "the reply is over 128 MB");
        if (!take(decoder.write(bytes))) return;
        body.off("data", onData).off("error", reject).off("end", resolve);
        drain(body);
        resolve();
      } catch (error) {
        reject(error);
        body.destroy();
      }
    }
    body.on("data", onData).on("error", reject).on("end", resolve);
    if (body.destroyed) reject(new Failure("transient", "the connection closed before the reply ended"));
  });
}

/** Lets the rest of a body go by, to keep its socket. */
function drain(body: Readable): void {
  const linger = setTimeout(() => body.destroy(), LINGER_MS).unref();
  const stop = () => clearTimeout(linger);
  body.on("error", stop).on("end", stop).resume();
}
