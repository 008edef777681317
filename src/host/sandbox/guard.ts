import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { plain } from "../../core/text.ts";
import type { Policy } from "../../core/workspace.ts";
import { resolveLinks } from "../paths.ts";
import { accessTo } from "../policy.ts";
import { withPowersRestored } from "./guard-config.ts";
import type { Launcher } from "./launcher.ts";

/** `null` where nothing exists. */
type Entry = null | { link: string } | { mode: number; content: string } | { children: Record<string, Entry> };

/** By record, while its command runs. A command that starts beside it must not take a planted hook for the original. */
const watching = new Map<string, Map<string, Entry>>();

/** Notes the read-only paths that the launcher cannot protect: all of them, or with mounts the missing ones. */
export function saveGuarded(record: string, policy: Policy, launcher: Launcher): void {
  if (launcher.name === "seatbelt") return;
  const exposed = policy.readOnly
    .filter((path) => accessTo(policy, dirname(path)) === "write")
    .filter((path) => !launcher.keepsReadOnly || !fs.existsSync(path) || resolveLinks(path) !== path);
  if (exposed.length === 0) return;
  const originals = new Map(
    exposed.map((path) => {
      const earlier = [...watching.values()].find((noted) => noted.has(path));
      return [path, earlier ? (earlier.get(path) ?? null) : capture(path)];
    }),
  );
  fs.writeFileSync(join(record, "guarded"), JSON.stringify([...originals]));
  watching.set(record, originals);
}

/**
 * Puts back what changed of those paths while the command ran, and names it. The change may have been the user's own, so
 * a config keeps its harmless part, what was found is kept among the session's records, and the user is told.
 */
export function restoreGuarded(record: string): string[] {
  watching.delete(record);
  const file = join(record, "guarded");
  if (!fs.existsSync(file)) return [];
  const saved: [string, Entry][] = JSON.parse(fs.readFileSync(file, "utf8"));
  const restored: string[] = [];
  for (const [path, before] of saved) {
    // This runs outside the sandbox, so it must not follow a link that took a parent's place.
    const parent = dirname(path);
    if (!fs.existsSync(parent) || resolveLinks(parent) !== parent) continue;
    const found = capture(path);
    if (JSON.stringify(found) === JSON.stringify(before)) continue;
    const { entry, keys } = mendedConfig(path, before, found, record) ?? { entry: before, keys: undefined };
    if (keys?.length === 0) continue;
    const copy = found && keep(record, basename(path), found);
    fs.rmSync(path, { recursive: true, force: true });
    recreate(path, entry);
    const what = keys ? `${path} (${keys.join(", ")})` : path;
    const warning = `${what} changed while an agent's command ran, and was put back, since git would act on it.`;
    process.emitWarning(plain(copy ? `${warning} If the change was yours, it is in ${copy}.` : warning), "depute");
    restored.push(what);
  }
  fs.rmSync(file);
  return restored;
}

function mendedConfig(path: string, before: Entry, found: Entry, record: string) {
  const original = before ?? { mode: 0o644, content: "" };
  if (!/\/config(\.worktree)?$/.test(path) || !("content" in original) || !found || !("content" in found)) return;
  if ((found.mode & fs.constants.S_IFMT) !== fs.constants.S_IFREG) return;
  const bytes = (content: string) => Buffer.from(content, "base64");
  const mended = withPowersRestored(bytes(original.content), bytes(found.content), join(record, "config"));
  return mended && { entry: { mode: original.mode, content: mended.config.toString("base64") }, keys: mended.keys };
}

/** Not in the command's own record, which may go as soon as it ends. */
function keep(record: string, name: string, entry: Entry): string {
  const copy = join(fs.mkdtempSync(join(record, "../../displaced-")), name);
  recreate(copy, entry);
  return copy;
}

function capture(path: string): Entry {
  if (!fs.existsSync(dirname(path))) return null;
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return null;
  if (stat.isSymbolicLink()) return { link: fs.readlinkSync(path) };
  if (!stat.isDirectory()) return { mode: stat.mode, content: stat.isFile() ? fs.readFileSync(path, "base64") : "" };
  const names = fs.readdirSync(path).sort();
  return { children: Object.fromEntries(names.map((name) => [name, capture(join(path, name))])) };
}

function recreate(path: string, entry: Entry): void {
  if (!entry) return;
  if ("link" in entry) fs.symlinkSync(entry.link, path);
  else if ("content" in entry) {
    fs.writeFileSync(path, entry.content, { encoding: "base64", flag: "wx" });
    fs.chmodSync(path, entry.mode);
  } else {
    fs.mkdirSync(path);
    for (const [name, child] of Object.entries(entry.children)) recreate(join(path, name), child);
  }
}
