import { constants, existsSync, readFileSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { DeputeError, hasCode } from "../core/errors.ts";
import type { ToolContext } from "../core/tool.ts";
import { Command } from "./command.ts";
import { pidOf } from "./identity.ts";
import { lossIn, readOutputEnd, shorten } from "./output.ts";
import { maskedOutput, OUTPUT_CHARS, resultOf, type ShellRequest, shellScript, UNSTARTED } from "./shell.ts";

const PREFIX = "proc_";
const PREVIEW_CHARS = 1000;
const WRITE_PATIENCE_MS = 5000;

export async function startInBackground(request: ShellRequest, timeoutMs: number, context: ToolContext) {
  const { workspace, signal, released } = context;
  const command = new Command(workspace, PREFIX + context.callKey);
  if (!signal.aborted && !released.aborted) {
    await command.start({ script: shellScript(workspace, request, false), timeoutMs, stdin: "pipe" });
  }
  const { owner } = command;
  if (!owner) return UNSTARTED;
  writeFileSync(command.file("title"), context.mask(request.command).slice(0, 200));
  return {
    output: "Started in the background.",
    exit_code: 0,
    error: null,
    session_id: command.key,
    pid: pidOf(owner),
  };
}

export const backgroundCommands = ({ workspace }: ToolContext): Command[] => Command.all(workspace, PREFIX);

export function findBackground(id: string | undefined, context: ToolContext): Command {
  const commands = backgroundCommands(context);
  const found = commands.find(({ key }) => key === id);
  if (found) return found;
  const known = commands.map(({ key }) => key).join(", ") || "none; start one with terminal and background=true";
  throw new DeputeError("invalid_input", `Give the session_id of a background process. Yours: ${known}.`);
}

export function describe(command: Command) {
  const { end } = command;
  const title = command.file("title");
  return {
    session_id: command.key,
    command: existsSync(title) ? readFileSync(title, "utf8") : "",
    status: end ? "exited" : "running",
    pid: pidOf(command.owner ?? ""),
    uptime_seconds: Math.round(command.seconds),
    exit_code: end?.exitCode ?? null,
  };
}

export async function poll(command: Command, context: ToolContext) {
  const described = describe(command);
  const end = context.mask(await readOutputEnd(command.file("output"), PREVIEW_CHARS));
  return { ...described, output_preview: end.slice(-PREVIEW_CHARS) };
}

/** `limit` lines from line `offset`, counted from 0, or else the last ones. */
export async function log(command: Command, offset: number | undefined, limit: number, context: ToolContext) {
  const { status } = describe(command);
  const text = await maskedOutput(command, context);
  // Counted in place: a list of millions of lines would take many times the memory of their text.
  const after = (start: number) => text.indexOf("\n", start) + 1 || text.length;
  const skip = (start: number, lines: number) => {
    for (let line = 0; line < lines && start < text.length; line++) start = after(start);
    return start;
  };
  let total_lines = 0;
  for (let start = 0; start < text.length; start = after(start)) total_lines++;
  const first = offset ?? -limit;
  const start = skip(0, first < 0 ? total_lines + first : first);
  const output = shorten(text.slice(start, skip(start, limit)).replace(/\n$/, ""), OUTPUT_CHARS);
  return { status, output, total_lines, error: lossIn(command.file("output")) };
}

export async function waitFor(command: Command, timeoutMs: number, context: ToolContext) {
  // Held here, since a timeout signal that only AbortSignal.any refers to can be collected before it fires.
  const expired = new AbortController();
  const timer = setTimeout(() => expired.abort(), timeoutMs);
  const until = AbortSignal.any([context.signal, context.released, expired.signal]);
  const end = await command.wait({ until, progress: () => context.progress() }).finally(() => clearTimeout(timer));
  if (end) return { status: "exited", ...(await resultOf(command, end, context)) };
  const output = shorten(await maskedOutput(command, context), OUTPUT_CHARS);
  return {
    status: "timeout",
    output,
    exit_code: null,
    error: `It is still running. ${lossIn(command.file("output")) ?? ""}`.trim(),
  };
}

export async function kill(command: Command, context: ToolContext) {
  const wasRunning = !command.end;
  await command.stop();
  return { ...(await waitFor(command, 0, context)), status: wasRunning ? "killed" : "already_exited" };
}

export async function sendInput(command: Command, data: string, context: ToolContext) {
  const mark = command.file(`sent-${context.callKey}`);
  if (existsSync(mark))
    return { status: "unknown", error: "A crash came during this write. See the log before repeating it." };
  if (command.end || existsSync(command.file("closed"))) {
    throw new DeputeError("invalid_input", `${command.key} takes no more input. Start it again with terminal.`);
  }
  writeFileSync(mark, "");
  const bytes = Buffer.from(data);
  const deadline = Date.now() + WRITE_PATIENCE_MS;
  const pipe = await open(command.file("stdin"), constants.O_WRONLY | constants.O_NONBLOCK);
  let sent = 0;
  try {
    while (sent < bytes.length && Date.now() < deadline && !context.signal.aborted) {
      sent += await pipe.write(bytes, sent).then(
        ({ bytesWritten }) => bytesWritten,
        (error) => (hasCode(error, "EAGAIN") ? sleep(20, 0) : Promise.reject(error)),
      );
    }
  } finally {
    await pipe.close();
  }
  return { status: sent === bytes.length ? "ok" : "partial", bytes_written: sent };
}

export function closeInput(command: Command) {
  writeFileSync(command.file("closed"), "");
  command.signal("SIGUSR1");
  return { status: "ok" };
}
