import { locate, type VaultBrief } from "./briefs.ts";
import { type Entry, hasEnded } from "./scan.ts";

/** Briefs in one lane would edit the same files, so they run one at a time. */
export const laneOf = (dir: string, { repo, branch = "", name }: VaultBrief): string =>
  repo ? `${locate(dir, repo)}\0${branch}` : name;

/** Why the briefs that this one comes after can never all pass, if that is so. */
export function deadEnd({ name, after }: VaultBrief, entries: ReadonlyMap<string, Entry>): string | undefined {
  for (const other of after) {
    const entry = entries.get(other);
    if (!entry) return `It comes after "${other}", and tasks/ has no such brief. Correct the name.`;
    if (hasEnded(entry) && entry.state !== "passed") return `It comes after "${other}", which did not pass.`;
  }
  const awaited = new Set(after);
  for (const other of awaited) {
    const entry = entries.get(other);
    if (entry && !hasEnded(entry)) for (const next of entry.brief.after) awaited.add(next);
  }
  return awaited.has(name) ? `Its "after" forms a cycle: ${[...awaited].join(", ")}. Remove one link.` : undefined;
}
