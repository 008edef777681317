import type { LookupAddress } from "node:dns";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { DeputeError } from "../../core/errors.ts";
import { proxyFor } from "../../core/proxy.ts";
import { withinTime } from "../deadline.ts";
import type { Env } from "../environment.ts";
import type { Guard } from "./guard.ts";

export interface WebRequest {
  readonly headers?: Readonly<Record<string, string>>;
  /** Makes the request a POST. */
  readonly json?: unknown;
  /** Asked before every connection. Leave it out only for an address that the user configured. */
  readonly guard?: Guard;
  /** How many to follow, with the same headers and body. None by default. */
  readonly redirects?: number;
  /** For the whole exchange, redirects included. */
  readonly seconds?: number;
  readonly env: Env;
  readonly signal: AbortSignal;
}

export interface WebResponse {
  /** After redirects. */
  readonly url: URL;
  readonly ok: boolean;
  readonly status: number;
  readonly contentType: string;
  readonly body: Buffer;
  /** The body was longer than 5 MB, once unpacked. */
  readonly cut: boolean;
}

const MAX_BYTES = 5 * 2 ** 20;
const REDIRECTS = [301, 302, 303, 307, 308];

/** One bounded HTTP exchange. A network failure is reported by its code alone, since the URL may be a secret. */
export function webRequest(url: URL, request: WebRequest): Promise<WebResponse> {
  return withinTime("The request", request.seconds ?? 30, request.signal, (signal) =>
    exchange(url, { ...request, signal }).catch((cause: NodeJS.ErrnoException) => {
      if (cause instanceof DeputeError) throw cause;
      const message = `The request failed (${cause.code ?? cause.name}). Check the address and the network.`;
      throw new DeputeError("host_failed", message, { cause });
    }),
  );
}

async function exchange(url: URL, request: WebRequest, hops = 0): Promise<WebResponse> {
  const { json, signal, redirects = 0 } = request;
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    throw new DeputeError("invalid_input", `Only http and https URLs can be fetched, not ${url.protocol}`);
  }
  const checked = await request.guard?.(url);
  signal.throwIfAborted();
  const { dispatcher, origin } = routeTo(url, checked, proxyFor(url, request.env));
  try {
    const {
      statusCode: status,
      headers,
      body,
    } = await dispatcher.request({
      origin,
      // One for each hop, or a long chain would pile listeners on the same signal.
      signal: AbortSignal.any([signal]),
      path: url.pathname + url.search,
      method: json === undefined ? "GET" : "POST",
      headers: headersFor(url, request),
      body: JSON.stringify(json),
    });
    // A redirect's body is never read, and closing the connection fails it.
    body.on("error", () => {});
    if (redirects > 0 && REDIRECTS.includes(status) && typeof headers.location === "string") {
      if (hops < redirects) return exchange(new URL(headers.location, url), request, hops + 1);
      throw new DeputeError("host_failed", `Gave up after ${redirects} redirects. Try another address.`);
    }
    const content = await readAtMost(unpacked(body, String(headers["content-encoding"])));
    return { url, status, ok: status < 300, contentType: String(headers["content-type"] ?? ""), ...content };
  } finally {
    void dispatcher.destroy();
  }
}

function routeTo(
  url: URL,
  checked: readonly LookupAddress[] | undefined,
  proxy: string | undefined,
): { dispatcher: Dispatcher; origin: string } {
  const { origin } = url;
  const first = checked?.find(({ family }) => family === 4) ?? checked?.[0];
  if (!checked || !first) {
    return { origin, dispatcher: proxy ? new ProxyAgent({ uri: proxy, proxyTunnel: false }) : new Agent() };
  }
  if (proxy) {
    // Given the name, the proxy would look it up afresh. The Host header still decides the site and its certificate.
    const pinned = new URL(origin);
    pinned.hostname = first.family === 6 ? `[${first.address}]` : first.address;
    return { origin: pinned.origin, dispatcher: new ProxyAgent(proxy) };
  }
  const dispatcher = new Agent({
    connect: { autoSelectFamily: true, lookup: (_host, _options, done) => setImmediate(done, null, [...checked]) },
  });
  return { origin, dispatcher };
}

function headersFor(url: URL, { json, headers }: WebRequest): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64");
  return {
    host: url.host,
    "user-agent": "Mozilla/5.0 (compatible; depute)",
    "accept-encoding": "gzip, br",
    ...(url.username && { authorization: `Basic ${login}` }),
    ...(json !== undefined && { "content-type": "application/json" }),
    ...headers,
  };
}

function unpacked(body: Readable, encoding: string): Readable {
  if (!/^(?:gzip|deflate|br)$/i.test(encoding)) return body;
  // A failure reaches the reader of the last stream.
  return pipeline(body, /br/i.test(encoding) ? createBrotliDecompress() : createUnzip(), () => {});
}

async function readAtMost(stream: Readable): Promise<{ body: Buffer; cut: boolean }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  return { body: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), cut: size > MAX_BYTES };
}
