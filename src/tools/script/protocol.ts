/**
 * A script appends each call to a file, as a line `{ id, name, input }`, and reads `{ id, result }` lines from a pipe
 * that its wrapper holds open. Neither needs a live runner. A line's number is the call's index in the journal, so a
 * new runner reads the file from its start, and the script drops the replies that it has had.
 */
export const CALLS_FD = 8;
export const REPLIES_FD = 9;

/** The tools that a script may call, each with the order of its positional arguments. */
export const SCRIPT_TOOLS = {
  terminal: ["command", "timeout", "workdir"],
  read_file: ["path", "offset", "limit"],
  write_file: ["path", "content"],
  search_files: ["pattern", "target", "path", "file_glob", "limit", "offset", "output_mode", "context"],
  patch: ["path", "old_string", "new_string", "replace_all", "mode", "patch"],
  web_search: ["query", "limit"],
  web_extract: ["urls", "char_limit"],
} as const;

export interface Script {
  readonly code: string;
  readonly language: "python" | "javascript";
}

export interface ScriptLimits {
  readonly timeoutSeconds: number;
  readonly maxToolCalls: number;
}
