import { closeSync, constants, type FSWatcher, fstatSync, openSync, readSync, watch } from "node:fs";
import { DeputeError } from "../../core/errors.ts";

export const LONGEST_CALL_MB = 32;
const CHUNK_BYTES = 64 * 1024;
const POLL_MS = 100;
const NEWLINE = 10;

export interface Line {
  readonly text: string;
  /** It was too long, and `text` is only its start. */
  readonly cut: boolean;
}

/** The file that a script appends its calls to. The script can write anything there, or put anything in its place. */
export class CallLog {
  readonly #fd: number;
  readonly #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #poll: NodeJS.Timeout | undefined;
  #watcher: FSWatcher | undefined;
  #parts: Buffer[] = [];
  #lineBytes = 0;
  /** Ends a wait in `changed`. */
  wake = () => {};

  constructor(path: string) {
    this.#fd = openSync(
      path,
      constants.O_RDONLY | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK,
      0o600,
    );
    if (!fstatSync(this.#fd).isFile()) {
      this.close();
      throw new DeputeError("host_failed", `${path} is not a file. Run the script again.`);
    }
    this.#poll = setInterval(() => this.wake(), POLL_MS);
    try {
      this.#watcher = watch(path, () => this.wake()).on("error", () => {});
    } catch {
      // The system is out of watches, which leaves the poll.
    }
  }

  /** The lines that the next chunk completes, or `undefined` at the end. */
  read(): Line[] | undefined {
    let rest = this.#chunk.subarray(0, readSync(this.#fd, this.#chunk));
    if (rest.length === 0) return undefined;
    const lines = [];
    while (rest.length > 0) {
      const end = rest.indexOf(NEWLINE) + 1 || rest.length;
      this.#lineBytes += end;
      const cut = this.#lineBytes > LONGEST_CALL_MB * 2 ** 20;
      if (cut) this.#parts.length = 1;
      else this.#parts.push(Buffer.from(rest.subarray(0, end)));
      if (rest[end - 1] === NEWLINE) {
        lines.push({ text: Buffer.concat(this.#parts).toString(), cut });
        this.#parts = [];
        this.#lineBytes = 0;
      }
      rest = rest.subarray(end);
    }
    return lines;
  }

  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }

  close(): void {
    clearInterval(this.#poll);
    this.#watcher?.close();
    closeSync(this.#fd);
  }
}
