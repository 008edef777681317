import { createReadStream, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { excerpt } from "../../core/conversation.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Mask } from "../../core/secrets.ts";
import { quote } from "../../core/shell.ts";
import type { Ending } from "../../core/task.ts";
import type { TaskContext, Worker } from "../../core/worker.ts";
import { Command, type CommandEnd, endProcesses } from "../../host/command.ts";
import { readOutput } from "../../host/output.ts";
import { restoreGuarded } from "../../host/sandbox/guard.ts";
import { type Program, workspaceOf } from "../program.ts";
import type { Spend } from "../spend.ts";
import { answered, openTurn, type Turn, withRecap } from "../turn.ts";
import { EventStream, eventsOf } from "./stream.ts";

export interface CommandWorkerOptions {
  readonly program: Program;
  readonly mask: Mask;
  /** Added to the arguments to continue the session that its output named, which stands as `{session}`. */
  readonly resumeArgs?: readonly string[];
}

/** A task's own `--timeout` is the real limit. This one ends a program that nobody came back for. */
const LONGEST_TURN_MS = 24 * 60 * 60_000;
const STDERR_CHARS = 4000;
const POLL_MS = 250;
/** Never part of a longer argument, which might be a script. */
const BRIEF_ARGUMENT = /^(--?[\w-]+=)?\{brief\}$/;

/** Runs a program once for each turn, as a durable command: after a crash it is adopted, not run again. */
export function createCommandWorker(options: CommandWorkerOptions): Worker {
  return {
    run: (task) => runTurn(task, options),
    release: ({ workspace }) => endProcesses(workspace),
  };
}

async function runTurn(task: TaskContext, options: CommandWorkerOptions): Promise<Ending> {
  const { program, mask } = options;
  const turn = openTurn(task);
  if (!turn) return { reason: "completed" };
  if (turn.images.length > 0) return { reason: "error", error: `The worker ${program.name} cannot be given images.` };
  const command = new Command(workspaceOf(program, task.workspace), turn.key);
  if (!command.owner) {
    task.signal.throwIfAborted();
    await task.beforeEffect();
    await start(command, task, turn, options);
  }

  const stream = new EventStream();
  const end = await follow(command, stream, task, (whole) => journalCalls(task, turn, stream, mask, whole));
  restoreGuarded(command);
  rmSync(command.file("brief"), { force: true });

  const { transcript, session, failure } = stream;
  const text = mask(transcript?.answer ?? (await readOutput(command.file("output")))).trim();
  const fault = faultOf(end, failure, text);
  const { commandSpend = [] } = task.state.notes as { commandSpend?: readonly Spend[] };
  const earlier = options.resumeArgs ? commandSpend : [];
  const events = answered(task.state, text, stream.charges(earlier));
  const spend: readonly Spend[] = transcript?.costs.length ? transcript.costs : earlier;
  if (session) events.unshift({ type: "worker.noted", notes: { commandSession: session, commandSpend: spend } });
  if (!fault) {
    await task.record(...events);
    return { reason: "completed" };
  }
  const stderr = excerpt(mask(await readOutput(command.file("errors"))).trim(), STDERR_CHARS);
  const cause = task.state.stop ?? { reason: "error", error: `The worker ${program.name} ${fault}.` };
  const ending: Ending =
    stderr || !task.state.stop ? { ...cause, error: mask(`${cause.error ?? ""}\n${stderr}`).trim() } : cause;
  // Together, so that no crash can leave what it said looking like a finished answer.
  await task.record(...events, { type: "worker.finished", ending });
  return ending;
}

async function start(command: Command, task: TaskContext, turn: Turn, { program, resumeArgs }: CommandWorkerOptions) {
  const session = task.state.notes.commandSession;
  const resuming =
    typeof session === "string" ? resumeArgs?.map((arg) => arg.replace("{session}", session)) : undefined;
  const text = resuming ? turn.text : withRecap(task.state, turn);
  const args = [...program.args, ...(resuming ?? [])];
  const asArgument = args.some((arg) => BRIEF_ARGUMENT.test(arg));
  // The space keeps a brief that starts with a dash from being read as an option.
  const fill = (_: string, option = "") => option + text.replace(/^-/, " -");
  const words = [program.command, ...args.map((arg) => arg.replace(BRIEF_ARGUMENT, fill))];
  mkdirSync(command.folder, { recursive: true, mode: 0o700 });
  writeFileSync(command.file("brief"), asArgument ? "" : `${text}\n`);
  await command.start({
    script: `exec -- ${words.map(quote).join(" ")}`,
    stdin: { file: command.file("brief") },
    stderrApart: true,
    outputBytes: LIMITS.transcriptBytes,
    timeoutMs: LONGEST_TURN_MS,
  });
}

/** Feeds the stream as the output grows, until the command ends. */
async function follow(
  command: Command,
  stream: EventStream,
  task: TaskContext,
  onRead: (isWhole: boolean) => Promise<void>,
): Promise<CommandEnd> {
  const decoder = new StringDecoder();
  let offset = 0;
  async function read(name: string, start: number): Promise<number> {
    let bytes = 0;
    if (!existsSync(command.file(name))) return bytes;
    for await (const chunk of createReadStream(command.file(name), { start })) {
      bytes += chunk.length;
      stream.push(decoder.write(chunk));
    }
    return bytes;
  }

  for (;;) {
    // Not `AbortSignal.timeout`, which inside `any` can be collected before it fires.
    const poll = new AbortController();
    const timer = setTimeout(() => poll.abort(), POLL_MS);
    const grown = AbortSignal.any([task.released, poll.signal]);
    const end = await command.wait({ signal: task.stopped, until: grown }).finally(() => clearTimeout(timer));
    task.released.throwIfAborted();
    const bytes = await read("output", offset);
    offset += bytes;
    if (end && offset >= LIMITS.transcriptBytes) {
      stream.push("\n");
      await read("output.tail", 0);
      if (stream.transcript) await task.record({ type: "worker.noted", notes: { callsLost: true } });
    }
    if (end) stream.push("\n");
    if (bytes > 0) task.progress();
    if (bytes > 0 || end) await onRead(end !== undefined);
    if (end) return end;
  }
}

/** Each call once, by its id, however often the output is read again after a crash. */
async function journalCalls(task: TaskContext, turn: Turn, stream: EventStream, mask: Mask, isWhole: boolean) {
  const idOf = ({ id }: { id: string }) => `${turn.key}:${id}`;
  const calls = (stream.transcript?.calls ?? []).filter((call) => !task.state.callIds.has(idOf(call)));
  const unanswered = isWhole ? -1 : calls.findIndex(({ output }) => output === undefined);
  const events = calls
    .slice(0, unanswered < 0 ? undefined : unanswered)
    .flatMap((call) => eventsOf(idOf(call), call, mask));
  while (events.length > 0) await task.record(...events.splice(0, 2000));
}

function faultOf({ reason, exitCode }: CommandEnd, failure: string | undefined, answer: string): string | undefined {
  if (reason === "lost") return "was lost with its machine, so how far it got is unknown";
  if (reason !== "exited") return reason === "timeout" ? "ran for a day without ending" : "was stopped";
  if (failure) return `reported a failure: ${excerpt(failure, 1000)}`;
  if (exitCode !== 0) return `exited with code ${exitCode}`;
  const unreadable = answer.length - answer.replaceAll("\ufffd", "").replaceAll("\0", "").length;
  if (unreadable > answer.length / 4) return "printed something that is not text";
  return answer ? undefined : "printed no answer";
}
