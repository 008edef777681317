import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { quote } from "../core/shell.ts";
import type { Workspace } from "../core/workspace.ts";
import { confine } from "./confine.ts";
import { restoreGuarded } from "./sandbox/guard.ts";
import { SIGNAL_ALL } from "./wrapper.ts";

export interface Piped {
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** Resolves with the exit code, once every process that it started is gone. */
  readonly ended: Promise<number>;
  /** The end of what it has written there, unmasked. */
  stderr(): string;
  /** TERM, and KILL a second later. Resolves as `ended` does. */
  stop(): Promise<number>;
}

const STDERR_CHARS = 64 * 1024;

/** Stays outside the sandbox. Descriptor 3 is a pipe from the runner, whose end, for any cause, ends the program. */
const SUPERVISOR = `
script=$1 sweep=$2; shift 2
trap : TERM INT HUP
set -m
DEPUTE_COMMAND=$PWD "$@" <&0 3>/dev/null 4<<<"$script" & job=$!
exec </dev/null >/dev/null 2>&1
{ read -r <&3; kill -TERM $$; } & watcher=$!
set +m
wait $job; code=$?
${SIGNAL_ALL}
signal_all TERM
for pause in .002 .004 .01 .02 .05 .1 .1 .2 .2 .3; do kill -0 $job || break; sleep $pause; done
signal_all KILL
kill -KILL -- -$watcher
exit $code
`;

/** Starts a program in the workspace's sandbox, to be talked to over stdio. It cannot outlive this process. */
export async function startPiped(workspace: Workspace, command: string, args: readonly string[]): Promise<Piped> {
  const folder = join(workspace.records, "piped", crypto.randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { bash, entry, strays, options } = await confine({ workspace, folder });
  const script = `exec -- ${[command, ...args].map(quote).join(" ")}`;
  const child = spawn(bash, ["--norc", "-c", SUPERVISOR, "depute-piped", script, strays, ...entry], {
    ...options,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  await once(child, "spawn");

  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });
  // A program that has stopped reading says why by its exit.
  child.stdin.on("error", () => {});
  const closed = new Promise((resolve) => child.once("close", resolve));
  const ended = once(child, "exit").then(async () => {
    await Promise.race([closed, sleep(500, undefined, { ref: false })]);
    for (const pipe of child.stdio) pipe?.destroy();
    restoreGuarded({ workspace, folder });
    rmSync(folder, { recursive: true, force: true });
    return child.exitCode ?? -1;
  });
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    ended,
    stderr: () => stderr,
    stop() {
      child.stdio[3]?.destroy();
      return ended;
    },
  };
}
