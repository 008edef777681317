import * as z from "../../core/schema.ts";
import type { Route } from "./route.ts";
import { failure } from "./schemas.ts";

function jsonSchemaOf(schema: z.ZodMiniType, io: "input" | "output") {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

const contentOf = (schema: z.ZodMiniType, type = "application/json") => ({
  [type]: { schema: jsonSchemaOf(schema, "input") },
});

function operationOf({ method, path, summary, query, body, response, streams }: Route) {
  const id = { name: "id", in: "path", required: true, description: "Or a unique prefix.", schema: { type: "string" } };
  const filters = Object.entries((query && jsonSchemaOf(query, "output").properties) ?? {});
  const words = path.replace("s/:id", "").split("/");
  return {
    operationId: method.toLowerCase() + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join(""),
    summary,
    parameters: [
      ...(path.includes(":id") ? [id] : []),
      ...filters.map(([name, schema]) => ({ name, in: "query", schema })),
    ],
    requestBody: body && { required: true, content: contentOf(body) },
    responses: {
      200: { description: "Success.", content: contentOf(response, streams ? "text/event-stream" : undefined) },
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

export function openApiOf(routes: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = `/api${route.path.replace(":id", "{id}")}`;
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "depute", version: "1" },
    security: [{ key: [] }],
    paths,
    components: {
      securitySchemes: { key: { type: "http", scheme: "bearer" } },
      responses: { Error: { description: "The cause, and the next step.", content: contentOf(failure) } },
    },
  };
}
