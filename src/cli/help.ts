import manifest from "../../package.json" with { type: "json" };
import { type Command, GLOBAL_OPTIONS, type Options } from "./command.ts";
import { columns } from "./format.ts";
import type { Row } from "./row.ts";
import { COMMANDS, GROUPS } from "./table.ts";

export const packageVersion = manifest.version;

const NAME_WIDTH = Math.max(...COMMANDS.map(({ name }) => name.length));

const section = (title: string, rows: readonly (readonly string[])[]) =>
  rows.length > 0 ? [`${title}:\n${columns(rows.map((row) => ["", ...row]))}`] : [];

const optionRows = (options: Options) =>
  Object.entries(options).map(([name, { short, alias, value, help, repeats }]) => [
    `${short ? `-${short},` : "   "} --${name} ${value ?? ""}`,
    `${help}${repeats ? " (repeats)" : ""}${alias ? `. Also --${alias}` : ""}`,
  ]);

const commandRow = ({ name, summary }: Row) => [name.padEnd(NAME_WIDTH), summary];

/** The commands that begin with a word such as `cron`. Empty if none does. */
export const familyOf = (word: string) =>
  section("Commands", COMMANDS.filter(({ name }) => name.startsWith(`${word} `)).map(commandRow)).join("");

export const overview = () =>
  [
    manifest.description,
    "Usage: depute COMMAND [options]",
    ...GROUPS.flatMap(({ title, rows }) => section(title, rows.map(commandRow))),
    ...section("Options", optionRows({ ...GLOBAL_OPTIONS, version: { help: "Show the version" } })),
    ...section("Example", [[`depute run "Fix the failing tests" --accept '\`npm test\` passes'`]]),
  ].join("\n\n");

export const helpOf = ({ name, summary }: Row, command: Command) =>
  [
    `${summary}.`,
    ["Usage: depute", name, ...command.arguments, "[options]"].join(" "),
    ...section("Options", optionRows(command.options)),
    ...section("Global options", optionRows(GLOBAL_OPTIONS)),
    ...section(
      "Examples",
      command.examples.map((example) => [example]),
    ),
  ].join("\n\n");
