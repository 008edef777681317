import { mkdirSync, readlinkSync, renameSync, rmSync, type Stats, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError, hasCode } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import type { Workspace } from "../../core/workspace.ts";
import { shown, statIfPresent } from "./access.ts";
import { mentions } from "./mentions.ts";

/** File times come from a coarse clock, which runs up to one tick behind `Date.now()`. */
const CLOCK_TICK_MS = 10;
/** The lock is held for a few system calls, so one this old has lost its owner. */
const LOCK_LIFE_MS = 5000;

/** Tells one content of a file from another. A rename keeps it. */
export const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : "absent";

/** What the journal keeps: a stamp, when the agent saw it, and whether it only patched what it had not read. */
export const versionOf = (stamp: string, unread = false): string => `${stamp}@${Date.now()}${unread ? "@unread" : ""}`;

/** The latest change that any agent's file tool made to a path. */
export interface LastWrite {
  readonly taskId: string;
  readonly callKey: string;
  readonly stamp: string;
  readonly at: number;
}

/** Beside the snapshots of every folder, since tasks in different folders can reach the same file. */
const ledgerOf = ({ snapshots }: Workspace): string => join(dirname(snapshots), "writes");

function entryOf(workspace: Workspace, path: string): string {
  const { createHash } = process.getBuiltinModule("node:crypto");
  return join(ledgerOf(workspace), createHash("sha1").update(path).digest("hex"));
}

/** A note is kept as the target of a link, which appears whole or not at all. */
function readNote(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

export function lastWrite(workspace: Workspace, path: string): LastWrite | undefined {
  const note = readNote(entryOf(workspace, path));
  return note === undefined ? undefined : JSON.parse(note);
}

/** Call it with the lock held. */
export function noteWrite({ workspace, taskId, callKey }: ToolContext, path: string, stamp: string): void {
  const draft = join(ledgerOf(workspace), "draft");
  rmSync(draft, { force: true });
  symlinkSync(JSON.stringify({ taskId, callKey, stamp, at: Date.now() } satisfies LastWrite), draft);
  renameSync(draft, entryOf(workspace, path));
}

/** Runs synchronous `work` while no other runner's file tool changes anything. */
export async function whileLocked<T>(workspace: Workspace, work: () => T): Promise<T> {
  mkdirSync(ledgerOf(workspace), { recursive: true, mode: 0o700 });
  const lock = join(ledgerOf(workspace), "lock");
  for (;;) {
    try {
      symlinkSync(String(process.pid), lock);
      break;
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
      const held = statIfPresent(lock);
      if (held && Math.abs(Date.now() - held.mtimeMs) > LOCK_LIFE_MS) rmSync(lock, { force: true });
      else await sleep(5);
    }
  }
  try {
    return work();
  } finally {
    rmSync(lock, { force: true });
  }
}

export const changedMeanwhile = (workspace: Workspace, path: string) =>
  new DeputeError(
    "conflict",
    `Someone else may have changed ${shown(workspace, path)} since you saw it. Nothing was written. ` +
      "Read it with read_file, then make your change on top of what is there.",
  );

/**
 * Refuses a file that someone else changed since this agent saw it or, if it never did, since its task began.
 * The user may also save it while a long test runs, so it is `unread` unless each command that could have changed
 * it named it. A later change hides the time of an earlier one.
 */
export function checkVersion({ workspace, files, taskId }: ToolContext, path: string, stats: Stats) {
  const [seenStamp, seenAt = files.since, wasUnread] = files.versions.get(path)?.split("@") ?? [];
  const last = lastWrite(workspace, path);
  const unseenSibling = last && last.taskId !== taskId && last.at >= Number(seenAt) && last.stamp !== seenStamp;
  const changedAt = Math.floor(stats.ctimeMs);
  const unchanged = seenStamp === undefined ? changedAt <= files.since : seenStamp === stampOf(stats);
  const running = files.commands.filter(({ from, to }) => changedAt >= from - CLOCK_TICK_MS && changedAt <= to);
  if (unseenSibling || !(unchanged || running.length > 0)) throw changedMeanwhile(workspace, path);
  const earlier = seenStamp ? files.commands.filter(({ from, to }) => to > Number(seenAt) && from <= changedAt) : [];
  const isOwn =
    unchanged ||
    [...running, ...earlier].every((command) => !command.arguments || mentions(command.arguments, path, workspace.cwd));
  return { unread: wasUnread !== undefined || !isOwn };
}
