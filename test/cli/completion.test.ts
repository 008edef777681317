import { join } from "node:path";
import { expect, test } from "vitest";
import { complete } from "../../src/cli/commands/completion.ts";
import { COMMANDS } from "../../src/cli/table.ts";
import { scratch } from "../support/scratch.ts";
import { CLI } from "../support/world.ts";

test.each([
  ["dis", ["dispatch"]],
  ["-p run cron ru", ["runs", "run"]],
  ["--profile = work vault w", ["watch"]],
  ["run goal --det", ["--detach"]],
  ["--js", ["--json"]],
  ["completion ", ["bash", "zsh", "fish"]],
  ["run ", []],
  ["run --context --", []],
  ["run -- --", []],
  ["-p ", []],
])("%j completes to %j", async (line, words) => {
  expect((await complete(COMMANDS, line.split(" "))).map(([word]) => word)).toEqual(words);
});

test("bash completes with the script, and runs nothing that was typed", () => {
  const { write, sh, exists, root } = scratch();
  write(join(root, "depute"), `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`);
  const output = sh(`PATH=${root}:$PATH; eval "$(depute completion bash)"
    COMP_WORDS=(depute -p '$(touch ran)' profile ''); COMP_CWORD=4; _depute; echo "\${COMPREPLY[@]}"`);
  expect(output).toBe("create list\n");
  expect(exists("ran")).toBe(false);
});
