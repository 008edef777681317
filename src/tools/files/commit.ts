import * as fs from "node:fs";
import { mkdir, open, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, invalidInput } from "../../core/errors.ts";
import type { ToolContext } from "../../core/tool.ts";
import { syncFolder, writeWhole } from "../../host/files.ts";
import { openRegular, realPath, statIfPresent } from "./access.ts";
import { bytesOf, type Edit } from "./edits.ts";
import { changedMeanwhile, lastWrite, noteWrite, stampOf, versionOf, whileLocked } from "./versions.ts";

interface Step {
  readonly path: string;
  /** Holds the new content, on the same file system. Null for a deletion. */
  readonly staged: string | null;
  readonly before: string;
  readonly after: string;
  /** A rename would part the file from its other hard links. */
  readonly inPlace: boolean;
  readonly unread?: boolean;
}

interface Intent<Result> {
  readonly steps: readonly Step[];
  readonly result: Result;
}

/**
 * Makes a call's edits exactly once. The new contents and the result reach the disk before any file changes,
 * so a call that is run again after a crash finishes its first run and returns the same result.
 */
export async function commitOnce<Result>(
  context: ToolContext,
  plan: () => Promise<{ edits: readonly Edit[]; result: Result }>,
): Promise<Result> {
  const record = join(context.workspace.records, `${context.callKey}.edit.json`);
  const intent: Intent<Result> = fs.existsSync(record)
    ? JSON.parse(await readFile(record, "utf8"))
    : await prepare(context, record, await plan());
  let stamps: string[];
  try {
    stamps = await whileLocked(context.workspace, () => apply(context, intent.steps));
  } catch (error) {
    await rm(record, { force: true });
    await discard(intent.steps.map((step) => step.staged));
    throw error;
  }
  for (const [i, { path, after, unread }] of intent.steps.entries()) {
    context.sawFile(path, versionOf(stamps[i] ?? after, unread), "wrote");
  }
  const folders = intent.steps.flatMap(({ path, staged }) => [dirname(path), dirname(staged ?? path)]);
  await Promise.all([...new Set(folders)].filter(fs.existsSync).map(syncFolder));
  return intent.result;
}

const nearestFolder = (path: string): string =>
  fs.existsSync(dirname(path)) ? dirname(path) : nearestFolder(dirname(path));

async function prepare<Result>(
  { callKey }: ToolContext,
  record: string,
  { edits, result }: { edits: readonly Edit[]; result: Result },
): Promise<Intent<Result>> {
  const places = edits.map(({ path }, i) => join(nearestFolder(path), `.depute-${callKey}-${i}.tmp`));
  try {
    const steps: Step[] = [];
    for (const [i, edit] of edits.entries()) steps.push(await stage(edit, places[i] as string));
    await mkdir(dirname(record), { recursive: true, mode: 0o700 });
    await writeWhole(record, JSON.stringify({ steps, result }));
    await syncFolder(dirname(record));
    return { steps, result };
  } catch (error) {
    await discard(places);
    throw error;
  }
}

async function stage({ path, stats, text, unread, like = stats }: Edit, staged: string): Promise<Step> {
  const before = stampOf(stats);
  if (text === null) {
    fs.accessSync(dirname(path), fs.constants.W_OK);
    return { path, staged: null, before, after: stampOf(undefined), inPlace: false };
  }
  // A rename would get past a read-only mode.
  if (stats) fs.accessSync(path, fs.constants.W_OK);
  await rm(staged, { force: true });
  const file = await open(staged, "wx", like ? 0o600 : 0o666);
  try {
    if (realPath(staged) !== staged) throw invalidInput(`The folder of ${path} has just moved. Try again.`);
    await file.writeFile(text);
    if (like) {
      await file.chown(like.uid, like.gid).catch((error: unknown) => {
        if (!hasCode(error, "EPERM", "EINVAL", "ENOTSUP")) throw error;
      });
      await file.chmod(like.mode & 0o7777);
    }
    await file.sync();
    return { path, staged, before, after: stampOf(await file.stat()), inPlace: (stats?.nlink ?? 1) > 1, unread };
  } finally {
    await file.close();
  }
}

const discard = (paths: readonly (string | null)[]) => Promise.allSettled(paths.map((path) => path && rm(path)));

/** Checks every step before it takes any. Returns the stamp that each file was left with. */
function apply(context: ToolContext, steps: readonly Step[]): string[] {
  const pending = new Set(steps.filter((step) => isPending(context, step)));
  for (const { path, staged } of pending) if (staged) fs.mkdirSync(dirname(path), { recursive: true });
  for (const { path, after } of pending) noteWrite(context, path, after);
  return steps.map((step) => (pending.has(step) ? take(step) : step.after));
}

function isPending({ workspace, callKey }: ToolContext, { path, staged, before, after, inPlace }: Step): boolean {
  const now = stampOf(statIfPresent(path));
  const isStaged = staged !== null && stampOf(statIfPresent(staged)) === after;
  const wasBegun = lastWrite(workspace, path)?.callKey === callKey;
  if (staged === null ? wasBegun && now !== before : !isStaged && now !== before) return false;
  if (staged !== null && !isStaged) throw invalidInput(`A command removed the new content of ${path}. Try again.`);
  const untouched = now === before || (inPlace && wasBegun);
  if (!untouched || realPath(dirname(path)) !== dirname(path)) throw changedMeanwhile(workspace, path);
  return true;
}

function take({ path, staged, after, inPlace }: Step): string {
  if (staged === null) fs.unlinkSync(path);
  else if (inPlace) return overwrite(path, staged);
  else fs.renameSync(staged, path);
  return after;
}

function overwrite(path: string, staged: string): string {
  const bytes = bytesOf({ path: staged, stats: undefined });
  const { fd } = openRegular(path, fs.constants.O_WRONLY);
  try {
    fs.writeFileSync(fd, bytes);
    fs.ftruncateSync(fd, bytes.length);
    fs.fsyncSync(fd);
    fs.unlinkSync(staged);
    return stampOf(fs.fstatSync(fd));
  } finally {
    fs.closeSync(fd);
  }
}
