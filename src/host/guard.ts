import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Policy } from "../core/workspace.ts";
import { resolveLinks } from "./paths.ts";
import { accessTo } from "./policy.ts";
import type { LauncherName } from "./sandbox/launcher.ts";

/** `null` where nothing exists. */
type Entry = null | { link: string } | { mode: number; content: string } | { children: Record<string, Entry> };

/** By record, while its command runs. A command that starts beside it must not take a planted hook for the original. */
const watching = new Map<string, Map<string, Entry>>();

/** Notes the read-only paths that the launcher cannot protect: all for Landlock, the missing ones for bubblewrap. */
export function saveGuarded(record: string, policy: Policy, launcher: LauncherName): void {
  if (launcher === "seatbelt") return;
  const exposed = policy.readOnly
    .filter((path) => accessTo(policy, dirname(path)) === "write")
    .filter((path) => launcher === "landlock" || !fs.existsSync(path) || resolveLinks(path) !== path);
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

/** Puts back what the ended command changed of those paths, and names them. What it finds there goes to the record. */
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
    const found = JSON.stringify(capture(path));
    if (found === JSON.stringify(before)) continue;
    fs.appendFileSync(join(record, "displaced"), `${path}\t${found}\n`);
    fs.rmSync(path, { recursive: true, force: true });
    recreate(path, before);
    restored.push(path);
  }
  fs.rmSync(file);
  return restored;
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
