import { posix } from "node:path";
import { type Command, parse, type Redirection, type Statement, type SyntaxNode } from "unbash";

/** One simple command of a shell line. */
export interface Step {
  /** Without wrappers such as `env` and `timeout`. Empty for a bare assignment or redirection. */
  readonly argv: readonly string[];
  /** `NAME=value`, from its own prefix and from earlier on the line. */
  readonly env: readonly string[];
  readonly folder: string;
  /** The targets of its redirections. */
  readonly writes: readonly string[];
  /** If the line exits 0, this ran and exited 0. */
  readonly unmasked: boolean;
}

/** What earlier commands have done to the shell. A subshell gets a copy. */
export interface Shell {
  folder: string;
  env: readonly string[];
  pipefail: boolean;
  errexit: boolean;
  /** After `exit`, `trap`, an alias or a function, a later command may not be what it seems, or never run. */
  diverted: boolean;
}

const LONGEST_LINE = 200_000;
/** The parser reads a line once more for each level of substitution. */
const DEEPEST_NESTING = 16;
const MOST_REREAD = 20_000_000;
const ASSIGNMENT = /^\w+=/;
const WRAPPER = /^(?:env|time|timeout|nice|nohup|stdbuf|sudo|exec)$/;
const WRAPPER_ARGUMENT = /^-|^[\d.]+[smh]?$/;

export const within = (folder: string, path: string): string =>
  /^[/~$]/.test(path) ? posix.join(path, ".") : posix.join(folder, path, ".");

const written = (redirects: readonly Redirection[]) =>
  redirects.flatMap((redirect) => {
    const target = redirect.type === "Redirect" && redirect.operator.includes(">") ? redirect.target?.value : undefined;
    return target && !/^(?:\d|-)$/.test(target) ? [target] : [];
  });

function unwrap({ name, args, prefix }: Command): { argv: string[]; env: string[] } {
  const words = [...(name ? [name] : []), ...args].map((word) => (word.type === "Word" ? word.value : word.text));
  const start = WRAPPER.test(words[0] ?? "")
    ? words.findIndex((word) => !WRAPPER.test(word) && !WRAPPER_ARGUMENT.test(word) && !ASSIGNMENT.test(word))
    : 0;
  const assigned = prefix.flatMap((part) => (part.type === "Assignment" ? [part.text] : []));
  const wrapper = words.slice(0, Math.max(0, start));
  return { argv: words.slice(wrapper.length), env: [...assigned, ...wrapper.filter((word) => ASSIGNMENT.test(word))] };
}

function changeShell(shell: Shell, [program, ...args]: readonly string[], env: readonly string[]): void {
  if (program === undefined) shell.env = env;
  else if (program === "export") shell.env = [...env, ...args];
  else if (program === "cd" || program === "pushd") shell.folder = within(shell.folder, args.at(-1) ?? "~");
  else if (program === "popd") shell.folder = "$OLDPWD";
  else if (/^(?:trap|alias|eval|hash)$/.test(program)) shell.diverted = true;
  else if (program === "exit" && !/^[1-9]/.test(args[0] ?? "")) shell.diverted = true;
  else if (program === "set") {
    for (const [at, arg] of args.entries()) {
      const on = (arg.length > 1 && /^[-+]/.test(arg) ? arg : args[at - 1])?.startsWith("-") ?? false;
      if (arg === "pipefail") shell.pipefail = on;
      else if (/^[-+][a-z]*e|^errexit$/.test(arg)) shell.errexit = on;
    }
  }
}

function* ofCommand(command: Command, shell: Shell, unmasked: boolean): Generator<Step> {
  const { argv, env: own } = unwrap(command);
  const env = [...shell.env, ...own].slice(-50);
  const step = { argv, env, folder: shell.folder, writes: written(command.redirects), unmasked };
  for (const word of [...command.prefix, ...command.args]) yield* inside(word, { ...shell });
  const [program = "", flags = "", script] = argv;
  if (/(?:^|\/)(?:ba|z|da)?sh$/.test(program) && /^-[a-z]*c$/.test(flags) && script) {
    yield* ofScript(script, { ...shell, env, pipefail: false, errexit: flags.includes("e") }, unmasked);
    if (step.writes.length > 0) yield { ...step, argv: [] };
    return;
  }
  yield { ...step, unmasked: unmasked && !shell.diverted };
  changeShell(shell, argv, env);
}

/** The commands in a loop, a branch or a substitution: they may have run, and their exit codes are lost. */
function* inside(node: object, shell: Shell): Generator<Step> {
  const parts = "parts" in node ? [node.parts] : "script" in node ? [node.script] : Object.values(node);
  for (const part of parts.flat()) {
    if (typeof part !== "object" || part === null) continue;
    yield* part.type === "Statement" ? ofNode(part, shell, false) : inside(part, shell);
  }
}

function* ofList(statements: readonly Statement[], shell: Shell, unmasked: boolean): Generator<Step> {
  const last = statements.at(-1);
  for (const statement of statements) {
    // `set -e` overlooks a failure inside an `&&` chain.
    const stopsTheLine = shell.errexit && /^(?:Command|Pipeline)$/.test(statement.command.type);
    yield* ofNode(statement, shell, unmasked && (statement === last || stopsTheLine));
  }
}

function* ofNode(node: SyntaxNode, shell: Shell, unmasked: boolean): Generator<Step> {
  switch (node.type) {
    case "Command":
      return yield* ofCommand(node, shell, unmasked);
    case "Statement":
      return yield* ofNode(node.command, node.background ? { ...shell } : shell, unmasked && !node.background);
    case "Subshell":
      return yield* ofList(node.body.commands, { ...shell }, unmasked);
    case "BraceGroup":
      return yield* ofList(node.body.commands, shell, unmasked);
    case "Redirected":
      yield* ofNode(node.command, shell, unmasked);
      return yield { argv: [], env: [], folder: shell.folder, writes: written(node.redirects), unmasked: false };
    case "AndOr": {
      const lastOr = node.operators.lastIndexOf("||");
      for (const [at, command] of node.commands.entries()) {
        if (command.type !== "Command") shell.errexit = false;
        yield* ofNode(command, shell, unmasked && (lastOr < 0 || at > lastOr + 1));
      }
      return;
    }
    case "Pipeline": {
      const plain = unmasked && !node.prefixes.some(({ type }) => type === "Negation");
      for (const command of node.commands) {
        const own = node.commands.length > 1 ? { ...shell, errexit: false } : shell;
        yield* ofNode(command, own, plain && (shell.pipefail || command === node.commands.at(-1)));
      }
      return;
    }
    default:
      if (node.type === "Function") shell.diverted = true;
      yield* inside(node, shell);
  }
}

function isTooHard(line: string): boolean {
  let [depth, opened] = [0, 0];
  for (const [mark] of line.matchAll(/[$<>]\(|\)/g)) {
    depth = mark === ")" ? Math.max(0, depth - 1) : depth + 1;
    if (mark !== ")") opened++;
    // Quotes can hide the true depth, but it is never more than the count.
    if (depth > DEEPEST_NESTING || opened * line.length > MOST_REREAD) return true;
  }
  return line.length > LONGEST_LINE;
}

function ofScript(line: string, shell: Shell, unmasked: boolean): Iterable<Step> {
  if (isTooHard(line)) return [{ argv: ["sh"], env: [], folder: shell.folder, writes: [], unmasked: false }];
  const { commands, errors } = parse(line);
  return ofList(commands, shell, unmasked && !errors?.length);
}

export const newShell = (folder = "."): Shell => ({
  folder,
  env: [],
  pipefail: false,
  errexit: false,
  diverted: false,
});

/** In the order written, leaving `shell` as the line does. A line that is too long or deep to read is one unknown program. */
export function stepsOf(line: string, shell = newShell()): Step[] {
  return [...ofScript(line, shell, true)];
}
