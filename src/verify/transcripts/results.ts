import { idOf, numberOf, objectOf, type Row, rowOf } from "./values.ts";

/** What a result row says about how its call went. */
export interface Result {
  readonly exitCode?: number;
  readonly error?: boolean;
  /** The handle by which later calls ask about a command that is still running. */
  readonly running?: string;
}

export interface Asked {
  readonly name: string;
  readonly isCommand: boolean;
  readonly inBackground: boolean;
}

const CODEX_HEADER = /^(?:Chunk ID|Wall time|Exit code): /;

/** Claude Code has no field for it: a command that is no error exited 0, unless it is still running. */
export function claudeResult(output: string, error: boolean, asked: Asked, details: Row = {}): Result {
  if (!asked.isCommand) {
    const header = /^(Bash|Task)Output$/.test(asked.name) ? (output.split(/<(?:output|stdout)>/, 1)[0] ?? "") : "";
    return { error, exitCode: codeIn(header, /<exit_code>(-?\d+)</) };
  }
  if (error) return { error, exitCode: codeIn(output, /^(?:Error: )?Exit code (-?\d+)/) };
  const running = idOf(details.backgroundTaskId) ?? /^Command .{0,200}background.{0,40}ID: ([\w-]+)/.exec(output)?.[1];
  if (running || asked.inBackground) return { running };
  // It also spares some non-zero exits, such as grep's 1, and then says how it read them.
  return details.interrupted || details.returnCodeInterpretation ? { error: !!details.interrupted } : { exitCode: 0 };
}

/** Reads only the wrapper that the agent put around the output, so a command cannot print its own exit code. */
export function resultIn(output: string, asked: Asked): Result {
  if (asked.name === "Bash") {
    const failure = claudeResult(output, /^(Exit code \d|<tool_use_error>)/.test(output), asked);
    return failure.error ? failure : {};
  }
  if (output.startsWith("Command: ")) {
    // The command's own text comes first, and could imitate the header that follows it.
    const [, rest, imitation] = output.split(/^(?=Chunk ID: )/m, 3);
    return rest && !imitation ? resultIn(rest, asked) : {};
  }
  if (CODEX_HEADER.test(output)) {
    const header = output.split(/^Output:/m, 1)[0] ?? "";
    const running = /^Process running with session ID (\S+)/m.exec(header)?.[1];
    return { running, exitCode: codeIn(header, /^(?:Process exited with code|Exit code:) (-?\d+)/m) };
  }
  if (!output.startsWith("{")) {
    const exitCode = codeIn(output, /^(?:<exception>[^<]*<\/exception>\s*)?<returncode>(-?\d+)</);
    return { exitCode, error: /^(Error\b|apply_patch verification failed)/.test(output) && !asked.isCommand };
  }
  // Hermes may add a note on the lines after the JSON.
  const row = objectOf(output.endsWith("}") ? output : output.split("\n", 1)[0]);
  const error = !!row.error || row.success === false || row.status === "error";
  if (asked.isCommand && !error && (asked.inBackground || (row.session_id && row.pid))) {
    return { running: idOf(row.session_id) };
  }
  const exitCode = numberOf(row.exit_code ?? row.returncode ?? rowOf(row.metadata).exit_code);
  // Beside exit 0, `error` is only a note. -1 stands for a command that was blocked.
  return exitCode === -1 ? { error: true } : { exitCode, error: error && exitCode !== 0 };
}

function codeIn(text: string, pattern: RegExp): number | undefined {
  const code = pattern.exec(text)?.[1];
  return code === undefined ? undefined : Number(code);
}
