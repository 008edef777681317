import { renameSync, rmSync, writeFileSync } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

interface WriteOptions {
  readonly mode?: number;
  /** `false` spares the wait for the disk, for a file that need not outlive a power cut. */
  readonly flush?: boolean;
}

/** Snapshots and commits pass over this name. */
const draftBeside = (path: string) =>
  join(dirname(path), `.depute-${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);

/** A reader finds the old file or the new one, never a part. With `link` as `move`, a name that is taken is refused. */
export async function writeWhole(path: string, text: string, move = rename): Promise<void> {
  const draft = draftBeside(path);
  try {
    await writeFile(draft, text, { flag: "wx", flush: true });
    await move(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

export function writeWholeSync(path: string, text: string, { mode, flush = true }: WriteOptions = {}): void {
  const draft = draftBeside(path);
  try {
    writeFileSync(draft, text, { flag: "wx", mode, flush });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** A new or renamed file survives a power cut only once its folder is on disk too. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, "r");
  // Some network file systems cannot sync a folder, and the write itself has succeeded.
  await folder.sync().catch(() => {});
  await folder.close();
}
