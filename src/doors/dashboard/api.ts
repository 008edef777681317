import { Hono } from "hono";
import { asGatewayError } from "../gateway/errors.ts";
import type { Authenticated, Door } from "../server/door.ts";
import { requireOwn } from "../server/owner.ts";
import { openApiOf } from "./openapi.ts";
import { overviewRoutes } from "./overview-routes.ts";
import { taskRoutes } from "./task-routes.ts";

/** The dashboard's JSON API, to be mounted at /api behind authentication. */
export function apiRoutes(door: Door): Hono<Authenticated> {
  const routes = [...taskRoutes(door), ...overviewRoutes(door)];
  const app = new Hono<Authenticated>();
  app.use("/tasks/:id/*", async (c, next) => {
    await requireOwn(door.depute, c.get("caller"), c.req.param("id"));
    await next();
  });
  for (const { method, path, answer } of routes) app.on(method, path, answer);
  return app
    .get("/openapi.json", (c) => c.json(openApiOf(routes)))
    .onError((error, c) => {
      const { message, code, status } = asGatewayError(door, error);
      return c.json({ error: { message, code } }, status);
    });
}
