import { parseArgs } from "node:util";
import { type Command, GLOBAL_OPTIONS, type Options, usageError, type Values } from "./command.ts";
import type { Row } from "./row.ts";
import { COMMANDS } from "./table.ts";

/** Not strict, so that the messages are ours and a value may begin with a dash, as a bullet does. */
function tokenize(args: readonly string[], options: Options) {
  const entries = Object.entries(options).flatMap(([name, { value, short, alias }]) => {
    const type = value ? "string" : "boolean";
    return [[name, { type, ...(short && { short }) }] as const, ...(alias ? [[alias, { type }] as const] : [])];
  });
  return parseArgs({ args: [...args], options: Object.fromEntries(entries), strict: false, tokens: true });
}

/** Hermes takes these before `chat`, or in place of it. */
const CHAT_OPENERS: Options = {
  resume: { short: "r", value: "ID", help: "" },
  continue: { short: "c", help: "" },
  ask: { short: "z", value: "TEXT", help: "" },
};

/** The line as it reads before its command is known. */
function wordsIn(argv: readonly string[]) {
  const { tokens } = tokenize(argv, { ...GLOBAL_OPTIONS, ...CHAT_OPENERS, in: { value: "DIR", help: "" } });
  return { tokens, words: tokens.filter((token) => token.kind === "positional") };
}

/** `depute help run` is `depute --help run`. */
export function spellOutHelp(argv: readonly string[]): readonly string[] {
  if (!argv.includes("help")) return argv;
  const [first] = wordsIn(argv).words;
  return argv.map((word, index) => (word === "help" && index === first?.index ? "--help" : word));
}

/** Splits the command's name from the rest, where global options may stand on either side of it. */
export function findCommand(argv: readonly string[]): { row?: Row; word?: string; rest: readonly string[] } {
  const { tokens, words } = wordsIn(argv);
  const row = COMMANDS.find(({ name }) => name.split(" ").every((part, i) => words[i]?.value === part));
  if (!row && tokens.some((token) => token.kind === "option" && Object.hasOwn(CHAT_OPENERS, token.name))) {
    return { row: COMMANDS.find(({ name }) => name === "chat"), rest: argv };
  }
  const taken = words.slice(0, row?.name.split(" ").length ?? 0).map((word) => word.index);
  return { row, word: words[0]?.value, rest: argv.filter((_, index) => !taken.includes(index)) };
}

/** The switches that count even when the rest of the line is wrong. */
export function peek(argv: readonly string[]) {
  const flags = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const has = (...names: string[]) => names.some((name) => flags.includes(name));
  return { json: has("--json"), help: has("--help", "-h"), version: has("--version"), hook: has("--hook") };
}

export function parse(name: string, command: Command, argv: readonly string[]) {
  const known: Options = { ...GLOBAL_OPTIONS, ...command.options };
  const refuse = (problem: string) => usageError(`${problem} See: depute ${name} --help`);
  const { tokens, positionals } = tokenize(argv, known);
  const values: Record<string, boolean | number | string | string[]> = {};

  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { rawName, value } = token;
    const [key = "", option] =
      Object.entries(known).find(([long, { alias }]) => [long, alias].includes(token.name)) ?? [];
    if (!option) {
      const isText = /^[^=]*\s/.test(argv[token.index] ?? "");
      throw refuse(isText ? "Text that begins with a dash goes last, after --." : `Unknown option ${rawName}.`);
    }
    if (!option.value) {
      if (value !== undefined) throw refuse(`${rawName} takes no value.`);
      values[key] = true;
    } else if (value === undefined || (!token.inlineValue && /^--?[a-z]\S*$/i.test(value))) {
      throw refuse(`${rawName} needs a value: ${rawName} ${option.value}.`);
    } else if (option.repeats) {
      const earlier = values[key];
      values[key] = Array.isArray(earlier) ? [...earlier, value] : [value];
    } else if (key in values) {
      throw refuse(`${rawName} is given twice.`);
    } else if (option.value === "N") {
      if (!/^\d{1,15}$/.test(value)) throw refuse(`${rawName} needs a whole number, not "${value}".`);
      values[key] = Number(value);
    } else {
      values[key] = value;
    }
  }

  const missing = command.arguments[positionals.length];
  if (missing && !missing.startsWith("[")) throw refuse(`${missing} is missing.`);
  const extra = positionals[command.arguments.length];
  if (extra !== undefined) throw refuse(`Unexpected argument "${extra}". Text with spaces needs quotes.`);
  return { args: positionals, options: values as Values<Options & typeof GLOBAL_OPTIONS> };
}
