import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError, hasCode, messageOf } from "../core/errors.ts";
import type { Workspace } from "../core/workspace.ts";
import { writeWholeSync } from "./files.ts";
import { isAlive, pidOf } from "./identity.ts";
import type { Mount } from "./sandbox/launcher.ts";

export interface CommandSpec {
  /** For bash. */
  readonly script: string;
  readonly timeoutMs: number;
  /** A file to read, or `pipe` for input that is sent later. Default: nothing. */
  readonly stdin?: { readonly file: string } | "pipe" | undefined;
  /** How much of the output's start is kept. Default: 64 MB. */
  readonly outputBytes?: number;
  /** Keep stderr out of the output. */
  readonly stderrApart?: boolean;
  /** End with this process, rather than wait to be adopted. */
  readonly endsWithRunner?: boolean;
  readonly mount?: Mount | undefined;
}

export interface CommandEnd {
  /** `lost`: the wrapper itself was killed, as by a reboot, so the outcome is unknown. */
  readonly reason: "exited" | "timeout" | "stopped" | "lost";
  readonly exitCode: number;
}

export interface WaitOptions {
  /** Stops the command. */
  readonly signal?: AbortSignal | undefined;
  /** Stops the waiting only. */
  readonly until?: AbortSignal;
  /** Called when there is new output. */
  readonly progress?: () => void;
}

const POLL_MS = 100;

/** A handle on the record of one command. It holds no state, so any runner can make one from the key. */
export class Command {
  readonly workspace: Workspace;
  readonly key: string;
  readonly folder: string;
  /** Spares the runner that started the command the wait for the next poll. */
  #wake = () => {};

  constructor(workspace: Workspace, key: string) {
    this.workspace = workspace;
    this.key = key;
    this.folder = join(workspace.records, "commands", key);
  }

  /** Every command of the session that was ever started, or those whose key begins so. */
  static all(workspace: Workspace, prefix = ""): Command[] {
    const folder = join(workspace.records, "commands");
    const keys = existsSync(folder) ? readdirSync(folder).filter((key) => key.startsWith(prefix)) : [];
    return keys.map((key) => new Command(workspace, key)).filter((command) => command.owner);
  }

  file(name: string): string {
    return join(this.folder, name);
  }

  /** The identity of the wrapper that claimed it. */
  get owner(): string | undefined {
    try {
      return readlinkSync(this.file("claim"));
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
      throw error;
    }
  }

  /** `undefined` while it runs. */
  get end(): CommandEnd | undefined {
    // In this order: a wrapper writes its ending, and only then dies.
    const alive = !existsSync(this.file("exit")) && isAlive(this.owner ?? "");
    if (alive) return undefined;
    const ending = existsSync(this.file("exit")) ? readFileSync(this.file("exit"), "utf8").trim() : "";
    if (ending === "timeout") return { reason: ending, exitCode: 124 };
    if (ending === "stopped") return { reason: ending, exitCode: 130 };
    return ending ? { reason: "exited", exitCode: Number(ending) } : { reason: "lost", exitCode: -1 };
  }

  /** How long it ran, or has run so far. */
  get seconds(): number {
    const ended = lstatSync(this.file("exit"), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    return (ended - lstatSync(this.file("claim")).mtimeMs) / 1000;
  }

  /** Does nothing if some runner has started it already. */
  async start(spec: CommandSpec): Promise<void> {
    if (this.owner) return;
    const { launch } = await import("./launch.ts");
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      // A dead runner's wrapper may be about to read it, and must never find it half written.
      writeWholeSync(this.file("script"), spec.script, { flush: false });
      await launch(this, spec, () => this.#wake());
      if (!this.owner) throw new Error(`nothing could be written to ${this.folder}. Check for a full disk.`);
    } catch (cause) {
      if (cause instanceof DeputeError) throw cause;
      throw new DeputeError("host_failed", `The command did not start: ${messageOf(cause)}`, { cause });
    }
  }

  /** Resolves with `undefined` if `until` aborts first. */
  async wait({ signal, until, progress }: WaitOptions = {}): Promise<CommandEnd | undefined> {
    for (let seen = 0; ; ) {
      const { end } = this;
      if (end || until?.aborted) return end;
      if (signal?.aborted) this.signal("SIGTERM");
      const size = statSync(this.file("output"), { throwIfNoEntry: false })?.size ?? 0;
      if (size > seen) progress?.();
      seen = size;
      const exited = new AbortController();
      this.#wake = () => exited.abort();
      await sleep(POLL_MS, undefined, { signal: exited.signal }).catch(() => {});
    }
  }

  /** Resolves once its processes are gone. */
  async stop(): Promise<void> {
    await this.wait({ signal: AbortSignal.abort(), until: AbortSignal.timeout(10_000) });
  }

  /** Signals the wrapper, and never a stranger that has its pid by now. */
  signal(name: "SIGTERM" | "SIGUSR1"): void {
    const { owner } = this;
    try {
      if (owner && isAlive(owner)) process.kill(pidOf(owner), name);
    } catch (error) {
      if (!hasCode(error, "ESRCH")) throw error;
    }
  }
}

export interface SandboxedRun {
  readonly workspace: Workspace;
  readonly command: string;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly mount?: Mount | undefined;
}

/** Runs a command that nobody will adopt. It ends with this process, and leaves none behind. The output is unmasked. */
export async function runSandboxed({ workspace, command: script, timeoutMs, signal, mount }: SandboxedRun) {
  const [{ readOutput }, { restoreGuarded }] = await Promise.all([import("./output.ts"), import("./sandbox/guard.ts")]);
  const command = new Command(workspace, `run-${crypto.randomUUID()}`);
  if (signal?.aborted) return { output: "", exitCode: 130, timedOut: false };
  try {
    await command.start({ script, timeoutMs, mount, endsWithRunner: true });
    const end = await command.wait({ signal });
    restoreGuarded(command);
    const output = await readOutput(command.file("output"));
    return { output, exitCode: end?.exitCode ?? -1, timedOut: end?.reason === "timeout" };
  } finally {
    await rm(command.folder, { recursive: true, force: true });
  }
}

/** Ends what a session left running, and removes the raw output, which no mask has seen. Claims stay. */
export async function endProcesses(workspace: Workspace): Promise<void> {
  const ending = Command.all(workspace).map(async (command) => {
    await command.stop();
    (await import("./sandbox/guard.ts")).restoreGuarded(command);
    const raw = ["script", "output", "output.tail", "errors", "errors.tail"];
    await Promise.all(raw.map((name) => rm(command.file(name), { force: true })));
  });
  await Promise.all(ending);
}
