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
