import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { invalidConfig } from "../../config/endpoint.ts";
import type { Settings } from "../../config/index.ts";
import { hostnameOf, isLoopback } from "./address.ts";
import type { Authenticated } from "./door.ts";
import type { CallerFinder } from "./keys.ts";
import { refuse } from "./refusal.ts";

const BODY_BYTES = 32 * 2 ** 20;
const EXPOSED_HEADERS = ["X-Hermes-Session-Id", "Mcp-Session-Id", "Retry-After", "WWW-Authenticate"];

export function corsOrigins(list = ""): string[] {
  return (list.match(/[^\s,]+/g) ?? []).map((entry) => {
    if (entry === "*") return entry;
    const url = URL.canParse(entry) ? new URL(entry) : undefined;
    if (url?.host) return `${url.protocol}//${url.host}`;
    throw invalidConfig(`API_SERVER_CORS_ORIGINS has "${entry}". Write each origin like https://app.example.com.`);
  });
}

/** Keeps web pages out: one on another site shows in `Origin`, and one whose name was rebound to us in `Host`. */
export function guardSite({ config, env }: Settings, boundTo: string): MiddlewareHandler {
  const names = new Set(config.server.allowed_hosts.map(hostnameOf).filter(Boolean));
  const origins = corsOrigins(env.API_SERVER_CORS_ORIGINS);
  const checksHost = isLoopback(boundTo);
  const share = cors({ origin: (origin) => origin, exposeHeaders: EXPOSED_HEADERS, maxAge: 600 });

  function isOwn(origin: string, host: string): boolean {
    if (!URL.canParse(origin)) return false;
    const url = new URL(origin);
    // A proxy may rewrite Host, so a listed name counts too, on the port that a proxy serves.
    return url.host === host.toLowerCase() || (url.port === "" && names.has(url.hostname));
  }

  return async (c, next) => {
    const host = c.req.header("host") ?? "";
    if (checksHost && !isLoopback(host) && !names.has(hostnameOf(host))) {
      return refuse(c, 403, "This Host is not allowed. Add its name to server.allowed_hosts.");
    }
    const origin = c.req.header("origin");
    if (origin === undefined || isOwn(origin, host)) return next();
    if (origins.includes(origin) || origins.includes("*")) return share(c, next);
    return refuse(c, 403, "This Origin is not allowed. Add it to API_SERVER_CORS_ORIGINS.");
  };
}

export function requireCaller(findCaller: CallerFinder): MiddlewareHandler<Authenticated> {
  return async (c, next) => {
    const caller = findCaller(c.req.header("authorization"));
    if (caller === undefined) {
      c.header("WWW-Authenticate", 'Bearer realm="depute"');
      return refuse(c, 401, "The key is wrong or missing. Send the server's API_SERVER_KEY as a Bearer token.");
    }
    c.set("caller", caller);
    return next();
  };
}

export function limitBody(): MiddlewareHandler {
  const onError = (c: Context) => refuse(c, 413, "The request body is over the limit of 32 MB.");
  const count = bodyLimit({ maxSize: BODY_BYTES, onError });
  // Counting makes a web stream of the request, which only a body of unstated length is worth.
  return async (c, next) => {
    if (c.req.header("transfer-encoding")) return count(c, next);
    return Number(c.req.header("content-length")) > BODY_BYTES ? onError(c) : next();
  };
}
