import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { plain } from "../../core/text.ts";
import type { Workspace } from "../../core/workspace.ts";
import { resolveLinks } from "../paths.ts";
import { accessTo } from "../policy.ts";
import { withPowersRestored } from "./guard-config.ts";
import type { Launcher } from "./launcher.ts";

/** `null` where nothing exists. */
type Entry = null | { link: string } | { mode: number; content: string } | { children: Record<string, Entry> };

/** A program that runs in a workspace, with the folder of depute's notes on it. */
export interface Guarded {
  readonly workspace: Workspace;
  readonly folder: string;
}

/** A path, what it held, and which file a read-only mount covered there, if any. */
type Note = [path: string, original: Entry, mounted?: string | null];

/** By file of notes, while its command runs. A command that starts beside it must not take a planted hook for the original. */
const watching = new Map<string, Note[]>();

/** The time too, since an inode's number is soon used again. */
function identityOf(path: string): string | undefined {
  const stat = fs.existsSync(path) ? fs.lstatSync(path, { bigint: true }) : undefined;
  return stat?.birthtimeNs ? `${stat.ino}@${stat.birthtimeNs}` : undefined;
}

/** Linux lifts a mount from a file that is replaced, as `git config` does. Until then, only the user can change it. */
const isStillMounted = ([path, , mounted]: Note): boolean => Boolean(mounted) && mounted === identityOf(path);

/** Notes the read-only paths that the launcher cannot protect, or may cease to. */
export function saveGuarded({ workspace: { policy }, folder }: Guarded, launcher: Launcher): void {
  if (launcher.name === "seatbelt") return;
  // Another runner may have taken a command over and finished it.
  for (const file of watching.keys()) if (!fs.existsSync(file)) watching.delete(file);
  const notes = policy.readOnly.flatMap((path): Note[] => {
    if (accessTo(policy, dirname(path)) !== "write") return [];
    const isMounted = launcher.keepsReadOnly && fs.existsSync(path) && resolveLinks(path) === path;
    if (isMounted && fs.statSync(path).isDirectory()) return [];
    const earlier = [...watching.values()].flat().find((note) => note[0] === path && !isStillMounted(note));
    return [[path, earlier ? earlier[1] : capture(path), isMounted ? identityOf(path) : null]];
  });
  if (notes.length === 0) return;
  const file = join(folder, "guarded");
  fs.writeFileSync(file, JSON.stringify(notes));
  watching.set(file, notes);
}

/**
 * Puts back what changed of those paths while the command ran, and names it. The change may have been the user's own, so
 * a config keeps its harmless part, what was found is kept among the session's records, and the user is told.
 */
export function restoreGuarded({ workspace, folder }: Guarded): string[] {
  const file = join(folder, "guarded");
  watching.delete(file);
  if (!fs.existsSync(file)) return [];
  const notes: Note[] = JSON.parse(fs.readFileSync(file, "utf8"));
  const restored: string[] = [];
  for (const [path, before] of notes.filter((note) => !isStillMounted(note))) {
    // This runs outside the sandbox, so it must not follow a link that took a parent's place.
    const parent = dirname(path);
    if (!fs.existsSync(parent) || resolveLinks(parent) !== parent) continue;
    const found = capture(path);
    if (JSON.stringify(found) === JSON.stringify(before)) continue;
    const { entry, keys } = mendedConfig(path, before, found, folder) ?? { entry: before, keys: undefined };
    if (keys?.length === 0) continue;
    const copy = found && keep(workspace, basename(path), found);
    fs.rmSync(path, { recursive: true, force: true });
    recreate(path, entry);
    const what = keys ? `${path} (${keys.join(", ")})` : path;
    const warning = `${what} changed while an agent's command ran, and was put back, since git would act on it.`;
    workspace.notify(plain(copy ? `${warning} If the change was yours, it is in ${copy}.` : warning));
    restored.push(what);
  }
  fs.rmSync(file);
  return restored;
}

function mendedConfig(path: string, before: Entry, found: Entry, folder: string) {
  const original = before ?? { mode: 0o644, content: "" };
  if (!/\/config(\.worktree)?$/.test(path) || !("content" in original) || !found || !("content" in found)) return;
  if ((found.mode & fs.constants.S_IFMT) !== fs.constants.S_IFREG) return;
  const bytes = (content: string) => Buffer.from(content, "base64");
  const mended = withPowersRestored(bytes(original.content), bytes(found.content), join(folder, "config"));
  return mended && { entry: { mode: original.mode, content: mended.config.toString("base64") }, keys: mended.keys };
}

/** Not in the command's own folder, which may go as soon as it ends. */
function keep({ records }: Workspace, name: string, entry: Entry): string {
  const copy = join(fs.mkdtempSync(join(records, "displaced-")), name);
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
