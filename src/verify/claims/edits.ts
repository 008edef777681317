import picomatch from "picomatch";
import type { ConfinedCheck, UntouchedCheck } from "../check.ts";
import type { Action } from "./history.ts";
import { within } from "./shell.ts";

const UNDOES = /^git .*\b(?:checkout|restore|reset|revert|stash|clean|apply)\b/;
const REPLACES = /^(?:rm|mv|cp)$/;

const matcher = (paths: readonly string[], prefix = "") =>
  picomatch(
    paths.map((path) => prefix + within(".", path).replace(/\/$/, "")).flatMap((glob) => [glob, `${glob}/**`]),
    { dot: true, literalBrackets: true },
  );

/** Files in the project that were seen to change, with no later step that could have put them back. */
function lastingEdits(history: readonly Action[]): Map<string, Action> {
  const edits = new Map<string, Action>();
  for (const action of history) {
    const { call, step, changed } = action;
    const program = step?.argv[0] ?? "";
    if (step && UNDOES.test(step.argv.join(" "))) edits.clear();
    const succeeded = !step || (step.unmasked && call.exitCode === 0);
    for (const path of changed) {
      if (REPLACES.test(program) && edits.delete(path)) continue;
      if (succeeded && program !== "touch" && !/^(?:[/~]|\.\.\/)|\$/.test(path)) edits.set(path, action);
    }
  }
  return edits;
}

/** A file whose change surely breaks the rule. With no list of files, an unclear name is read in the worker's favour. */
export function forbiddenEdit(check: UntouchedCheck | ConfinedCheck, history: readonly Action[]): string | undefined {
  const edits = [...lastingEdits(history)];
  if (check.rule === "confined") {
    if (check.paths.some((path) => !/[/.]/.test(path) || /^(?:[/~]|\.\/?$)/.test(path))) return undefined;
    const isAllowed = matcher(check.paths, "**/");
    // What a shell line writes is often scratch that git ignores.
    return edits.find(([path, { step }]) => !step && !isAllowed(path))?.[0];
  }
  const isFrozen = matcher(check.paths.map((path) => (/^\*[^/]*$/.test(path) ? `**/${path}` : path)));
  const isExcused = matcher(check.except ?? [], "**/");
  const isForbidden = ({ step }: Action) => !check.kinds || (check.kinds.includes("deleted") && step?.argv[0] === "rm");
  return edits.find(([path, action]) => isFrozen(path) && !isExcused(path) && isForbidden(action))?.[0];
}
