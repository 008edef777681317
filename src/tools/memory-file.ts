import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { DeputeError, messageOf } from "../core/errors.ts";
import { syncFolder, writeWholeSync } from "../host/files.ts";

const PATIENCE_MS = 10_000;

/** Node has no flock, and SQLite's lock is as good: the kernel frees it when its holder dies. */
async function takeLock(lock: DatabaseSyncInstance): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(5 + Math.random() * 20)) {
    try {
      return lock.exec("BEGIN IMMEDIATE");
    } catch (cause) {
      if (/locked/.test(messageOf(cause)) && Date.now() < deadline) continue;
      throw new DeputeError("host_failed", `Cannot lock the memory: ${messageOf(cause)}. Try again.`, { cause });
    }
  }
}

/** Runs `edit` while no other process edits this folder's files. Its `save` replaces the file atomically. */
export async function rewriteLocked<T>(link: string, edit: (save: (text: string) => void) => T): Promise<T> {
  mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
  const path = existsSync(link) ? realpathSync(link) : link;
  const lock = new DatabaseSync(join(dirname(path), ".memory.lock"));
  let result: T;
  try {
    await takeLock(lock);
    result = edit((text) => writeWholeSync(path, text, { mode: 0o600 }));
  } finally {
    lock.close();
  }
  await syncFolder(dirname(path));
  return result;
}
