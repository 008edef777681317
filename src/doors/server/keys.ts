import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { invalidConfig } from "../../config/endpoint.ts";
import type { Settings } from "../../config/index.ts";
import { NAMED_KEY } from "../../config/secrets.ts";
import { VARIABLE } from "../../config/tidy.ts";
import { OWNER, STDIO } from "./owner.ts";

/** Keys by name. */
export type Keys = ReadonlyMap<string, string>;

const PLACEHOLDER =
  /change.?(?:me|this)|replace.?(?:me|this|with)|place.?holder|your.{0,12}(?:key|token|secret)|(?:key|token|secret).?(?:goes.?)?here|example|^<.*>$|^\$|^(?:my|super|very|top|secret|password|api|server|key|token|test|[\d_-]){1,24}$/i;

export const newKey = () => randomBytes(32).toString("hex");

const sourceOf = (name: string) => (name === OWNER ? "API_SERVER_KEY" : `The server key "${name}"`);

/** `API_SERVER_KEY` is `default`. Further keys come from `server.keys` and from `API_SERVER_KEY_<NAME>`. */
export function keysOf({ config, env }: Pick<Settings, "config" | "env">): Map<string, string> {
  const variables = Object.entries(env)
    .filter(([variable]) => variable.startsWith(NAMED_KEY))
    .map(([variable, key]) => [variable.slice(NAMED_KEY.length).toLowerCase(), key] as const);
  const keys = new Map<string, string>();
  for (const [name, written] of [
    ...Object.entries(config.server.keys),
    ...variables,
    [OWNER, env.API_SERVER_KEY ?? ""] as const,
  ]) {
    if (written.trim()) keys.set(name, written.trim());
  }

  if (keys.has(STDIO))
    throw invalidConfig(`${sourceOf(STDIO)} would see the tasks of \`depute mcp\`. Give it another name.`);
  const owners = new Map<string, string>();
  for (const [name, key] of keys) {
    if (key.search(VARIABLE) >= 0) throw invalidConfig(`${sourceOf(name)} names a variable that is not set. Set it.`);
    if (!/^[ -~]+$/.test(key)) throw invalidConfig(`${sourceOf(name)} cannot travel in a header. Use plain ASCII.`);
    const twin = owners.get(key);
    if (twin) throw invalidConfig(`The server keys "${twin}" and "${name}" are equal. Give each caller its own.`);
    owners.set(key, name);
  }
  return keys;
}

/** What a server that other machines can reach asks of its keys. */
export function requireStrongKeys(keys: Keys, host: string): void {
  const refuse = (problem: string) =>
    invalidConfig(`${problem}, and other machines can reach ${host}. Set it to the output of: openssl rand -hex 32`);
  if (keys.size === 0) throw refuse("API_SERVER_KEY is not set");
  for (const [name, key] of keys) {
    if (key.length < 16) throw refuse(`${sourceOf(name)} is shorter than 16 characters`);
    if (new Set(key).size < 5 || PLACEHOLDER.test(key)) throw refuse(`${sourceOf(name)} is a placeholder`);
  }
}

const digestOf = (key: string) => createHash("sha256").update(key).digest();

/** The name of the key behind an `Authorization` header. */
export type CallerFinder = (authorization: string | undefined) => string | undefined;

/** Finds whose key an `Authorization` header holds, in a time that says nothing about any key. */
export function callerFinder(keys: Keys): CallerFinder {
  const known = [...keys].map(([name, key]) => ({ name, digest: digestOf(key) }));
  return (authorization = "") => {
    const shown = digestOf(/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "");
    return known.filter(({ digest }) => timingSafeEqual(digest, shown))[0]?.name;
  };
}
