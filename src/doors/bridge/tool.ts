import type { Tool } from "@modelcontextprotocol/server";
import { invalidInput } from "../../core/errors.ts";
import * as z from "../../core/schema.ts";
import type { Door } from "../server/door.ts";
import { OWNER, requireOwn } from "../server/owner.ts";

/** One client's way in. */
export interface Connection extends Door {
  /** The door on its tasks' record: `bridge` over HTTP, `mcp` on stdio. */
  readonly name: "bridge" | "mcp";
  readonly caller: string;
}

/** The key whose rights it has. A client on stdio is the owner's own program. */
export const keyOf = ({ name, caller }: Connection): string => (name === "mcp" ? OWNER : caller);

/** Here, so that no tool can forget it. */
async function requireOwnIds(connection: Connection, { task_id, session_id }: Record<string, unknown>): Promise<void> {
  const [depute, key] = [connection.depute, keyOf(connection)];
  if (typeof task_id === "string") await requireOwn(depute, key, task_id);
  if (typeof session_id === "string") await requireOwn(depute, key, session_id, { session: true });
}

export interface BridgeTool {
  readonly listing: Tool;
  /** `signal` aborts when the client stops listening. */
  call(input: unknown, connection: Connection, signal: AbortSignal): Promise<object>;
}

interface Definition<Shape extends z.core.$ZodShape> {
  readonly description: string;
  readonly input: Shape;
  readonly readOnly?: boolean;
  run(input: z.output<z.ZodMiniObject<Shape>>, connection: Connection, signal: AbortSignal): Promise<object>;
}

export const described = <Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema =>
  schema.check(z.describe(description));

export const text = (description: string) => described(z.string().check(z.minLength(1)), description);

export function bridgeTool<Shape extends z.core.$ZodShape>(name: string, definition: Definition<Shape>): BridgeTool {
  const { description, input, readOnly = false, run } = definition;
  const schema = z.object(input);
  const { $schema, ...inputSchema } = z.toJSONSchema(schema, { io: "input" });
  return {
    listing: {
      name,
      description,
      inputSchema: inputSchema as Tool["inputSchema"],
      annotations: { readOnlyHint: readOnly },
    },
    async call(given, connection, signal) {
      // Clients send null or "" for an argument that they mean to leave out.
      const present = Object.entries(given ?? {}).filter(([, value]) => value !== null && value !== "");
      const parsed = schema.safeParse(Object.fromEntries(present));
      if (parsed.success) {
        await requireOwnIds(connection, parsed.data);
        return run(parsed.data, connection, signal);
      }
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`);
      throw invalidInput(`Check the arguments of ${name}. ${faults.join("; ")}`);
    },
  };
}
