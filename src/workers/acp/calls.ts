import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { excerpt } from "../../core/conversation.ts";
import { isRecord } from "../../core/json.ts";
import { commandLine } from "../../core/shell.ts";

const OUTPUT_CHARS = 50_000;

/** Agents put what they like in a call's raw input, raw output and `_meta`. */
export const fieldsOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});

const isText = (value: unknown): value is string => typeof value === "string";

const shownText = ({ content }: ToolCallUpdate) =>
  (content ?? [])
    .flatMap((part) => (part.type === "content" && part.content.type === "text" ? part.content.text : []))
    .join("\n");

/** Every file that the call names. */
function pathsOf({ rawInput, locations, content }: ToolCallUpdate): string[] {
  const { path, file_path, filePath } = fieldsOf(rawInput);
  const diffs = (content ?? []).filter((part) => part.type === "diff");
  return [path, file_path, filePath, ...[...(locations ?? []), ...diffs].map((place) => place.path)].filter(isText);
}

/**
 * Two agents send no raw input. Hermes labels its titles, and puts the command in the call's first content, which the
 * result replaces. Gemini CLI's title is the command.
 */
export function withShownCommand(call: ToolCallUpdate): ToolCallUpdate {
  const { kind, rawInput, title } = call;
  if (kind !== "execute" || rawInput || !title) return call;
  if (!/^[\w ]+: /.test(title)) return { ...call, rawInput: { command: title } };
  const shown = shownText(call);
  return title.startsWith("terminal: ") && shown.startsWith("$ ")
    ? { ...call, rawInput: { command: shown.slice(2) } }
    : call;
}

/** The call as one of depute's own tools, where it is like one: those are what the verifier reads. */
export function describe(call: ToolCallUpdate): { name: string; input: Record<string, unknown> } {
  const { kind, title, rawInput } = call;
  const input = fieldsOf(rawInput);
  const [path] = pathsOf(call);
  const command = [input.command, input.cmd].map(shellLine).find(isText);
  if (kind === "execute" && command) {
    return { name: "terminal", input: { command, workdir: [input.workdir, input.cwd, input.directory].find(isText) } };
  }
  if (kind === "read" && path) return { name: "read_file", input: { ...input, path } };
  if (kind === "edit" && path) return { name: "content" in input ? "write_file" : "patch", input: { ...input, path } };
  if (kind === "search") return { name: "search_files", input: { title, ...input } };
  return { name: `acp_${kind ?? "other"}`, input: { title, path, ...input } };
}

function shellLine(command: unknown): unknown {
  if (!Array.isArray(command)) return command;
  const words = command.map(String);
  if (words.length === 3 && /(^|\/)(ba|z)?sh -l?c$/.test(`${words[0]} ${words[1]}`)) return words[2];
  return commandLine(words);
}

/** Qwen Code reports it only in the closing lines of its text. */
const EXIT_FOOTER = /\nExit Code: (\d+)\nSignal: .*\n(?:Background PIDs: .*\n)?Process Group PGID: .*\s*$/;

/** So does Hermes. With a session id, the command has only been started, in the background. */
const EXIT_BULLET = /^terminal result\n(?!.*\*\*session_id:).*- \*\*exit_code:\*\* (\d+)$/s;

/** Gemini CLI gives it only for a command that failed and printed nothing. */
const EXIT_ALONE = /^Command exited with code: (\d+)$/;

/** `completed` says that the tool ran, and not that the command succeeded: no exit code is made up from it. */
export function resultOf(call: ToolCallUpdate, mask: (text: string) => string): Record<string, unknown> {
  const raw = fieldsOf(call.rawOutput);
  const shown = shownText(call);
  const streams = [raw.stdout, raw.stderr].filter(isText).join("\n");
  const text = shown || ([call.rawOutput, raw.output, raw.error].find(isText) ?? streams);
  const codes = [
    raw.exit_code,
    raw.exitCode,
    fieldsOf(raw.metadata).exit,
    fieldsOf(call._meta?.terminal_exit).exit_code,
    Number(EXIT_FOOTER.exec(text.slice(-500))?.[1]),
    Number(EXIT_BULLET.exec(text)?.[1]),
    Number(EXIT_ALONE.exec(text)?.[1]),
  ];
  const exit_code = call.kind === "execute" ? codes.find(Number.isInteger) : undefined;
  const error = call.status === "failed" && !exit_code ? "The agent reports that the call failed." : null;
  return { output: excerpt(mask(text), OUTPUT_CHARS), exit_code, error };
}
