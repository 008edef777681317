import { DeputeError, messageOf } from "../core/errors.ts";
import { plain } from "../core/text.ts";
import type { Depute } from "../library/api.ts";
import { type Context, usageError } from "./command.ts";
import { EXIT, exitCodeOfError } from "./exit-codes.ts";
import { note, print, printJson } from "./output.ts";
import { findCommand, parse, peek, spellOutHelp } from "./parse.ts";
import { COMMANDS } from "./table.ts";

const STARTS_TASKS = [
  "run",
  "chat",
  "respond",
  "resume",
  "dispatch",
  "vault run",
  "vault watch",
  "cron run",
  "cron tick",
];

/** Runs one command line, and resolves with its exit code. */
export async function dispatch(typed: readonly string[]): Promise<number> {
  const argv = spellOutHelp(typed);
  const { json, help, version, hook } = peek(argv);
  let opened: Promise<Depute> | undefined;
  let shown = false;

  const show: Context["show"] = async (value, text) => {
    if (json) printJson(value);
    else print(await text());
    shown = true;
  };

  async function execute() {
    const { row, word, rest } = findCommand(argv);
    if (!row) {
      const { overview, familyOf, packageVersion } = await import("./help.ts");
      const choices = word === undefined ? overview() : familyOf(word);
      if (!choices) throw usageError(`Unknown command "${word}". See: depute --help`);
      if (version) return await show({ version: packageVersion }, () => packageVersion);
      if (help) return print(choices);
      throw usageError(`Name ${word ? "one of these" : "a command"}.\n\n${choices}`);
    }
    const { command } = await row.load();
    if (help) return print((await import("./help.ts")).helpOf(row, command));

    const { args, options } = parse(row.name, command, rest);
    if (process.env.DEPUTE_SANDBOXED === "1" && STARTS_TASKS.includes(row.name) && !("dry-run" in options)) {
      throw usageError(
        "This is a depute sandbox, which has no model key or journal. Use the delegate_task tool instead.",
      );
    }
    const { profile } = options;
    const onNotice = (text: string) => note(plain(text));
    return await command.run(args, options, {
      show,
      commands: COMMANDS,
      open: (extra) =>
        (opened ??= import("../library/open.ts").then(({ openDepute }) => openDepute({ ...extra, profile, onNotice }))),
      hint: (words) => `depute ${profile ? `-p ${profile} ` : ""}${words}`,
    });
  }

  function fail(error: unknown): number {
    const expected = error instanceof DeputeError;
    const message = messageOf(error);
    note(`depute: ${plain(!expected && error instanceof Error ? (error.stack ?? message) : message)}`);
    if (json && !shown) printJson({ error: message, code: expected ? error.code : "internal" });
    shown = true;
    // To Claude Code, exit 2 means "keep working", which would never end.
    return hook ? EXIT.failed : exitCodeOfError(error);
  }

  const code = await execute().then((result) => result ?? 0, fail);
  const depute = await opened?.catch(() => undefined);
  return (await depute?.close().then(() => code, fail)) ?? code;
}
