import type { Workspace } from "../../core/workspace.ts";

/** Faults of the environment. Each is told with its cause and its fix, and is never held against the worker. */

const NOT_FOUND =
  /^(?:\S*sh|make|\S*env): (?:(?:line )?\d+: )?['‘]?([^\s:'’]+)['’]?: (?:(?:command )?not found|No such file or directory)$/im;
const NO_TOOL =
  /: No module named (pytest|mypy|ruff|flake8|black|pylint|coverage|tox|build|pip)$|^error: no such command: `([\w-]+)`|^pyenv: (\S+): command not found/m;
const INSTALLED = /^[^/]+$|^\/|(?:node_modules|venv)\/|^env\/bin\//;

/** A program that the shell could not find. A path inside the project is the worker's to provide, so it is not one. */
export function missingProgram(command: string, exitCode: number, output: string): string | undefined {
  const tool = exitCode === 0 ? undefined : NO_TOOL.exec(output)?.slice(1).find(Boolean);
  const program = NOT_FOUND.exec(output)?.[1];
  if (tool || !program || !INSTALLED.test(program)) return tool;
  // A pipe or a `!` hides the exit code, but then the bullet names the program itself.
  const named = command.split(/[\s|;&()]+/).includes(program);
  return exitCode === 127 || named || /Error 127$/m.test(output) ? program : undefined;
}

const passthrough = (name: string) =>
  `the variable ${name} is withheld from commands. Add it to terminal.env_passthrough`;

/** A variable that the command itself uses and will not get: run without it, the command would mean something else. */
export function unsetVariable(command: string, { env }: Workspace): string | undefined {
  const used = [
    ...command
      .replace(/"[^"]*"|'[^']*'/g, (q) => (q[0] === "'" ? "" : q))
      .matchAll(/\$\{?([A-Z][A-Z\d_]+)\b(?!:?[-=+])/g),
  ];
  const isSet = (name: string) =>
    name in env || /^(?:PWD|TMPDIR|RANDOM|PIPESTATUS|E?UID)$/.test(name) || command.includes(`${name}=`);
  const name = used.map(([, each = ""]) => each).find((each) => !isSet(each));
  return name && passthrough(name);
}

const COMPLAINT = /not set|unset|undefined|not defined|missing|required|must be|KeyError|unbound|NotPresent|\bset\b/i;
const OFFLINE =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|Could not resolve host|failure in name resolution|Network is unreachable/i;
const DENIED = /EROFS|EACCES|Read-only file system|Permission denied/i;

/** Why a command failed, when the cause is the sandbox or a withheld variable. */
export function withheld(output: string, { cwd, env, policy }: Workspace): string | undefined {
  for (const line of output.split("\n")) {
    const names = COMPLAINT.test(line) ? (line.match(/\b[A-Z][A-Z\d]*_[A-Z\d_]+\b/g) ?? []) : [];
    const name = names.find((each) => each in process.env && !(each in env));
    if (name) return passthrough(name);
    if (!policy.sandbox) continue;
    if (!policy.network && OFFLINE.test(line)) return "the sandbox has no network. Set terminal.network to true";
    const paths = DENIED.test(line) ? (line.match(/(?<![\w./:])\/[^\s'"‘’:,]+/g) ?? []) : [];
    const path = paths.at(-1);
    if (path && !`${path}/`.startsWith(`${cwd}/`)) return `the sandbox denied ${path}. Grant it with --writable`;
  }
  return undefined;
}
