import { accessSync, constants, statfsSync } from "node:fs";
import { dirname } from "node:path";
import { DeputeError, hasCode, messageOf } from "../core/errors.ts";
import type { Report } from "../core/report.ts";
import type { TaskContext } from "../core/worker.ts";
import type { Workspace } from "../core/workspace.ts";

/** Not ENOSPC or "quota exceeded" alone, which are also said of file watchers and of an API's limits. */
const NAMES_A_FULL_DISK = /No space left on device|dis[ck] quota exceeded|\bEDQUOT\b|out of diskspace|for a full disk/i;
const LEAST_BYTES = 256 * 1024;
const LOOK_EVERY_MS = 50;

/** Of a folder that may not have been made yet. A file system that is read-only, or gives no size, is never full. */
function isFull(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    const { bavail, bfree, blocks, bsize, files, ffree } = statfsSync(folder);
    const free = process.getuid?.() === 0 ? bfree : bavail;
    return (blocks > 0 && free * bsize < LEAST_BYTES) || (files > 0 && ffree === 0);
  } catch (error) {
    return hasCode(error, "ENOENT") && isFull(dirname(folder));
  }
}

const fullFolder = ({ records, scratch, cwd }: Workspace) => [records, scratch, cwd].find(isFull);

const diskFull = ({ id }: TaskContext, where: string) =>
  new DeputeError(
    "disk_full",
    `The disk is full (${where}). Task ${id} has lost nothing: free some space, then run \`depute resume\`.`,
  );

/**
 * Throws if an error is one that passes: the journal's, or a full disk's. The task is then left as its journal has it,
 * and goes on later. One that is being stopped ends all the same.
 */
export function throwIfPassing(task: TaskContext, error: unknown, mask: (text: string) => string): void {
  const isOfDatabase = hasCode(error, "store_failed") && error instanceof Error && error.cause !== undefined;
  if (isOfDatabase || hasCode(error, "disk_full")) throw error;
  if (task.state.stop || hasCode(error, "model_failed", "context_overflow", "budget_spent")) return;
  const where = NAMES_A_FULL_DISK.test(messageOf(error)) ? mask(messageOf(error)) : fullFolder(task.workspace);
  if (where) throw diskFull(task, where);
}

/** A check that meets a full disk may fail in any words, so only a pass counts if the disk was full at any time. */
export async function gradedWithRoom(task: TaskContext, grade: () => Promise<Report>): Promise<Report> {
  let where = fullFolder(task.workspace);
  if (where) throw diskFull(task, where);
  const look = () => (where ??= fullFolder(task.workspace));
  const timer = setInterval(look, LOOK_EVERY_MS);
  const report = await grade().finally(() => clearInterval(timer));
  const unmet = report.claims.filter(({ kind, verdict }) => kind === "user_requirement" && verdict !== "PASS");
  const hindered = unmet.find(({ evidence }) => /could not run: /.test(evidence) && NAMES_A_FULL_DISK.test(evidence));
  const cause = unmet.length > 0 && (look() ?? hindered?.evidence);
  if (cause) throw diskFull(task, cause);
  return report;
}
