import { posix } from "node:path";
import type { CheckName } from "../check.ts";
import type { History } from "./history.ts";
import { parseManifest, scriptsOf } from "./parts.ts";

/** What a command relied on before the work. */
export interface Scope {
  /** The words of the command, and of the scripts and recipes that it reaches. */
  readonly words: ReadonlySet<string>;
  /** Files among those that are themselves checks, as opposed to the program under test. */
  readonly scripts: ReadonlySet<string>;
  readonly tests: boolean;
  readonly lint: boolean;
  readonly packageManager: boolean;
  readonly make: boolean;
  /** It calls a script or target that the worker brought, so there is no original. */
  readonly isNew: boolean;
}

const MOST_WORDS = 500;
const RUNS_TESTS = /(?:\b|_)(?:tests?|specs?|pytest|unittest|doctest|vitest|jest|mocha|ava|tox|nox|nextest)(?:\b|_)/;
const LINTS = /lint|type-?check|\b(?:tsc|biome|prettier|ruff|mypy|pyright|flake8|black|clippy|fmt|vet)\b/;
const CHECK_NAME = /(?:^|[/_.-])(?:(?:run)?tests?|specs?|checks?|verify|lint|ci|smoke|e2e|accept\w*|grade)[/_.-]/;
const CHECK_TEXT = /\b(?:pytest|unittest|vitest|jest|--test|(?:npm|go|cargo|make) test)\b|^assert\b|node --test/m;
const SCRIPT = /^\w[\w./-]*\.(?:sh|bash|py|[cm]?[jt]s)$|^(?:scripts?|bin)\/[\w-]+$/;

const wordsOf = (text: string): string[] =>
  text.split(/[\s"'`;&|()=@]+/).flatMap((word) => (word ? posix.normalize(word.replace(/::.*/, "")) : []));

function recipeOf(makefile: string, target: string): string | undefined {
  const rules = makefile.matchAll(/^([^\s:=#][^:=\n]*):(?!=)(.*(?:\r?\n\t.*)*)/gm);
  return [...rules].find(([, targets = ""]) => targets.split(" ").includes(target))?.[2];
}

export async function scopeOf(command: string, history: History, name?: CheckName): Promise<Scope> {
  const { before } = history;
  const npmScripts = scriptsOf(parseManifest(await before("package.json")));
  const makefile = (await before("Makefile")) ?? (await before("makefile")) ?? "";
  const words = new Set(wordsOf(command));
  const scripts = new Set<string>();
  const usesManager = () => ["npm", "npx", "pnpm", "yarn", "bun"].some((word) => words.has(word));
  if (/^npm t\b/.test(command)) words.add("test");
  for (const word of words) {
    const text = SCRIPT.test(word) ? await before(word) : undefined;
    const isCheck = text !== undefined && (CHECK_NAME.test(`${word}/`) || CHECK_TEXT.test(text));
    if (isCheck) scripts.add(word);
    const reached = [
      isCheck && /\.(?:ba)?sh$|^[^.]+$/.test(word) ? text : "",
      ...(usesManager() ? [word, `pre${word}`, `post${word}`].map((key) => npmScripts.get(key)) : []),
      words.has("make") ? recipeOf(makefile, word) : "",
    ];
    for (const next of wordsOf(reached.join(" "))) if (words.size < MOST_WORDS) words.add(next);
  }
  const all = [...words].join(" ");
  const [, script, target] = /^(?:(?:npm|pnpm|yarn|bun) (?:run )?(\w[\w:-]*)|make (\w[\w-]*))$/.exec(command) ?? [];
  const isNewScript = (key: string) => !npmScripts.has(key) && key !== "t";
  return {
    words,
    scripts,
    tests: name === "tests" || RUNS_TESTS.test(all),
    lint: name === "lint" || name === "typecheck" || name === "format" || LINTS.test(all),
    packageManager: usesManager(),
    make: words.has("make") || words.has("just"),
    isNew: script ? isNewScript(script) : target !== undefined && recipeOf(makefile, target) === undefined,
  };
}
