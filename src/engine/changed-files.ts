import { join } from "node:path";
import type { TaskEvent } from "../core/events.ts";
import { needsSpan } from "../core/spans.ts";
import type { Span, TaskState } from "../core/state.ts";
import type { Workspace } from "../core/workspace.ts";

/** A child with no worktree of its own works beside its siblings. */
export const sharesFolder = ({ spec }: TaskState): boolean =>
  spec.depth > 0 && !spec.worktree && !spec.remote && !spec.ownsFolder;

/** Whether nothing of the task's tree can write in its folder while it waits for the call that it is making. */
export const leavesFolderIdle = (state: TaskState): boolean =>
  !sharesFolder(state) &&
  state.openCalls.size === 1 &&
  state.delegations.size === 0 &&
  state.spans.every(({ to }) => Number.isFinite(to));

export async function takeBaseline({ spec }: TaskState, workspace: Workspace): Promise<TaskEvent> {
  const [{ takeSnapshot }, { tryGit }] = await Promise.all([import("../host/snapshot.ts"), import("../host/git.ts")]);
  const isGraded = spec.brief.requirements.length > 0;
  const [snapshot, head] = await Promise.all([
    takeSnapshot(workspace),
    isGraded ? tryGit(["rev-parse", "--verify", "-q", "HEAD"], { cwd: workspace.cwd }) : undefined,
  ]);
  const inventory = isGraded
    ? await (await import("../verify/inventory.ts")).inventoryFor(spec.brief.requirements, workspace, snapshot)
    : undefined;
  return { type: "snapshot.taken", snapshot, commit: head?.stdout.toString().trim() || undefined, inventory };
}

/** Whether this event begins or ends a span whose changes must be told from those of siblings. */
export function needsSnapshot(state: TaskState, event: TaskEvent): boolean {
  if (event.type !== "tool.started" && event.type !== "tool.finished") return false;
  const open = state.openCalls.get(event.callId);
  if (!open || !state.baseline || !sharesFolder(state) || state.spec.worker) return false;
  return event.type === "tool.started" ? needsSpan(open.call) : open.span !== undefined;
}

/** Without its snapshot a span only reaches further, so a failure here costs no step. */
export async function withSnapshot(
  { baseline, seq, files }: TaskState,
  event: TaskEvent,
  workspace: Workspace,
): Promise<TaskEvent> {
  const { takeSnapshot } = await import("../host/snapshot.ts");
  const isFresh = baseline?.seq === seq && baseline.at >= files.since;
  const snapshot = isFresh ? baseline.snapshot : await takeSnapshot(workspace).catch(() => undefined);
  return snapshot ? Object.assign({}, event, { snapshot }) : event;
}

/** An outside worker's, or a parent's, is its whole life. */
export const spansOf = ({ spec, childCount, files, spans }: TaskState): readonly Span[] =>
  spec.worker || childCount > 0 ? [{ from: files.since, to: Number.POSITIVE_INFINITY }] : spans;

/** The paths that differ from the baseline and, in a shared folder, those that changed in each of the task's spans. */
export async function changesSince(baseline: string, state: TaskState, workspace: Workspace) {
  const { changesBetween, takeSnapshot } = await import("../host/snapshot.ts");
  const between = async (from: string, to: string) =>
    new Set((await changesBetween(workspace, from, to)).map(({ path }) => path));
  const now = await takeSnapshot(workspace);
  const all = await between(baseline, now);
  const bySpan: (Span & { readonly paths: ReadonlySet<string> })[] = [];
  for (const span of sharesFolder(state) ? spansOf(state) : []) {
    const { before = baseline, after = now } = span;
    const paths = before === baseline && after === now ? all : await between(before, after);
    // An end with no snapshot takes in more changes, and so must take in the time when others may have made them.
    const [from, to] = [span.before ? span.from : 0, span.after ? span.to : Number.POSITIVE_INFINITY];
    if (paths.size > 0) bySpan.push({ from, to, paths });
  }
  return { all, bySpan };
}

/** Among siblings: those that it wrote, and those that changed while its own commands ran. */
export async function changedFiles(state: TaskState, workspace: Workspace): Promise<string[]> {
  if (!state.baseline) return [];
  const { all, bySpan } = await changesSince(state.baseline.snapshot, state, workspace);
  const mayBeOwn = (path: string) =>
    state.files.written.has(join(workspace.cwd, path)) || bySpan.some(({ paths }) => paths.has(path));
  return sharesFolder(state) ? [...all].filter(mayBeOwn) : [...all];
}
