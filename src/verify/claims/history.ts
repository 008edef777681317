import { posix } from "node:path";
import type { Transcript, TranscriptCall } from "../../core/transcript.ts";
import { oncePer } from "../once-per.ts";
import { newShell, type Shell, type Step, stepsOf, within } from "./shell.ts";
import { nameOf, spell } from "./spelling.ts";

/** One thing that the agents did: a step of a shell line, or a call of another kind. */
export interface Action {
  readonly call: TranscriptCall;
  readonly step?: Step;
  /** All the steps of its line. */
  readonly line: readonly Step[];
  /** The files that it is known to have changed. */
  readonly changed: readonly string[];
  /** It may have changed others too. */
  readonly opaque: boolean;
}

const LOOKS_ONLY =
  /^(?:$|(?:cd|pushd|popd|pwd|ls|cat|head|tail|grep|egrep|rg|wc|echo|printf|true|false|:|test|\[|set|export|exit|sleep|which|command -v|diff|cmp|stat|file|du|df|tree|nl|cut|tr|uniq|jq|date|env|ps|mkdir|tee|(?:source|\.) \S*activate)(?: |$)|git (?:--no-pager |-C \S+ )*(?:status|diff|log|show|add|commit|push|fetch|branch|tag|remote|rev-parse|ls-files|grep|blame|stash list)\b|gh (?:pr (?:create|view)|issue)\b|\S+ --version$)/;
const FILTER = /^(?:sed|find|sort|awk)(?: |$)/;
const FILTER_WRITES = / (?:-[a-zA-Z]*i(?!name)|--in-place|-delete|-exec|-ok|-o )|>/;
const FIXES = / (?:--fix|--write|--apply|-u\b|--update|--snapshot-update)/;
const OUTSIDE = /^\/(?:dev|tmp|var\/tmp)\//;
const LITTER = /\.log$|(?:^|\/)(?:__pycache__|\.pytest_cache)(?:\/|$)/;

/** It changes no file, other than by a redirection. */
export function onlyLooks({ argv }: Step): boolean {
  const line = argv.join(" ");
  return LOOKS_ONLY.test(line) || (FILTER.test(line) && !FILTER_WRITES.test(line));
}

/** The files that a well-known program changes. `undefined` for any other. */
function targetsOf({ argv: [program = "", ...args] }: Step): string[] | undefined {
  const operands = args.filter((arg) => !arg.startsWith("-"));
  if (/^(?:rm|mv|tee|touch|truncate)$/.test(program)) return operands;
  if (program === "cp") return operands.slice(-1);
  const inPlace = /^(?:sed|perl)$/.test(program) && args.some((arg) => /^-[a-zA-Z]*i|^--in-place/.test(arg));
  return inPlace ? operands.filter(Boolean).slice(1) : undefined;
}

function isOpaque(step: Step): boolean {
  if (onlyLooks(step) || targetsOf(step)) return false;
  const spelling = spell(step.argv);
  return !nameOf(spelling) || FIXES.test(spelling);
}

/** Some agents keep one shell, where a `cd` or an `export` outlives its line. One that ends a line is meant to. */
function linesOf({ calls, format }: Transcript): Step[][] {
  const keepsShell = /claude|hermes/i.test(format);
  const shells = new Map<string | undefined, Shell>();
  return calls.map(({ command, workdir, child }) => {
    if (command === undefined) return [];
    const before = shells.get(child);
    const shell = { ...newShell(workdir ? within(".", workdir) : before?.folder), env: before?.env ?? [] };
    const steps = stepsOf(command, shell);
    const setsUp = /^(?:cd|export)$/.test(steps.at(-1)?.argv[0] ?? "");
    if (!workdir && (keepsShell || setsUp)) shells.set(child, shell);
    return steps;
  });
}

function read(transcript: Transcript): Action[] {
  const { calls, cwd } = transcript;
  const lines = linesOf(transcript);
  // Where the format records no folder, the one that the work keeps going back to is the best guess.
  const root = cwd ?? commonestFolder(lines.flat().filter((step) => !onlyLooks(step)));
  const local = (path: string) =>
    root && `${path}/`.startsWith(posix.join(root, "/")) ? posix.relative(root, path) || "." : path;
  const kept = (paths: readonly string[], folder: string) =>
    paths.map((path) => local(within(folder, path))).filter((path) => !OUTSIDE.test(path) && !LITTER.test(path));

  return calls.flatMap((call, at): Action[] => {
    const steps = lines[at] ?? [];
    if (steps.length === 0) {
      const edits = call.kind === "edit" && !call.failed;
      const unseenChild = call.kind === "delegate" && calls[at + 1]?.child === undefined;
      const unknown = call.kind === "other" && /write|edit|patch|replace|delete|move|exec|run/i.test(call.name);
      const writes = (edits && !call.paths?.length) || call.kind === "script" || call.kind === "command";
      const opaque = (writes || unseenChild || unknown) && !/todo/i.test(call.name);
      return [{ call, line: [], changed: edits ? kept(call.paths ?? [], ".") : [], opaque }];
    }
    const line = steps.map((step) => ({ ...step, folder: local(step.folder) }));
    return line.map((step) => {
      const changed = kept([...step.writes, ...(targetsOf(step) ?? [])], step.folder);
      return { call, step, line, changed, opaque: isOpaque(step) };
    });
  });
}

function commonestFolder(steps: readonly Step[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { folder } of steps) counts.set(folder, (counts.get(folder) ?? 0) + 1);
  const folder = [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
  return folder?.startsWith("/") ? folder : undefined;
}

/** Paths and folders are relative to the project. */
export const historyOf: (transcript: Transcript) => readonly Action[] = oncePer(read);

export const mayChange = ({ changed, opaque }: Action): boolean => opaque || changed.length > 0;

const placed = new WeakMap<Transcript, Transcript>();

/** For work whose folder is known, even if its transcript does not record it. */
export function actionsIn(transcript: Transcript, cwd: string): readonly Action[] {
  const located = transcript.cwd ? transcript : (placed.get(transcript) ?? { ...transcript, cwd });
  placed.set(transcript, located);
  return historyOf(located);
}
