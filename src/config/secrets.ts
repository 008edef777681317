import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { VARIABLE } from "./tidy.ts";

const SECRET_NAME =
  /(?:(?:^|[_-])(?:key|pat|pass)|apikey|token|secret|password|passwd|authorization|webhook(?:_url)?)(?:_\d+)?$/i;
const URL_PASSWORD = /^[a-z][\w+]*:\/\/[^:/@\s]*:([^/\s]+)@/i;
const QUERY_PASSWORD = /^[a-z][\w+]*:\/\/\S*[?&]password=([^&\s]+)/i;
const OTEL_HEADERS = /^OTEL_EXPORTER_OTLP_\w*HEADERS$/;
const PATH = /^(?:~|\.{0,2})\/[\w./-]*\.[\w/-]*$/;

/** `API_SERVER_KEY_ALICE` holds the server's key named `alice`. */
export const NAMED_KEY = "API_SERVER_KEY_";

/** Every credential in some variables or configuration, going by its name or its place in a URL. */
export function findSecrets(value: unknown, name = ""): string[] {
  if (typeof value === "object" && value !== null) {
    return Object.entries(value).flatMap(([key, item]) => findSecrets(item, key));
  }
  if (typeof value !== "string" || value === "" || value.search(VARIABLE) >= 0) return [];
  if (name.startsWith(NAMED_KEY)) return [value.trim()];
  if (OTEL_HEADERS.test(name)) return findSecrets(Object.fromEntries(new URLSearchParams(value.replaceAll(",", "&"))));
  if (SECRET_NAME.test(name) && !PATH.test(value)) return [value.replace(/^(?:Bearer|Basic) /i, "")];
  const password = URL_PASSWORD.exec(value)?.[1] ?? QUERY_PASSWORD.exec(value)?.[1];
  if (!password) return [];
  return [...new Set([password, process.getBuiltinModule("node:querystring").unescape(password)])];
}

/** A webhook's URL is its credential, and so is any long token in its path or query. */
export function webhookSecrets(url: string): string[] {
  if (url.search(VARIABLE) >= 0) return [];
  return [url, ...(url.replace(/^\w+:\/\/[^/]*/, "").match(/[\w-]{20,}/g) ?? [])];
}

const PROJECT_ENV_FILES = [".env", ".env.local", ".env.development", ".env.production"];

/** The credentials in a project's own .env files. Unlike the home's, these are not ours to refuse if malformed. */
export function projectSecrets(folder: string): string[] {
  return PROJECT_ENV_FILES.flatMap((name) => {
    const path = join(folder, name);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > 1_000_000) return [];
      return findSecrets(process.getBuiltinModule("node:util").parseEnv(readFileSync(path, "utf8")));
    } catch {
      // What we cannot read, an agent cannot either.
      return [];
    }
  });
}
