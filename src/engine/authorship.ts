import { lstatSync } from "node:fs";
import { join } from "node:path";
import { fold } from "../core/fold.ts";
import type { Span, TaskState } from "../core/state.ts";
import type { Store, TaskRow } from "../core/store.ts";
import type { Workspace } from "../core/workspace.ts";
import { isWithin } from "../host/policy.ts";
import { changesSince, sharesFolder, spansOf } from "./changed-files.ts";

/** A file's clock is coarser than the journal's. */
const CLOCK_SLACK_MS = 20;

const overlap = (a: Span, b: Span) => a.from <= b.to && b.from <= a.to;
const lifeOf = ({ createdAt, endedAt }: TaskRow): Span => ({
  from: createdAt,
  to: endedAt ?? Number.POSITIVE_INFINITY,
});

/**
 * For the verifier, where others share the task's folder: the changes that may be the task's, and a way to learn which
 * of them surely are. That reads the others' journals, which only a verdict short of PASS needs.
 */
export async function authorshipOf(store: Store, id: string, state: TaskState, workspace: Workspace) {
  if (!sharesFolder(state) || !state.baseline) return undefined;
  const lookedAt = Date.now();
  const { all, bySpan } = await changesSince(state.baseline.snapshot, state, workspace);
  const wrote = (path: string) => state.files.written.has(join(workspace.cwd, path));
  const spansOver = (path: string) => bySpan.filter(({ paths }) => paths.has(path));

  /** No snapshot holds what git ignores, so only its clock can clear the task. */
  function mayHaveChangedUnseen(path: string): boolean {
    const [first] = spansOf(state);
    if (!first || all.has(path)) return false;
    const changedAt = lstatSync(join(workspace.cwd, path), { throwIfNoEntry: false })?.ctimeMs;
    return changedAt !== undefined && changedAt >= first.from - CLOCK_SLACK_MS && changedAt < lookedAt;
  }

  async function readCertainty() {
    const others = await othersAround(store, id, workspace.cwd);
    const contested = new Set(bySpan.filter((span) => others.spans.some((other) => overlap(span, other))));
    const theyWrote = (path: string) => others.written.has(join(workspace.cwd, path));
    const byCommand = (path: string) =>
      spansOver(path).some((span) => !contested.has(span)) || (others.spans.length === 0 && mayHaveChangedUnseen(path));
    return {
      changed: (path: string) => wrote(path) || (!theyWrote(path) && byCommand(path)),
      isShared: theyWrote,
      othersRanCommands: others.spans.length > 0,
    };
  }

  let certainty: ReturnType<typeof readCertainty> | undefined;
  return {
    isOwnChange: (path: string) => wrote(path) || spansOver(path).length > 0 || mayHaveChangedUnseen(path),
    certainty: () => (certainty ??= readCertainty()),
  };
}

/** What the rest of its tree did in the folder while it lived. Its own descendants' work is its own. */
async function othersAround(store: Store, id: string, cwd: string) {
  const spans: Span[] = [];
  const written = new Set<string>();
  const own = await store.task(id);
  const root = own && (await store.task(own.rootId));
  if (!own || !root) return { spans, written };
  const line = new Set([id]);
  const life = lifeOf(own);
  for (const row of [root, ...(await store.descendants(root.id))]) {
    if (row.parentId && line.has(row.parentId)) line.add(row.id);
    const isNear = isWithin(cwd, row.cwd) || isWithin(row.cwd, cwd);
    if (line.has(row.id) || !isNear || !overlap(life, lifeOf(row))) continue;
    const journal = await store.events(row.id, 0);
    const other = fold(journal);
    // An outside worker does not announce its calls. A span that was never closed ended with its task.
    const theirs = other.spec.worker ? [lifeOf(row)] : other.spans;
    spans.push(...theirs.map(({ from, to }) => ({ from, to: Math.min(to, lifeOf(row).to) })));
    for (const event of journal) {
      if (event.type === "tool.finished" && event.at >= life.from) for (const path in event.wrote) written.add(path);
    }
  }
  return { spans: spans.filter((span) => overlap(span, life)), written };
}
