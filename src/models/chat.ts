import type { Readable } from "node:stream";
import type { ModelSettings } from "../core/model.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatEncoder } from "./chat-request.ts";
import { amended, dialectOf, refusesTokenLimit } from "./dialect.ts";
import { Failure, httpFailure } from "./failure.ts";
import { type Env, type Post, postTo } from "./http.ts";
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
  let dialect = dialectOf(settings);
  let encode = chatEncoder(settings, dialect);

  return async (request, attempt) => {
    post ??= postTo(completionsUrl(settings.baseUrl), env);
    let { maxTokens } = attempt;
    for (;;) {
      const spoken = dialect;
      const response = await post(headers, encode(request, maxTokens), attempt);
      if (response.status < 300) {
        const reply = new ChatReply(attempt.progress);
        await read(response.body, (text) => reply.feed(text)).catch((error: unknown) => {
          // Only the usage can be missing from a reply that has finished, and that is not worth paying twice for.
          if (error instanceof Failure || !reply.finished) throw error;
        });
        return reply.end();
      }

      let text = "";
      await read(response.body, (piece) => {
        text += piece;
        return text.length > 65_536;
      });
      const failure = httpFailure(response.status, text, response.headers);
      if (response.status !== 400 && response.status !== 422) throw failure;
      // A request in flight while another taught the dialect is simply sent again.
      if (spoken !== dialect) continue;
      const next = amended(dialect, text);
      if (next) {
        dialect = next;
        encode = chatEncoder(settings, next);
      } else if (maxTokens && refusesTokenLimit(text)) {
        // The server's own limit is lower than ours, so it is safe to leave ours out.
        maxTokens = undefined;
      } else {
        throw failure;
      }
    }
  };
}

function completionsUrl(baseUrl: string): URL {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, "")}/chat/completions`;
  return url;
}

/** Hands over the body's text until it ends or `take` has had enough. The rest is drained, to keep the socket. */
function read(body: Readable, take: (text: string) => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    let length = 0;
    let linger: NodeJS.Timeout | undefined;
    body.setEncoding("utf8").on("error", reject);
    body.on("end", () => {
      clearTimeout(linger);
      resolve();
    });
    body.on("data", (text: string) => {
      if (linger) return;
      try {
        length += text.length;
        if (length > LONGEST_BODY) throw new Failure("refused", "the reply is over 128 MB");
        if (!take(text)) return;
        linger = setTimeout(() => body.destroy(), LINGER_MS).unref();
        resolve();
      } catch (error) {
        reject(error);
        body.destroy();
      }
    });
    if (body.destroyed) reject(new Failure("transient", "the connection closed before the reply ended"));
  });
}
