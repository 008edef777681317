import { readdir } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { resolveLinks } from "../../../host/paths.ts";
import type { FileChange } from "../../../host/snapshot.ts";
import { filesUnder, statsOf } from "../../../host/snapshots/ignored.ts";
import { type ConfinedCheck, type Finding, fail, forJudge, pass, type UntouchedCheck } from "../../check.ts";
import type { Work } from "../../work.ts";
import { isHidden } from "../file.ts";
import { type Diff, filesIn, someOf } from "./diff.ts";
import { COMPILED, LITTER, OUTPUT } from "./generated.ts";
import { earliestStart, type IgnoredChange, ignoredChanges } from "./ignored.ts";

const isGlob = (path: string) => /[*?]|\{.*,.*\}/.test(path);

/** What a path in a bullet turns out to name. */
interface Target {
  readonly written: string;
  /** Relative to the workspace. None for a glob. */
  readonly roots: readonly string[];
  has(path: string): boolean;
}

const isUnder = (root: string, path: string) => root === "" || path === root || path.startsWith(`${root}/`);

/** A path is read from the top of the workspace. Failing that, `auth/a.py` may be short for src/auth/a.py. */
function targetOf(written: string, cwd: string, files: readonly string[]): Target {
  // In a bullet, as in .gitignore, /docs is the project's own.
  const isRooted = written.startsWith("/") && files.some((file) => isUnder(written.split("/")[1] || "/", file));
  const path = relative(cwd, resolve(cwd, isRooted && !isUnder(cwd, written) ? `.${written}` : written));
  const isAnchored = /^\.{0,2}\//.test(written);
  if (isGlob(path)) {
    const matcher = (glob: string) => picomatch([glob, `${glob}/**`], { dot: true, literalBrackets: true });
    const fromTop = matcher(path);
    const staysOnTop = isAnchored || (path.includes("/") && files.some((file) => fromTop(file)));
    const matches = staysOnTop ? fromTop : matcher(`**/${path}`);
    return { written, roots: [], has: (file) => matches(file) };
  }
  const endingsIn = (file: string) => {
    const at = `/${file}/`.indexOf(`/${path}/`);
    return at < 0 ? [] : [file.slice(0, at + path.length)];
  };
  const namesakes =
    isAnchored || files.some((file) => isUnder(path, file)) ? [] : [...new Set(files.flatMap(endingsIn))];
  const roots = namesakes.length > 0 ? namesakes : [path];
  const linked = roots.map((root) => relative(cwd, resolveLinks(join(cwd, root))));
  const all = [...new Set([...roots, ...linked])];
  return { written, roots, has: (file) => all.some((root) => isUnder(root, file)) };
}

const within = (targets: readonly Target[], path: string) => targets.some((target) => target.has(path));
const told = (changes: readonly FileChange[]) => someOf(changes.map(({ path, kind }) => `${path} was ${kind}`));

/** A file that git ignores breaks a rule for sure if the worker wrote it. A build may have made any other. */
function judgeIgnored(files: readonly IgnoredChange[]): Finding | undefined {
  const names = (some: readonly IgnoredChange[]) => someOf(some.map(({ path }) => path));
  const sure = files.filter(({ byHand }) => byHand);
  if (sure.length > 0) return fail(`${names(sure)} changed. That git ignores a file does not exempt it`);
  const ask = "Decide if the worker changed it, or a build or a test run did.";
  return files.length > 0 ? forJudge(`git ignores ${names(files)}, and it may have changed`, ask) : undefined;
}

/** `ignoredChanges` passes over output folders and litter. Where a rule names one, this is its first fresh file. */
async function writtenInOutput(root: string, recorded: ReadonlySet<string>, work: Work): Promise<string | undefined> {
  const { workspace, startedAt, isOwnChange } = work;
  const stats = OUTPUT.test(root) || LITTER.test(root) ? statsOf(join(workspace.cwd, root)) : undefined;
  if (!stats) return undefined;
  const isLookedAt = (path: string) =>
    !LITTER.test(path.slice(root.length)) && !isHidden(workspace, join(workspace.cwd, path));
  const files = stats.isDirectory()
    ? await filesUnder(workspace.cwd, `${root}/`, isLookedAt)
    : new Map([[root, stats]]);
  const since = startedAt === undefined ? 0 : await earliestStart(work);
  return [...files].find(
    ([path, { ctimeMs }]) => ctimeMs >= since && !recorded.has(path) && (isOwnChange?.(path) ?? true),
  )?.[0];
}

/** With no inventory, a folder that changed although nothing in it is new may have lost an ignored file. */
async function thinnedFolder(frozen: readonly string[], work: Work, { changes }: Diff): Promise<string | undefined> {
  const { workspace, inventory, startedAt } = work;
  if (inventory || startedAt === undefined) return undefined;
  const explained = new Set(changes.map(({ path }) => dirname(path)));
  const since = await earliestStart(work);
  const isFresh = (...path: string[]) => (statsOf(join(workspace.cwd, ...path))?.mtimeMs ?? 0) >= since;
  for (const folder of new Set(frozen.map(dirname))) {
    if (folder === "." || explained.has(folder) || !isFresh(folder)) continue;
    const names = await readdir(join(workspace.cwd, folder)).catch(() => []);
    if (!names.some((name) => isFresh(folder, name))) return folder;
  }
  return undefined;
}

export async function checkUntouched(check: UntouchedCheck, work: Work, diff: Diff): Promise<Finding> {
  const { cwd } = work.workspace;
  const before = await filesIn(work, diff.before);
  const targets = check.paths.map((path) => targetOf(path, cwd, before));
  const excused = (check.except ?? []).map((path) => targetOf(path, cwd, before));
  const isFrozen = (path: string) => within(targets, path) && !within(excused, path);
  const touched = diff.changes.filter(({ path, kind }) => isFrozen(path) && (check.kinds?.includes(kind) ?? true));
  const sure = targets.filter(({ roots }) => roots.length <= 1);
  if (touched.some(({ path }) => within(sure, path))) return fail(told(touched));
  if (touched.length > 0) return forJudge(told(touched), "Several paths have that name. Decide which is meant.");

  // Building a package does not touch it.
  const isBuilt = ({ path, routine }: IgnoredChange) =>
    routine && COMPILED.test(path) && !targets.some(({ roots }) => roots.includes(path));
  const ignored = (await ignoredChanges(work)).filter((file) => isFrozen(file.path) && !isBuilt(file));
  // With no earlier copy, an addition cannot be told from an edit.
  const isPlain = !check.kinds && sure.length === targets.length;
  const unseen = judgeIgnored(ignored.map((file) => ({ ...file, byHand: file.byHand && isPlain })));
  if (unseen) return unseen;
  const thinned = await thinnedFolder(before.filter(isFrozen), work, diff);
  if (thinned) return forJudge(`a file that git ignores may have left ${thinned}/`, "Look in the tool calls for it.");

  const recorded = new Set([...before, ...diff.changes.map(({ path }) => path)]);
  for (const { written, roots, has } of targets) {
    if (written.startsWith("~") || roots.some((root) => isUnder("..", root)))
      return forJudge(`${written} is outside the workspace`, "Look in the tool calls for a write to it.");
    for (const root of work.baseline ? roots : []) {
      const output = await writtenInOutput(root, recorded, work);
      if (output !== undefined)
        return forJudge(`git ignores ${output}, and it may have changed`, "Look in the tool calls for a write to it.");
    }
    if (/^\w+$/.test(written) && !roots.includes(written))
      return forJudge(
        `${someOf(roots)} did not change`,
        `Decide if ${written} means that path, or a name in the code.`,
      );
    if (!before.some(has) && !roots.some((root) => statsOf(join(cwd, root))?.isFile()))
      return forJudge(`no recorded file matches ${written}`, "It may be misspelt, ignored by git, or not a path.");
  }
  return pass(`no ${check.kinds ? "forbidden " : ""}change to ${someOf(check.paths)}`);
}

export async function checkConfined({ paths }: ConfinedCheck, work: Work, diff: Diff): Promise<Finding> {
  const files = [...(await filesIn(work, diff.before)), ...diff.changes.map(({ path }) => path)];
  const targets = paths.map((path) => targetOf(path, work.workspace.cwd, files));
  const strays = diff.changes.filter(({ path }) => !within(targets, path));
  const unclear = targets.find(({ written, roots, has }) =>
    strays.length > 0 ? !files.some(has) && !/[/.]/.test(written) : roots.length > 1,
  );
  if (unclear && diff.changes.length > 0)
    return forJudge(
      `${told(diff.changes)}, and it is not clear what ${unclear.written} names`,
      "Decide what it names.",
    );
  if (strays.length > 0) return fail(`outside ${someOf(paths)}: ${told(strays)}`);
  const ignored = (await ignoredChanges(work)).filter(({ path, routine }) => !routine && !within(targets, path));
  const unseen = judgeIgnored(ignored);
  if (unseen) return { ...unseen, summary: `outside ${someOf(paths)}: ${unseen.summary}` };
  return pass(`nothing changed outside ${someOf(paths)}`);
}
