import type { Context } from "hono";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import { parseRequest } from "../gateway/requests.ts";
import type { Authenticated } from "../server/door.ts";

interface Description<Query, Body> {
  readonly summary: string;
  readonly query?: z.ZodMiniType<Query>;
  readonly body?: z.ZodMiniType<Body>;
  readonly response: z.ZodMiniType;
}

/** One row of the table that both the server and the OpenAPI file are made from. */
export interface Route extends Description<unknown, unknown> {
  readonly method: string;
  readonly path: string;
  /** It sends server-sent events, each a `response`. */
  readonly streams?: boolean;
  answer(c: Context<Authenticated>): Response | Promise<Response>;
}

interface Call<Query, Body> {
  /** The path's `:id`. */
  readonly id: string;
  readonly caller: string;
  readonly query: Query;
  readonly body: Body;
}

function parseQuery<Query>(schema: z.ZodMiniType<Query>, given: Record<string, string>): Query {
  // A form sends its blank fields too.
  const result = schema.safeParse(Object.fromEntries(Object.entries(given).filter(([, value]) => value !== "")));
  if (result.success) return result.data;
  throw invalidInput(`The query is not valid:\n${z.prettifyError(result.error)}`);
}

export function route<Query = undefined, Body = undefined>(
  line: `${"GET" | "POST"} /${string}`,
  description: Description<Query, Body>,
  run: (call: Call<Query, Body>) => Promise<object>,
): Route {
  const [method = "", path = ""] = line.split(" ");
  return {
    ...description,
    method,
    path,
    async answer(c) {
      const query = (description.query && parseQuery(description.query, c.req.query())) as Query;
      const body = (description.body && parseRequest(description.body, await c.req.text())) as Body;
      return c.json(await run({ id: c.req.param("id") ?? "", caller: c.get("caller"), query, body }));
    },
  };
}
