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

export interface Captured {
  /** Null when the program was ended. */
  readonly code: number | null;
  readonly stdout: Buffer;
  readonly stderr: string;
  /** It printed more than `maxBytes`. */
  readonly cut: boolean;
}

interface CaptureOptions {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  readonly input?: Buffer | string;
  readonly maxBytes?: number;
  readonly timeout: number;
  readonly signal?: AbortSignal;
}

/** Runs one of the programs that depute itself reads files with: git or ripgrep. Never a model's command. */
export async function capture(program: string, args: readonly string[], options: CaptureOptions): Promise<Captured> {
  const { cwd, env, input, maxBytes = Number.POSITIVE_INFINITY, timeout, signal } = options;
  const { execFile } = await import("node:child_process");
  return new Promise((resolve, reject) => {
    const settings = { cwd, env, timeout, signal, maxBuffer: maxBytes, encoding: "buffer" } as const;
    const child = execFile(program, args, settings, (error, stdout, stderr) => {
      if (child.pid === undefined) return reject(error);
      const cut = error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      resolve({ code: child.exitCode, stdout, stderr: stderr.toString(), cut });
    });
    // A program that exits without reading its input says why in its exit code.
    child.stdin?.on("error", () => {}).end(input);
  });
}
