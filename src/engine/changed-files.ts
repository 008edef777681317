import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { TaskEvent } from "../core/events.ts";
import type { TaskState } from "../core/state.ts";
import type { Workspace } from "../core/workspace.ts";

/** A file's clock is coarser than the journal's. */
const CLOCK_SLACK_MS = 20;

export async function takeBaseline({ spec }: TaskState, workspace: Workspace): Promise<TaskEvent> {
  const [{ takeSnapshot }, { tryGit }] = await Promise.all([import("../host/snapshot.ts"), import("../host/git.ts")]);
  const isGraded = spec.brief.requirements.length > 0;
  const [snapshot, head] = await Promise.all([
    takeSnapshot(workspace),
    isGraded ? tryGit(["rev-parse", "--verify", "-q", "HEAD"], { cwd: workspace.cwd }) : undefined,
  ]);
  return { type: "snapshot.taken", snapshot, commit: head?.stdout.toString().trim() || undefined };
}

export async function changedFiles(state: TaskState, workspace: Workspace): Promise<string[]> {
  if (!state.baseline) return [];
  const { changesBetween, takeSnapshot } = await import("../host/snapshot.ts");
  const changes = await changesBetween(workspace, state.baseline.snapshot, await takeSnapshot(workspace));
  const paths = changes.map(({ path }) => path);
  const isOwn = ownChangeFilter(state, workspace);
  return isOwn ? paths.filter(isOwn) : paths;
}

/** `undefined` when the task answers for every change in its folder. */
export function ownChangeFilter(state: TaskState, { cwd }: Workspace): ((path: string) => boolean) | undefined {
  const { depth, worktree, remote, worker } = state.spec;
  const hasSiblings = depth > 0 && state.childCount === 0 && !worktree && !remote && !worker;
  return hasSiblings ? (path) => isOwnChange(state, join(cwd, path)) : undefined;
}

/** Siblings share a folder, so a child answers only for what it wrote, or what changed during its commands. */
function isOwnChange({ files }: TaskState, path: string): boolean {
  if (files.written.has(path)) return true;
  const changedAt = lstatSync(path, { throwIfNoEntry: false })?.ctimeMs;
  return files.commands.some(
    ({ from, to }) =>
      changedAt === undefined || (changedAt >= from - CLOCK_SLACK_MS && changedAt <= to + CLOCK_SLACK_MS),
  );
}
