import { commandLine } from "../../core/shell.ts";
import type { TranscriptCall } from "../../core/transcript.ts";
import { type Row, rowsOf, stringOf } from "./values.ts";

type Kind = TranscriptCall["kind"];

/** Every agent's tool names, in lower case. */
const KINDS: readonly (readonly [Kind, RegExp])[] = [
  ["command", /^(terminal|bash|powershell|(local_|run_)?shell|(exec|execute|shell|run|bash|run_shell)_command)$/],
  ["command", /^(execute_bash|command_execution|container\.exec|run_terminal_cmd)$/],
  ["edit", /^(write|edit|multiedit|notebookedit|patch|apply_patch|file_change|(write|edit|create|delete)_file)$/],
  ["edit", /^(str_replace_editor|str_replace_based_edit_tool)$/],
  ["read", /^(read|grep|glob|ls|notebookread|read_file|search_files|list_dir|grep_files|view_image)$/],
  ["read", /^(web_?search|webfetch|web_extract)$/],
  ["script", /^(execute_code|exec|js_repl|python|execute_ipython_cell)$/],
  ["delegate", /^(delegate_task|task|agent|spawn_agent)$/],
];

const SHELL = /^(?:\S*\/)?(?:ba|z|da)?sh -l?c\s+/;
const WORD_PART = /'([^']*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|\\(.)|([^\s'"\\;&|<>()]+)/gsy;
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete|Move) File|Move to): (.+)$/gm;

/** Only a wrapper around the whole line comes off: `bash -c 'npm test' || true` stays as it is. */
function unwrap(line: string): string {
  const word = line.replace(SHELL, "");
  if (word === line) return line;
  const parts = [...word.matchAll(WORD_PART)];
  if (parts.reduce((length, [part]) => length + part.length, 0) < word.trimEnd().length) return line;
  return parts
    .map(([, single, double, escaped, bare]) => single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? bare)
    .join("");
}

function commandOf(given: unknown): string | undefined {
  const line = Array.isArray(given) ? commandLine(given.map((word) => stringOf(word) ?? "")) : stringOf(given);
  return line && unwrap(line);
}

function pathsOf(args: Row, input: string): string[] {
  const patch = stringOf(args.patch ?? args.input) ?? input;
  const named = [args, ...rowsOf(args.changes)].map((row) => row.path ?? row.file_path ?? row.notebook_path);
  const patched = [...patch.matchAll(PATCHED_FILE)].flatMap(([, paths = ""]) => paths.trim().split(" -> "));
  return [...new Set([...named, ...patched].flatMap((path) => stringOf(path) ?? []))];
}

/** What a call does, from its tool's name and its arguments. */
export function describeCall(
  name: string,
  args: Row,
  input: string,
): Pick<TranscriptCall, "kind" | "command" | "workdir" | "paths"> {
  const lower = name.toLowerCase();
  const kind = KINDS.find(([, names]) => names.test(lower))?.[0] ?? "other";
  if (kind === "command") {
    const command = commandOf(args.command ?? args.cmd ?? args.keystrokes);
    return { kind, command, workdir: stringOf(args.workdir ?? args.cwd ?? args.working_directory) };
  }
  if (kind !== "edit" && kind !== "read") return { kind };
  return { kind: args.command === "view" ? "read" : kind, paths: pathsOf(args, input) };
}
