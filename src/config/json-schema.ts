import * as z from "../core/schema.ts";
import { DESCRIPTIONS } from "./descriptions.ts";
import { configSchema } from "./schema.ts";

type Schema = z.core.JSONSchema.JSONSchema;

const HAS_VARIABLE = String.raw`\$\{.+\}`;
const TEXT: Schema = { type: "string" };

/** Sections that may be written as just a model's name or a URL. */
const SHORTHANDS = ["model", "models.*", "messaging.targets.*"];

/** The other ways in which tidy.ts lets a value be written. */
function otherForms({ type, enum: choices }: Schema, path: string): Schema[] {
  if (SHORTHANDS.includes(path) || type === "array") return [TEXT];
  if (type === "string" && !choices && path.endsWith("*")) return [{ type: "number" }, { type: "boolean" }];
  if (type === "boolean") return [{ ...TEXT, pattern: `^(yes|no|on|off)$|${HAS_VARIABLE}` }];
  if (type !== "integer" && type !== "number" && !choices) return [];
  return [{ ...TEXT, pattern: HAS_VARIABLE }, ...(path === "agent.max_turns" ? [{ const: 0 }] : [])];
}

/** Rewrites what is under `schema`, and closes sections so that an editor marks a misspelt key. */
function withParts(schema: Schema, path: string): Schema {
  const { properties, additionalProperties, items, oneOf } = schema;
  const part = (key: string, inner: unknown) => asWritten(inner as Schema, path ? `${path}.${key}` : key);
  if (oneOf) return { oneOf: oneOf.map((option) => withParts(option, path)) };
  if (items) return { ...schema, items: part("*", items) };
  if (additionalProperties) return { ...schema, additionalProperties: part("*", additionalProperties) };
  if (!properties) return schema;
  const keys = Object.entries(properties).map(([key, inner]) => [key, part(key, inner)]);
  return { ...schema, properties: Object.fromEntries(keys), additionalProperties: false };
}

function asWritten({ default: fallback, ...schema }: Schema, path: string): Schema {
  return {
    description: DESCRIPTIONS[path],
    default: fallback,
    anyOf: [withParts(schema, path), ...otherForms(schema, path), { type: "null" }],
  };
}

/** config.yaml as people write it, in draft 7, which every YAML editor reads. */
export function configJsonSchema(): Schema {
  const { $schema, ...root } = z.toJSONSchema(configSchema(), { io: "input", target: "draft-7" });
  return { $schema, title: "depute's config.yaml", ...asWritten(root, "") };
}
