import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { bridgeRoutes } from "../bridge/routes.ts";
import { apiRoutes } from "../dashboard/api.ts";
import { pageRoutes } from "../dashboard/page.ts";
import { sessionRoutes, tokenFinder } from "../dashboard/session.ts";
import { gatewayRoutes } from "../gateway/routes.ts";
import { metricsRoutes } from "../observe/metrics.ts";
import type { Authenticated, Door } from "./door.ts";
import { guardSite, limitBody, requireCaller } from "./guards.ts";
import { callerFinder, type Keys } from "./keys.ts";
import { refuse } from "./refusal.ts";

/** The doors behind a key. */
const MOUNTS = [
  ["/v1", gatewayRoutes],
  ["/mcp", bridgeRoutes],
  ["/api", apiRoutes],
  ["/metrics", metricsRoutes],
] as const;

interface AppOptions {
  readonly host: string;
  readonly keys: Keys;
  isDraining(): boolean;
}

export function createApp(door: Door, { host, keys, isDraining }: AppOptions): Hono<Authenticated> {
  const app = new Hono<Authenticated>({ strict: false });

  app.use(async (c, next) => {
    const startedAt = performance.now();
    await next();
    const { status } = c.res;
    const { method, path } = c.req;
    // Polls would drown the rest.
    if (status < 400 && method === "GET") return;
    const fields = { method, path, status, caller: c.get("caller"), ms: Math.round(performance.now() - startedAt) };
    door.log(status < 400 ? "info" : "warn", "request", fields);
  });
  app.use(guardSite(door.depute.settings, host));
  app.use(async (c, next) => {
    if (!isDraining()) return next();
    c.header("Retry-After", "5");
    c.header("Connection", "close");
    return refuse(c, 503, "The server is shutting down. Accepted tasks are saved; try again shortly.");
  });

  app.get("/healthz", (c) => c.text("ok"));
  for (const path of ["/health", "/v1/health"]) app.get(path, (c) => c.json({ status: "ok" }));

  app.route("/", pageRoutes());

  app.use("/api/*", (c, next) => {
    c.header("Cache-Control", "no-store");
    c.header("X-Content-Type-Options", "nosniff");
    return next();
  });
  app.route("/api", sessionRoutes(keys));

  const byKey = callerFinder(keys);
  const byToken = tokenFinder(keys);
  const requireKey = requireCaller(byKey);
  const requireKeyOrToken = requireCaller((shown) => byToken(shown) ?? byKey(shown));
  app.use((c, next) => (c.req.path.startsWith("/api/") ? requireKeyOrToken : requireKey)(c, next), limitBody());
  for (const [path, routes] of MOUNTS) app.route(path, routes(door));

  app.notFound((c) =>
    refuse(
      c,
      404,
      `Nothing answers ${c.req.method} here. The dashboard is at /, the gateway at /v1, the bridge at /mcp.`,
    ),
  );
  app.onError((error, c) => {
    if (error instanceof HTTPException && error.status < 500) return refuse(c, 400, door.depute.mask(error.message));
    door.log("error", "request failed", { path: c.req.path, error: error.stack });
    return refuse(c, 500, "The server failed to answer. Its log has the cause.");
  });
  return app;
}
