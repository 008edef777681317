import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { quote } from "../core/shell.ts";
import type { ToolContext } from "../core/tool.ts";
import type { Workspace } from "../core/workspace.ts";
import { Command, type CommandEnd } from "./command.ts";
import { lossIn, readOutput, shorten } from "./output.ts";
import { explainDenial } from "./sandbox/denials.ts";
import { restoreGuarded } from "./sandbox/guard.ts";
import { ENV_PREFIX } from "./wrapper.ts";

export const OUTPUT_CHARS = 50_000;

export interface ShellRequest {
  readonly command: string;
  /** For this command only. */
  readonly workdir?: string | undefined;
}

/** Prints what differs from the given environment, so that a secret passed through never reaches the disk. */
const PRINT_STATE = `__state() {
  for __name in $(compgen -e); do
    case $__name in _|__*|PWD|OLDPWD|SHLVL|SHELLOPTS|DEPUTE_*) continue;; esac
    __given=${ENV_PREFIX}$__name
    [ "\${!__given+set}\${!__given}" = "set\${!__name}" ] || printf 'export %s=%q\\n' "$__name" "\${!__name}"
  done
  for __given in \${!${ENV_PREFIX}@}; do
    __name=\${__given#${ENV_PREFIX}}
    [ "\${!__name+set}" ] || echo "unset $__name"
  done
  printf 'cd -- %q 2>/dev/null || echo %q\\n' "\${__home:-$PWD}" "[\${__home:-$PWD} is gone; back in the task's folder]"
}`;

/**
 * Each command gets a new shell, which takes up the folder and variables that the last one left in the scratch folder.
 * That file is read and written inside the sandbox only.
 */
export function shellScript({ scratch }: Workspace, { command, workdir }: ShellRequest, remember: boolean): string {
  const state = quote(join(scratch, "shell-state"));
  const folder = workdir && (/^~(\/|$)/.test(workdir) ? `~/${quote(workdir.slice(2))}` : quote(workdir));
  const save = `{ set +eux; unset IFS; __state >|${state}.new && command -p mv -f ${state}.new ${state}; } 2>/dev/null`;
  return [
    PRINT_STATE,
    `[ ! -f ${state} ] || . ${state}`,
    folder ? `__home=$PWD; cd -- ${folder} || exit` : "",
    // Saved in the trap for a command that exits, and after it for one that sets a trap of its own.
    remember ? `__save() { ${save}; }; trap __save EXIT` : "",
    `eval ${quote(command)}`,
    remember
      ? `{ __code=$?; set +x; } 2>/dev/null; [ "$(trap -p EXIT)" = "trap -- '__save' EXIT" ] || __save; exit $__code`
      : "",
  ].join("\n");
}

export const UNSTARTED = { output: "", exit_code: 130, error: "Stopped before it started." };

export async function runInShell(request: ShellRequest, timeoutMs: number, context: ToolContext) {
  const { workspace, signal, released } = context;
  const command = new Command(workspace, context.callKey);
  if (!signal.aborted && !released.aborted) {
    await command.start({ script: shellScript(workspace, request, true), timeoutMs });
  }
  if (!command.owner) return UNSTARTED;
  const end = await command.wait({ signal, until: released, progress: () => context.progress() });
  if (!end) return { output: "", exit_code: -1, error: "It is still running." };
  return resultOf(command, end, context);
}

export const maskedOutput = async (command: Command, { mask }: ToolContext): Promise<string> =>
  mask(await readOutput(command.file("output")));

const ENDINGS = {
  exited: undefined,
  timeout: "Timed out and was killed. Raise timeout, or use background=true.",
  stopped: "Stopped before it finished.",
  lost: "It was killed from outside, as by a reboot, so its outcome is unknown. Check its effects before you repeat it.",
};

/** What the model is told of a command that has ended. */
export async function resultOf(command: Command, end: CommandEnd, context: ToolContext) {
  const { workspace } = context;
  const restored = restoreGuarded(command);
  const whole = await maskedOutput(command, context);
  const output = shorten(whole, OUTPUT_CHARS);
  const notes = [
    ENDINGS[end.reason],
    lossIn(command.file("output")),
    restored.length > 0 &&
      `Changes to ${restored.join(", ")} were undone: git's hooks and config are read-only without --no-sandbox.`,
    explainDenial(workspace, output, end.exitCode),
  ];
  const result = { output, exit_code: end.exitCode, error: notes.filter(Boolean).join(" ") || null };
  if (output === whole) return result;

  const full_output_path = join(workspace.scratch, `output-${command.key}.txt`);
  // The agent can write here, so a link that it left under this name must not be followed.
  await rm(full_output_path, { force: true });
  await writeFile(full_output_path, whole, { flag: "wx" });
  return { ...result, full_output_path };
}
