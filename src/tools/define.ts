import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { type core, toJSONSchema } from "zod/mini";
import { DeputeError } from "../core/errors.ts";
import type { Tool, ToolContext } from "../core/tool.ts";

/** A zod 4 schema, or any Standard Schema that can describe itself as JSON Schema. */
export type InputSchema<Input> = StandardSchemaV1<unknown, Input> & (StandardJSONSchemaV1 | core.$ZodType);

export interface ToolDefinition<Input, Context = ToolContext> {
  readonly name: string;
  /** For the model: when to call it, and how to recover. */
  readonly description: string;
  /** A function puts off building the schema until a task has the tool. */
  readonly input: InputSchema<Input> | (() => InputSchema<Input>);
  /** Default: `custom`. */
  readonly toolset?: string;
  /** It changes nothing, so it may run beside other reads. Default: `false`. */
  readonly readOnly?: boolean;
  /** Default: `rerun` for a read-only tool, else `report`. */
  readonly afterCrash?: Tool["afterCrash"];
  run(input: Input, context: Context): unknown;
}

export function defineTool<Input, Context = ToolContext>(definition: ToolDefinition<Input, Context>): Tool<Context> {
  const { name, description, input, toolset = "custom", readOnly = false } = definition;
  if (!/^[\w-]{1,64}$/.test(name)) {
    throw new DeputeError("invalid_input", `"${name}" cannot name a tool. Use up to 64 letters, digits, _ and -.`);
  }
  let built: InputSchema<Input> | undefined;
  // Some libraries' schemas are functions themselves.
  const schema = () => (built ??= "~standard" in input ? input : input());
  let parameters: Tool["parameters"] | undefined;
  return {
    name,
    description,
    toolset,
    readOnly,
    afterCrash: definition.afterCrash ?? (readOnly ? "rerun" : "report"),
    get parameters() {
      parameters ??= describe(schema());
      return parameters;
    },
    async call(raw, context) {
      const parsed = await schema()["~standard"].validate(raw);
      if (!parsed.issues) return definition.run(parsed.value, context);
      const faults = parsed.issues.map(explain).join("; ");
      throw new DeputeError("invalid_input", `Invalid arguments for ${name}: ${faults}. Correct them and call again.`);
    },
  };
}

function describe(input: InputSchema<unknown>): Tool["parameters"] {
  const standard = input["~standard"];
  const { $schema: _, ...schema } =
    "jsonSchema" in standard
      ? standard.jsonSchema.input({ target: "draft-07" })
      : toJSONSchema(input as core.$ZodType, { io: "input", target: "draft-07", override: dropSafeIntegerBounds });
  return schema;
}

/** They tell a model nothing, and would be paid for in every request. */
function dropSafeIntegerBounds({ jsonSchema }: { jsonSchema: core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}

function explain({ path = [], message }: StandardSchemaV1.Issue): string {
  const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return where ? `${where}: ${message}` : message;
}
