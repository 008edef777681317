import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, mkdir } from "node:fs/promises";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

/** Descriptor 3 closes when we let go of it or die, and a watcher then ends the server's whole process group. */
const TETHERED = `
(trap '' TERM; read -r _ <&3; kill -TERM 0; sleep 1; kill -KILL 0) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`;
const STDERR_CHARS = 16_000;
/** MCP's way to stop a server is to end its input, and to send a signal only if it stays. */
const GRACE_MS = 500;

/** The SDK's own transport passes on variables of this process, and leaves a server running when we are killed. */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: Transport["onmessage"];
  /** The end of what the program has written there. */
  stderr = "";
  /** How it ended, if it has. */
  ending?: string;
  readonly #program: Program;
  #child?: ChildProcess;
  #exited?: Promise<unknown>;

  constructor(program: Program) {
    this.#program = program;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.#program;
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    // Many programs load the nearest .env at or above their folder, and the next one up holds depute's keys.
    await appendFile(`${cwd}/.env`, "");
    if (this.ending) throw new Error(this.ending);
    const child = spawn("/bin/sh", ["-c", TETHERED, "sh", command, ...args], {
      ...{ cwd, env, detached: true },
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.#child = child;
    this.#exited = once(child, "exit").catch(() => {});
    child.on("exit", (code, signal) => {
      this.ending ??= signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`;
      child.stdio[3]?.destroy();
    });
    child.on("close", () => this.onclose?.());
    await once(child, "spawn");

    const buffer = new ReadBuffer();
    child.stdout?.on("data", (chunk: Buffer) => this.#read(buffer, chunk));
    child.stderr?.setEncoding("utf8").on("data", (text) => (this.stderr = (this.stderr + text).slice(-STDERR_CHARS)));
    // An idle server keeps no program from ending. A broken pipe is reported by the exit that follows it.
    child.unref();
    for (const pipe of child.stdio) if (pipe instanceof Socket) pipe.unref().on("error", () => {});
  }

  #read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      this.ending ??= "It sent a message that is too large.";
      return void this.close();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        if (error instanceof Error) this.onerror?.(error);
      }
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    if (!this.#child) this.ending = "It was closed.";
    this.#child?.ref();
    this.#child?.stdin?.end();
    if (this.#exited) await Promise.race([this.#exited, sleep(GRACE_MS, undefined, { ref: false })]);
    this.#child?.stdio[3]?.destroy();
    await this.#exited;
  }
}
