import { DeputeError } from "../core/errors.ts";
import type { Depute } from "../library/api.ts";
import type { OpenOptions } from "../library/options.ts";
import type { Row } from "./row.ts";

interface Option {
  readonly help: string;
  /** The value's name in the help. An option without one is a switch. `N` takes a whole number. */
  readonly value?: string;
  readonly short?: string;
  /** A second long name, such as the one that Hermes uses. */
  readonly alias?: string;
  readonly repeats?: true;
}

export type Options = Readonly<Record<string, Option>>;

type ValueOf<O> = O extends { repeats: true }
  ? string[]
  : O extends { value: "N" }
    ? number
    : O extends { value: string }
      ? string
      : boolean;

export type Values<O extends Options> = { readonly [Name in keyof O]?: ValueOf<O[Name]> };

type Arguments<Names> = { readonly [I in keyof Names]: Names[I] extends `[${string}]` ? string | undefined : string };

export const GLOBAL_OPTIONS = {
  profile: { short: "p", value: "NAME", help: "Use this profile's configuration and tasks" },
  worktree: { short: "w", help: "Give a new task a git worktree and branch of its own" },
  "no-sandbox": { help: "Let a new task run commands with your full rights" },
  yolo: { help: "The same as --no-sandbox" },
  json: { help: "Print one JSON value on stdout, and nothing else" },
  help: { short: "h", help: "Show this help" },
} as const satisfies Options;

/** What a command is given, beside its arguments and options. */
export interface Context {
  /** Opens the library on first use. It is closed when the command ends. */
  open(options?: Pick<OpenOptions, "onClarify">): Promise<Depute>;
  /** Prints the command's one result: `value` under `--json`, else the text. */
  show(value: unknown, text: () => string | Promise<string>): Promise<void>;
  /** A command line for the user to copy, with the profile in it. */
  hint(words: string): string;
  /** The table that this command is a row of. */
  readonly commands: readonly Row[];
}

export interface Command<Names extends readonly string[] = readonly string[], O extends Options = Options> {
  /** Names for the help. One in brackets may be left out. */
  readonly arguments: Names;
  readonly options: O;
  readonly examples: readonly [string, ...string[]];
  /** Resolves with the exit code, or with nothing for 0. */
  run(
    args: Arguments<Names>,
    options: Values<O & typeof GLOBAL_OPTIONS>,
    context: Context,
  ): Promise<number | undefined>;
}

/** Types `run`'s arguments and options from their declarations. */
export const defineCommand = <const Names extends readonly string[], const O extends Options>(
  command: Command<Names, O>,
) => command as unknown as Command;

export const usageError = (message: string) => new DeputeError("invalid_input", message);
