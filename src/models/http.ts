import type { ClientRequest } from "node:http";
import type { Readable } from "node:stream";
import { hasCode } from "../core/errors.ts";
import { proxyFor } from "../core/proxy.ts";
import { Failure, type Headers } from "./failure.ts";
import type { Attempt } from "./wire.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export interface HttpResponse {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Readable;
}

/** Sends the pieces as one body. Once connected it sets no time limit: that is the attempt's. */
export type Post = (
  headers: Readonly<Record<string, string>>,
  body: readonly Buffer[],
  attempt: Pick<Attempt, "onCancel">,
) => Promise<HttpResponse>;

const CONNECT_MS = 10_000;

export function postTo(url: URL, env: Env): Post {
  const proxy = proxyFor(url, env);
  return proxy ? proxied(url, proxy) : direct(url);
}

/** For a sender that has a signal in place of an attempt. */
export const until = (signal?: AbortSignal | null): Pick<Attempt, "onCancel"> => ({
  onCancel: (hangUp) => (signal?.aborted ? hangUp() : signal?.addEventListener("abort", hangUp)),
});

const lengthOf = (body: readonly Buffer[]) => String(body.reduce((sum, piece) => sum + piece.length, 0));

function direct(url: URL): Post {
  // Not `import`, which on newer Nodes evaluates every lazy export and so loads all of fetch.
  const http = process.getBuiltinModule(
    url.protocol === "https:" ? "node:https" : "node:http",
  ) as typeof import("node:http");
  // `timeout` closes idle sockets only, and makes the agent heed the server's keep-alive hint.
  const agent = new http.Agent({ keepAlive: true, keepAliveMsecs: 30_000, maxFreeSockets: 4096, timeout: 60_000 });
  const { hostname, port, path, auth } = process.getBuiltinModule("node:url").urlToHttpOptions(url);
  return (headers, body, attempt) =>
    new Promise((resolve, reject) => {
      const all = Object.assign({ "content-length": lengthOf(body) }, headers);
      let mayResend = true;
      function send(): void {
        const request = http.request({ method: "POST", hostname, port, path, auth, agent, headers: all });
        request.on("response", (response) => {
          mayResend = false;
          // The error of a broken body must find a listener even before the reader has added its own.
          resolve({ status: response.statusCode ?? 0, headers: response.headers, body: response.on("error", reject) });
        });
        request.on("error", (error) => {
          // The server had already closed this idle socket, as llama.cpp does after every stream.
          const resend = mayResend && request.reusedSocket && hasCode(error, "ECONNRESET", "EPIPE");
          mayResend = false;
          if (resend) send();
          else reject(error);
        });
        if (!request.reusedSocket) limitConnecting(request);
        for (const piece of body) request.write(piece);
        request.end();
        attempt.onCancel(() => {
          mayResend = false;
          request.destroy();
        });
      }
      send();
    });
}

function limitConnecting(request: ClientRequest): void {
  request.once("socket", (socket) => {
    if (!socket.connecting) return;
    const giveUp = () => request.destroy(new Failure("unreachable", `no connection after ${CONNECT_MS / 1000} s`));
    const timer = setTimeout(giveUp, CONNECT_MS).unref();
    socket.once("connect", () => clearTimeout(timer));
  });
}

function proxied(url: URL, proxy: string): Post {
  let dispatcher: import("undici").Dispatcher | undefined;
  return async (headers, body, attempt) => {
    const { ProxyAgent, request } = await import("undici");
    // Many proxies allow CONNECT to port 443 only, so plain HTTP is forwarded instead.
    dispatcher ??= new ProxyAgent({ uri: proxy, proxyTunnel: false });
    const cancel = new AbortController();
    attempt.onCancel(() => cancel.abort());
    const response = await request(url, {
      method: "POST",
      headers,
      body: Buffer.concat(body),
      dispatcher,
      signal: cancel.signal,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    return { status: response.statusCode, headers: response.headers, body: response.body };
  };
}
