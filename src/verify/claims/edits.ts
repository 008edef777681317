import { posix } from "node:path";
import picomatch from "picomatch";
import type { Transcript } from "../../core/transcript.ts";
import type { ConfinedCheck, UntouchedCheck } from "../check.ts";
import { type Action, actionsIn } from "./history.ts";
import { within } from "./shell.ts";

const UNDOES = /^git .*\b(?:checkout|restore|reset|revert|stash|clean|apply)\b/;
const REPLACES = /^(?:rm|mv|cp)$/;
/** What these write is the worker's own doing. What another program's output is sent to is a log. */
const WRITES_AS_TOLD = /^(?:echo|printf|cat|sed|perl|cp|mv)$/;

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

/** The paths in `cwd` that the worker itself wrote, those of them that it only copied, and those that it found and removed. */
export function handwork(transcript: Transcript | undefined, cwd: string) {
  const [written, copied, removed, named] = [
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
  ];
  for (const { step, changed } of transcript ? actionsIn(transcript, cwd) : [])
    for (const path of changed.map((each) => posix.relative(cwd, posix.resolve(cwd, each)))) {
      if (/^\.\.(?:\/|$)|^~|[$*]/.test(path)) continue;
      const program = step?.argv[0] ?? "";
      if (!step || WRITES_AS_TOLD.test(program)) {
        written.add(path);
        if (program === "cp") copied.add(path);
        else copied.delete(path);
      } else if (program === "rm" && !named.has(path)) removed.add(path);
      named.add(path);
    }
  return { written, copied, removed };
}
