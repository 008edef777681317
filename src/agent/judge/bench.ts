import { join } from "node:path";
import type { Workspace } from "../../core/workspace.ts";
import { type Copy, withCopy } from "../../host/copy.ts";
import { changesBetween, takeSnapshot } from "../../host/snapshot.ts";

interface Loan {
  readonly copy: Copy;
  giveBack(): Promise<void>;
}

/** Where the judge's commands run: a copy of the work, made for the first of them. */
export class Bench {
  readonly #original: Workspace;
  readonly #signal: AbortSignal;
  /** The probes' own files. */
  readonly #added = new Set<string>();
  #loan: Loan | undefined;

  constructor(original: Workspace, signal: AbortSignal) {
    this.#original = original;
    this.#signal = signal;
  }

  /** `altered` names the worker's files that the command changed. The next one then gets a fresh copy. */
  async run(command: string, timeoutMs: number) {
    this.#loan ??= await this.#borrow();
    const { copy } = this.#loan;
    const watched = { ...copy.workspace, snapshots: join(copy.workspace.records, "snapshots") };
    const before = await takeSnapshot(watched);
    const ran = await copy.run(command, timeoutMs);
    const changes = await changesBetween(watched, before, await takeSnapshot(watched));
    for (const { kind, path } of changes) if (kind === "added") this.#added.add(path);
    const altered = changes.map(({ path }) => path).filter((path) => !this.#added.has(path));
    if (altered.length > 0) await this.clear();
    return { ...ran, altered };
  }

  async clear(): Promise<void> {
    const loan = this.#loan;
    this.#loan = undefined;
    this.#added.clear();
    await loan?.giveBack();
  }

  #borrow(): Promise<Loan> {
    return new Promise((lend, fail) => {
      const removed: Promise<void> = withCopy(
        this.#original,
        this.#signal,
        (copy) =>
          new Promise<void>((release) => {
            const giveBack = () => {
              release();
              return removed;
            };
            lend({ copy, giveBack });
          }),
      );
      removed.catch(fail);
    });
  }
}
