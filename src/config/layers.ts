import { DeputeError } from "../core/errors.ts";
import { isRecord } from "../core/json.ts";
import type * as z from "../core/schema.ts";
import type { Env } from "./env-file.ts";
import { type Config, configSchema } from "./schema.ts";
import { type Path, tidyConfig } from "./tidy.ts";
import { misspeltToolset, resolveToolsets } from "./toolsets.ts";

/** One source of configuration. */
export interface Layer {
  readonly data: unknown;
  /** Where a key was written, such as `config.yaml:12`. */
  locate(path: Path): string;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: "a list",
  string: "text",
  number: "a number, in plain digits",
  int: "a whole number",
  boolean: "true or false",
};

/** Never quotes the value, which may be a secret. */
function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_type") return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}.`;
  if (issue.code === "too_small") return `must be at least ${issue.minimum}.`;
  if (issue.code === "too_big") return `must be at most ${issue.maximum}.`;
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}.`;
  if (issue.path.at(-1) === "type") return "must be acp, command, gateway or bridge.";
  return "must be true, false or a name.";
}

function refuse(layer: Layer | undefined, path: Path, problem: string): never {
  const subject = path.join(".") || "the configuration";
  throw new DeputeError("invalid_config", `${layer?.locate(path) ?? "config"}: ${subject} ${problem}`);
}

function merge(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  const base = { ...under };
  if (over.base_url !== undefined && over.base_url !== under.base_url) {
    // A key never follows to another base_url.
    delete base.api_key;
    delete base.api_key_env;
  }
  return { ...base, ...Object.fromEntries(Object.entries(over).map(([key, item]) => [key, merge(base[key], item)])) };
}

const valueAt = (data: unknown, path: Path) =>
  path.reduce<unknown>((value, key) => (value instanceof Object ? Reflect.get(value, key) : undefined), data);

/** Lays each layer over the ones before it: sections merge, and lists replace. */
export function combineLayers(written: readonly Layer[], env: Env): Config {
  const layers = written.map((layer) => ({
    ...layer,
    data: tidyConfig(layer.data, env, (path, problem) => refuse(layer, path, problem)),
  }));
  const sourceOf = (path: Path): Layer | undefined =>
    layers.findLast(({ data }) => valueAt(data, path) !== undefined) ?? sourceOf(path.slice(0, -1));

  const parsed = configSchema().safeParse(layers.map(({ data }) => data).reduce((under, over) => merge(under, over)));
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    const path = issue?.path ?? [];
    return refuse(sourceOf(path), path, issue ? describeIssue(issue) : "is not valid.");
  }

  const config = parsed.data;
  config.toolsets.forEach((name, index) => {
    const meant = !Object.hasOwn(config.mcp_servers, name) && misspeltToolset(name);
    const path = ["toolsets", index];
    if (meant) refuse(sourceOf(path), path, `"${name}" is not a toolset: did you mean "${meant}"?`);
  });
  const servers = config.toolsets.filter((name) => Object.hasOwn(config.mcp_servers, name));
  const others = resolveToolsets(config.toolsets.filter((name) => !servers.includes(name)));
  return { ...config, toolsets: [...new Set([...others, ...servers])] };
}
