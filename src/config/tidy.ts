import { isRecord } from "../core/json.ts";
import type * as z from "../core/schema.ts";
import type { Env } from "./env-file.ts";
import { configSchema } from "./schema.ts";
import { closestName } from "./spelling.ts";

export type Path = readonly PropertyKey[];

/** Throws an error that says where in its source the key at `path` stands. */
export type Refuse = (path: Path, problem: string) => never;

export const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

/** The shell that runs these expands their variables. */
const SHELL_TEXT = /^(?:verify\.checks|worktree\.setup)\b/;

/** Hermes's other ways to write a value. */
function fromHermes(value: unknown, path: Path): unknown {
  const key = path.join(".");
  if (key === "model" || (path.length === 2 && path[0] === "models")) {
    if (typeof value === "string") return { default: value };
    if (!isRecord(value)) return value;
    const { model, name, api_base, key_env, ...rest } = value;
    return {
      ...rest,
      default: rest.default || model || name,
      base_url: rest.base_url || api_base,
      api_key_env: rest.api_key_env || key_env,
    };
  }
  if (path.length === 3 && key.startsWith("messaging.targets.") && typeof value === "string") return { url: value };
  if (key === "delegation" && isRecord(value) && toBoolean(value.orchestrator_enabled) === false) {
    return { ...value, max_spawn_depth: 1 };
  }
  if (key === "worktree" && typeof value === "boolean") return undefined;
  if (key.endsWith(".reasoning_effort") && value === false) return "none";
  if (key === "agent.max_turns" && /^(?:0|-1|none|unlimited|inf|infinity)$/i.test(String(value))) {
    return Number.MAX_SAFE_INTEGER;
  }
  return value;
}

const definitionOf = (schema: z.core.$ZodType) => (schema as z.core.$ZodTypes)._zod.def;

export function toBoolean(value: unknown): unknown {
  if (typeof value !== "string" && typeof value !== "number") return value;
  if (/^(?:true|yes|on|1)$/i.test(String(value))) return true;
  return /^(?:false|no|off|0)$/i.test(String(value)) ? false : value;
}

const toNumber = (value: unknown) =>
  typeof value === "string" && /^-?\d[\d_]*(?:\.\d+)?$/.test(value) ? Number(value.replaceAll("_", "")) : value;

/**
 * Brings one layer of configuration, as people write it, to the schema's form: expands variables, drops what is
 * empty or unused, and refuses misspelt keys. A value of the wrong type is left for the schema to report.
 */
export function tidyConfig(layer: unknown, env: Env, refuse: Refuse): unknown {
  // An unset variable stays as written. Dropping it could send a request to the default host.
  const expand = (text: string) =>
    text.replace(VARIABLE, (written, name: string, fallback?: string) => env[name] || (fallback ?? written));

  function tidy(schema: z.core.$ZodType, written: unknown, path: Path): unknown {
    const expanded = typeof written === "string" && !SHELL_TEXT.test(path.join(".")) ? expand(written) : written;
    const value = fromHermes(typeof expanded === "string" ? expanded.trim() : expanded, path);
    return value === null || value === undefined || value === "" ? undefined : fit(schema, value, path);
  }

  function tidyMapping(value: unknown, path: Path, schemaOf: (key: string) => z.core.$ZodType | undefined) {
    if (!isRecord(value)) return refuse(path, "must be a section of `key: value` lines.");
    const entries = Object.entries(value).map(([key, item]) => {
      const schema = schemaOf(key);
      return [key, schema && tidy(schema, item, [...path, key])] as const;
    });
    return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
  }

  function tidyObject(shape: z.core.$ZodShape, value: unknown, path: Path) {
    return tidyMapping(value, path, (key) => {
      if (Object.hasOwn(shape, key)) return shape[key];
      const meant = closestName(key, Object.keys(shape));
      return meant ? refuse([...path, key], `is not a setting: did you mean "${meant}"?`) : undefined;
    });
  }

  function fit(schema: z.core.$ZodType, value: unknown, path: Path): unknown {
    const definition = definitionOf(schema);
    switch (definition.type) {
      case "optional":
      case "default":
      case "prefault":
        return fit(definition.innerType, value, path);
      case "lazy":
        return fit(definition.getter(), value, path);
      case "object":
        return tidyObject(definition.shape, value, path);
      case "record":
        return tidyMapping(value, path, () => definition.valueType);
      case "union": {
        const shapes = definition.options
          .map(definitionOf)
          .flatMap((one) => (one.type === "object" ? [one.shape] : []));
        return shapes.length > 0 ? tidyObject(Object.assign({}, ...shapes), value, path) : toBoolean(value);
      }
      case "array": {
        const items: unknown = typeof value === "string" ? value.split(",") : value;
        if (!Array.isArray(items)) return items;
        // An empty argument of a command still counts as one.
        const blank = path.at(-1) === "args" ? "" : [];
        return items.flatMap((item, index) => {
          const tidied = tidy(definition.element, item, [...path, index]);
          return tidied === undefined ? blank : [tidied];
        });
      }
      case "boolean":
        return toBoolean(value);
      case "number":
        return toNumber(value);
      default:
        return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
    }
  }

  return tidy(configSchema(), layer, []) ?? {};
}
