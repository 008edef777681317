import { defineCommand, GLOBAL_OPTIONS, type Options, usageError } from "../command.ts";
import type { Row } from "../row.ts";

type Candidate = readonly [word: string, help: string];

/** Each asks depute for the candidates, so a saved script outlives an upgrade. With none, the shell offers files. */
const SCRIPTS = new Map([
  [
    "bash",
    `_depute() {
  local IFS=$'\\n' words=("\${COMP_WORDS[@]:1:COMP_CWORD}")
  COMPREPLY=($(depute completion bash "\${words[@]/#/--word=}" 2>/dev/null | cut -f1))
}
complete -o default -F _depute depute`,
  ],
  [
    "zsh",
    `#compdef depute
_depute() {
  local -a found
  found=(\${(f)"$(depute completion zsh "--word=\${(@)^words[2,CURRENT]}" 2>/dev/null)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe depute found; else _files; fi
}
if [[ $funcstack[1] == _depute ]]; then _depute; else compdef _depute depute; fi`,
  ],
  [
    "fish",
    `function __depute_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -e words[1]
    depute completion fish --word=$words --word="$current" 2>/dev/null | string match -er .
    or __fish_complete_path "$current"
end
complete -c depute -f -a '(__depute_candidates)'`,
  ],
]);

/** The words that can follow `typed` in a command's name. */
function nextWords(rows: readonly Row[], typed: readonly string[]): Candidate[] {
  const found = new Map<string, string>();
  for (const { name, summary } of rows) {
    const parts = name.split(" ");
    const [word, subcommand] = parts.slice(typed.length);
    if (!word || typed.some((part, i) => part !== parts[i])) continue;
    found.set(word, subcommand ? [found.get(word), subcommand].filter(Boolean).join(", ") : summary);
  }
  return [...found];
}

const takesValue = (options: Options, word = "") =>
  Object.entries(options).some(
    ([name, { value, short, alias = name }]) => value && [`--${name}`, `--${alias}`, `-${short}`].includes(word),
  );

/** What the last of `words` could become. */
export async function complete(rows: readonly Row[], words: readonly string[]): Promise<Candidate[]> {
  // Bash splits --name=value into three words.
  const before = words.slice(0, -1).filter((word) => word !== "=");
  const current = words.at(-1) ?? "";
  const typed = before.filter((word, i) => !word.startsWith("-") && !takesValue(GLOBAL_OPTIONS, before[i - 1]));
  const row = rows.find(({ name }) => name.split(" ").every((part, i) => part === typed[i]));
  const options: Options = { ...(await row?.load())?.command.options, ...GLOBAL_OPTIONS };

  function candidates(): Candidate[] {
    if (before.includes("--") || takesValue(options, before.at(-1))) return [];
    if (current.startsWith("-")) return Object.entries(options).map(([name, { help }]) => [`--${name}`, help]);
    if (typed.join(" ") === "completion") return [...SCRIPTS.keys()].map((shell) => [shell, `The script for ${shell}`]);
    return nextWords(rows, typed);
  }
  return candidates().filter(([word]) => word.startsWith(current));
}

export const command = defineCommand({
  arguments: ["bash|zsh|fish"],
  options: {
    word: { value: "TEXT", repeats: true, help: "A word of the line so far. Prints what the last one could become" },
  },
  examples: ['eval "$(depute completion bash)"', "depute completion fish > ~/.config/fish/completions/depute.fish"],
  async run([shell], { word }, { show, commands }) {
    const script = SCRIPTS.get(shell);
    if (!script) throw usageError(`There is no completion for "${shell}". Choose bash, zsh or fish.`);
    if (!word) return void (await show({ script }, () => script));
    const found = await complete(commands, word);
    await show(found, () => found.map((candidate) => candidate.join("\t")).join("\n"));
  },
});
