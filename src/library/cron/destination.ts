import { posix } from "node:path";
import type { Settings } from "../../config/index.ts";
import { DeputeError } from "../../core/errors.ts";

export type Destination =
  /** A new file for each run. */
  | { readonly kind: "local" }
  /** Relative to the vault or the home. A folder gets a new file for each run. */
  | { readonly kind: "file"; readonly path: string; readonly isFolder: boolean }
  | { readonly kind: "message"; readonly target: string };

/** Files stay under reports/, so that a result can never replace a setting or become a brief. */
export function destinationOf(deliver: string, settings?: Settings): Destination {
  const text = deliver.trim();
  if (["local", "vault", "origin"].includes(text)) return { kind: "local" };
  const targets = settings && Object.keys(settings.config.messaging.targets);
  if (targets ? targets.includes(text) : /^[^/:]+$/.test(text) && !posix.extname(text)) {
    return { kind: "message", target: text };
  }
  const path = posix.normalize(text.replace(/^(?:file|vault):/, ""));
  if (path.startsWith("reports/")) return { kind: "file", path, isFolder: path.endsWith("/") || !posix.extname(path) };
  const known = targets ? ` (${targets.join(", ") || "none is configured"})` : "";
  const choices = `local, a path under reports/ such as reports/audit.md, or a name from messaging.targets${known}`;
  throw new DeputeError("invalid_input", `Cannot deliver to ${JSON.stringify(deliver)}. Give ${choices}.`);
}
