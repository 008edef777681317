import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { DeputeError } from "../../core/errors.ts";
import type { TaskToolContext } from "../../core/worker.ts";
import { Command, type CommandEnd } from "../../host/command.ts";
import { writeWholeSync } from "../../host/files.ts";
import { readOutput, shorten } from "../../host/output.ts";
import { explainDenial } from "../../host/sandbox/denials.ts";
import { restoreGuarded } from "../../host/sandbox/guard.ts";
import { programFor } from "./program.ts";
import type { Script, ScriptLimits } from "./protocol.ts";
import { serveCalls } from "./serve.ts";

const STDOUT_BYTES = 50_000;
const STDERR_BYTES = 10_000;

const UNSTARTED = {
  status: "interrupted",
  output: "",
  exit_code: 130,
  tool_calls_made: 0,
  duration_seconds: 0,
  stdout_truncated: false,
  error: "Stopped before it started.",
};

/** Starts the script, or adopts it from an earlier runner, and reports how it ended. */
export async function runScript(script: Script, limits: ScriptLimits, context: TaskToolContext) {
  if (script.code.includes("\0")) {
    throw new DeputeError("invalid_input", "The code holds a NUL character. Write it as \\x00 in a string.");
  }
  const { workspace, callKey, signal, released, mask } = context;
  const command = new Command(workspace, callKey);
  const folder = join(workspace.scratch, `script-${callKey}`);
  // Not in `folder`, which the script could swap for a link.
  const callsFile = `${folder}.calls`;
  if (!signal.aborted && !released.aborted) {
    const timeoutMs = limits.timeoutSeconds * 1000;
    await command.start({ script: programFor(script, folder, callsFile), timeoutMs, stdin: "pipe", stderrApart: true });
  }
  if (!command.owner) return UNSTARTED;

  // The count outlives the file of calls, which no mask has seen and so must go.
  const countFile = command.file("calls");
  if (!existsSync(countFile)) {
    const count = await serveCalls(command, callsFile, limits.maxToolCalls, context).catch(async (error) => {
      if (!released.aborted) await command.stop();
      throw error;
    });
    released.throwIfAborted();
    writeWholeSync(countFile, String(count), { flush: false });
  }
  await Promise.all([folder, callsFile].map((path) => rm(path, { recursive: true, force: true })));

  const end = command.end ?? { reason: "lost", exitCode: -1 };
  const restored = restoreGuarded(command);
  const stdout = mask(await readOutput(command.file("output")));
  const output = cut(stdout, STDOUT_BYTES);
  const stderr = cut(tidyTraces(mask(await readOutput(command.file("errors"))), folder), STDERR_BYTES);
  const failed = end.exitCode !== 0;
  const notes = [
    failed && stderr.trimEnd(),
    failed && explain(end, limits),
    restored.length > 0 && `Changes to ${restored.join(", ")} were undone: git's hooks and config are read-only.`,
    explainDenial(workspace, stderr, end.exitCode),
  ];
  return {
    status: failed ? STATUS[end.reason] : "success",
    output,
    ...(!failed && stderr && { stderr }),
    exit_code: end.exitCode,
    tool_calls_made: Number(readFileSync(countFile, "utf8")),
    duration_seconds: Math.round(command.seconds * 100) / 100,
    stdout_truncated: output !== stdout,
    error: notes.filter(Boolean).join("\n") || null,
  };
}

const STATUS = { exited: "error", timeout: "timeout", stopped: "interrupted", lost: "error" };

const explain = ({ reason, exitCode }: CommandEnd, { timeoutSeconds }: ScriptLimits): string =>
  ({
    exited: `The script exited with code ${exitCode}.`,
    timeout: `The script was killed after ${timeoutSeconds} s. What it did until then stands; do the rest in parts.`,
    stopped: "Stopped before it finished.",
    lost: "It was killed from outside, as by a reboot. Check its effects before you repeat it.",
  })[reason];

/** Leaves the frames that the script's author can act on, as `script.py` and `script.mjs`. */
const tidyTraces = (stderr: string, folder: string): string =>
  stderr
    .replaceAll(`${pathToFileURL(folder).href}/`, "")
    .replaceAll(`${folder}/`, "")
    .replace(/^ {4}at .*(node:internal\/|[ (]main\.mjs:).*\d\)?\n/gm, "");

function cut(text: string, bytes: number): string {
  for (let chars = bytes; ; ) {
    const kept = shorten(text, chars);
    const size = Buffer.byteLength(kept);
    if (size <= bytes) return kept;
    chars = Math.floor((kept.length * bytes) / size);
  }
}
