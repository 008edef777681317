import type { CheckName } from "../check.ts";
import type { Step } from "./shell.ts";

/** Applied in order, so that two spellings of one command end up the same. */
const SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [/^(?:(?:uv|poetry|pipenv|pdm) run|(?:npm|pnpm|yarn|bundle) exec|npx|bunx)(?: -y| --yes| --no-install| --)* /, ""],
  [/^(?:\S*(?:node_modules\/\.bin|venv\/bin)|\/usr(?:\/local)?\/bin|\/opt\/\S+\/bin|\/bin)\//, ""],
  [/^python[\d.]*(?= |$)/, "python"],
  [/^python -m (?=(?:pytest|mypy|ruff|flake8|black|pylint|tox)\b)/, ""],
  [/^py\.test\b/, "pytest"],
  [/^(npm|pnpm|yarn)(?: -s| --silent)?(?: run| run-script)?(?: -s| --silent)? /, "$1 "],
  [/^npm t(?= |$)/, "npm test"],
  [/^vitest (?:run|--run)(?= |$)/, "vitest"],
  [/^python -m unittest discover\b/, "python -m unittest"],
];

const NAMED: Readonly<Record<CheckName, RegExp>> = {
  tests:
    /^(?:(?:npm|pnpm|yarn|bun|deno|make|cargo|swift|dotnet|mvn|\.\/gradlew) test|go test(?: \.\/\.\.\.)?|node --test|python -m unittest|pytest|vitest|jest|mocha|rspec|tox)(?= |$)/,
  typecheck: /^(?:(?:npm|pnpm|yarn|make) type-?check|tsc(?: --noEmit)?|mypy(?: \.)?|pyright|cargo check)(?= |$)/,
  lint: /^(?:(?:npm|pnpm|yarn|make) lint|(?:eslint|ruff check|flake8|biome (?:check|lint))(?: \.)?|cargo clippy|go vet(?: \.\/\.\.\.)?)(?= |$)/,
  build: /^(?:(?:npm|pnpm|yarn|make|cargo|swift) build|go build(?: \.\/\.\.\.)?)(?= |$)/,
  format: /^(?:(?:npm|pnpm|yarn) format:check|(?:prettier|black|ruff format|cargo fmt) --check(?: \.)?)(?= |$)/,
};

/** For a known runner, these change what is printed or how fast, but not what is checked. */
const COSMETIC =
  /^(?:--|-[qvsx]+|--(?:verbose|quiet|silent|ci|runInBand|no-header|no-colou?r|coverage|no-fail-fast)|--(?:tb|colou?r|(?:test-)?reporter|durations)=\w+|-count=1|-race)$/;
const COSMETIC_VARIABLE = /^(?:CI|(?:NO|FORCE)_COLOR|TERM|PYTHON(?:UNBUFFERED|DONTWRITEBYTECODE)|RUST_BACKTRACE)=/;

export const spell = (argv: readonly string[]): string =>
  SPELLINGS.reduce((line, [from, to]) => line.replace(from, to), argv.join(" "));

export const nameOf = (spelling: string): CheckName | undefined =>
  (Object.keys(NAMED) as CheckName[]).find((name) => NAMED[name].test(spelling));

function wordsOf({ argv }: Step): string[] {
  const spelling = spell(argv);
  if (!nameOf(spelling)) return spelling.split(" ").map((word) => word.replace(/^\.\/(?=.)/, ""));
  const words = spelling.split(" ").filter((word) => !COSMETIC.test(word));
  return words.map((word) => (word === "./..." ? word : word.replace(/^\.\/(?=.)|(?<=.)\/$/g, "")));
}

const variables = ({ env }: Step) => [...new Set(env.filter((each) => !COSMETIC_VARIABLE.test(each)))].sort().join();

/** `same`, or `akin`: the same command in another folder or environment, or with other arguments to its runner. */
export function compare(wanted: Step, ran: Step): "same" | "akin" | undefined {
  const [a, b] = [wordsOf(wanted), wordsOf(ran)];
  const [line, other] = [a.join(" "), b.join(" ")];
  if (line === other) return wanted.folder === ran.folder && variables(wanted) === variables(ran) ? "same" : "akin";
  const name = nameOf(line);
  return other.startsWith(`${line} `) || (name && name === nameOf(other)) ? "akin" : undefined;
}

/** The step runs all of a named check, and no selection from it. */
export function isWhole(name: CheckName, step: Step): boolean {
  const line = wordsOf(step).join(" ");
  const onePackage = /^go \w+$/.test(line);
  return NAMED[name].exec(line)?.[0] === line && !onePackage && step.folder === "." && variables(step) === "";
}
