import type { CheckName } from "../check.ts";
import { whole } from "./spans.ts";

const PLACEHOLDER =
  /<[a-z][\w ./|-]*(?<! )>|(?<![$%@^])\{\{?[a-z_][\w-]*\}|…|(?:^|\s)\.\.\.(?:\s|$)|\bpath\/to\/|\bX{3,}\b/i;

/** `<name>`, `{id}` and the like: the reader is meant to fill something in. */
export const hasPlaceholder = (text: string): boolean => PLACEHOLDER.test(text);

/** Words that are a whole command. Any other lone word (`sort`, `reset`) more likely names a function. */
const LONE_PROGRAM = whole(
  "true|false|make|just|pytest|tox|nox|tsc|jest|vitest|mocha|eslint|mypy|pyright|flake8|rspec|rubocop|rake|phpunit|ctest|swiftlint",
);
const SCRIPT =
  /^(?:\.{0,2}\/[\w./-]*\w|[\w./-]+\/[\w.-]+\.sh|(?:bin|scripts?|\.?v?env\/bin|node_modules\/\.bin)\/[\w-]+)$/;
const TEST_FILE = /[._](?:test|spec)\.(?!sh$)\w+$|(?:^|\/)test_\w+\.py$/;
const SOURCE_KEYWORD = /^(?:import|from|const|let|var|new|await|return|def|class|function|fn|func|assert|expect)$/;

/** Backticks also hold identifiers, paths, routes and templates. */
export function isCommand(code: string): boolean {
  const unquoted = code.replace(/(["'])(?!<[\w -]+>\1).*?\1/g, "''");
  if (hasPlaceholder(unquoted) || /\s\[(?:-|options|args|flags)/i.test(unquoted)) return false;
  const [program = "", ...args] = unquoted.replace(/^(?:[!(]\s*|\w+=\S*\s+)+/, "").split(/\s+/);
  if (TEST_FILE.test(program) || SOURCE_KEYWORD.test(program) || /^[=+]+$/.test(args[0] ?? "")) return false;
  if (args.length > 0) return /^(?:\[\[?|[a-z.~/$][\w.~/+-]*;?)$/.test(program);
  return LONE_PROGRAM.test(program) || SCRIPT.test(program) || /^[a-z]+(?:-[a-z]+)+$/.test(program);
}

const JOB = "(?:test|build|check|lint|typecheck|type-check|verify|ci)(?::[\\w:-]+)?";
const TOOL =
  "pytest|tsc|jest|vitest(?: run)?|mocha|eslint|prettier|mypy|pyright|flake8|black|rspec|rubocop|phpunit|tox|shellcheck|" +
  "ruff (?:check|format)|biome (?:check|lint|ci)|playwright test|golangci-lint run";
const OPENING = [
  `(?:npm|pnpm|yarn|bun) run [\\w:-]+|npm (?:test|ci)|(?:pnpm|yarn|bun|make|just) ${JOB}`,
  "(?:cargo|go|swift|dotnet|deno|mix|mvn|gradle|\\./gradlew|flutter|dart|zig) (?:test|build|check|vet|clippy|fmt|lint|verify|analyze)",
  `(?:(?:npx|bunx|(?:uv|poetry|pipenv) run|(?:pnpm|bundle) exec) )?(?:${TOOL})`,
  "(?:(?:uv|poetry) run )?python[\\d.]* -m (?:unittest discover|[\\w.]+)",
  "(?:node|python[\\d.]*|ruby|bash|sh) (?:--test|-[ec]|[\\w./-]+\\.\\w+)|\\./[\\w./-]*\\w",
].join("|");
const BARE_COMMAND = new RegExp(`^(?:[A-Z_]+=\\S+ )*(?:${OPENING})(?= |$)`);

/** With no backticks to mark its end, a command must open as a known one and go on in nothing but arguments. */
export function isBareCommand(words: string): boolean {
  if (words.includes(" && ")) return words.split(" && ").every((part) => /^cd \S+$/.test(part) || isBareCommand(part));
  const opening = BARE_COMMAND.exec(words)?.[0];
  if (!opening || /[`|<>;()]/.test(words.replace(/(["']).*?\1/g, "")) || !isCommand(words)) return false;
  const args = words.slice(opening.length).match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const isArgument = (arg: string, index: number) =>
    /^-|[./=:_"'\d]|^(?:src|lib|tests?)$/.test(arg) || /^(?:-[kmpst]|-run|-D|--filter)$/.test(args[index - 1] ?? "");
  return args.every(isArgument);
}

const EXTENSION =
  /\.(?:[cm]?[jt]sx?|jsonl?|ya?ml|toml|ini|cfg|conf|lock|mdx?|rst|txt|csv|tsv|log|out|html?|s?css|xml|svg|png|jpe?g|pdf|py|rb|go|rs|java|kt|swift|[ch]|[ch]pp|cs|php|sh|sql|vue|svelte|proto|tf|mod|zip|gz|bak|tmp|example)$/i;
const WELL_KNOWN = /(?:^|\/)(?:Makefile|Dockerfile|Gemfile|LICENSE|CODEOWNERS|\.env|\.\w+(?:rc|ignore|config))$/;

export const couldBePath = (text: string): boolean => /^[^*?<>{}$|:()~]+$/.test(text) && !hasPlaceholder(text);

const LOOKALIKE =
  /^(?:(?:console|logger|Math|res|resp|response|req|request|this|self)\.(?:log|json|sql|html|out)|(?:Node|Next|Vue|React|Express|Three|Chart)\.js)$/;

export const isSurelyPath = (text: string): boolean =>
  (EXTENSION.test(text) && !LOOKALIKE.test(text)) || WELL_KNOWN.test(text) || /^\.\/|^[^/].*\/$/.test(text);

const NAMES: Readonly<Record<CheckName, string>> = {
  tests: "tests?|test suite",
  typecheck: "type[- ]?check(?:s|ing|er)?",
  lint: "lint(?:s|ing|ers?)?(?: checks?)?",
  build: "build",
  format: "format(?:ting|ter)?(?: checks?)?",
};

export const NAME = Object.values(NAMES).join("|");

export const checkNamed = (words: string): CheckName | undefined =>
  (Object.keys(NAMES) as CheckName[]).find((name) => whole(NAMES[name]).test(words));
