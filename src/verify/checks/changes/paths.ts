import { lstat, readdir } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { resolveLinks } from "../../../host/paths.ts";
import type { FileChange } from "../../../host/snapshot.ts";
import { type ConfinedCheck, type Finding, fail, forJudge, pass, type UntouchedCheck } from "../../check.ts";
import type { Work } from "../../work.ts";
import { isHidden } from "../file.ts";
import { type Diff, filesIn, someOf } from "./diff.ts";
import { type IgnoredChange, ignoredChanges } from "./ignored.ts";

const MOST_ENTRIES = 20_000;
const LITTER = /^(?:\.git|node_modules|__pycache__|\.DS_Store|\.\w+_cache)$/;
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

/** Snapshots leave out what git ignores. Of such files under `root`, the first whose clock does not vouch for it. */
async function unseenChange(root: string, recorded: ReadonlySet<string>, work: Work): Promise<string | undefined> {
  const paths = [root];
  for (const path of paths) {
    if (recorded.has(path)) continue;
    const file = join(work.workspace.cwd, path);
    if (paths.length > MOST_ENTRIES) return root;
    if (isHidden(work.workspace, file)) continue;
    const stats = await lstat(file).catch(() => undefined);
    if (stats?.isDirectory()) {
      const names = await readdir(file).catch(() => []);
      for (const name of names) if (!LITTER.test(name)) paths.push(join(path, name));
    } else if (stats && stats.ctimeMs >= (work.startedAt ?? 0) && (work.isOwnChange?.(path) ?? true)) return path;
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

  const ignored = (await ignoredChanges(work, diff)).filter(({ path }) => isFrozen(path));
  // With no earlier copy, an addition cannot be told from an edit.
  const isPlain = !check.kinds && sure.length === targets.length;
  const unseen = judgeIgnored(ignored.map((file) => ({ ...file, byHand: file.byHand && isPlain })));
  if (unseen) return unseen;

  const recorded = new Set([...before, ...diff.changes.map(({ path }) => path)]);
  for (const { written, roots, has } of targets) {
    if (written.startsWith("~") || roots.some((root) => isUnder("..", root)))
      return forJudge(`${written} is outside the workspace`, "Look in the tool calls for a write to it.");
    for (const root of work.baseline ? roots : []) {
      const output = await unseenChange(root, recorded, work);
      if (output !== undefined)
        return forJudge(`git ignores ${output}, and it may have changed`, "Look in the tool calls for a write to it.");
    }
    if (/^\w+$/.test(written) && !roots.includes(written))
      return forJudge(
        `${someOf(roots)} did not change`,
        `Decide if ${written} means that path, or a name in the code.`,
      );
    const isThere = await Promise.all(roots.map((root) => lstat(join(cwd, root)).catch(() => undefined)));
    if (!before.some(has) && !isThere.some((stats) => stats?.isFile()))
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
  const ignored = (await ignoredChanges(work, diff)).filter(({ path }) => !within(targets, path));
  const unseen = judgeIgnored(ignored);
  if (unseen) return { ...unseen, summary: `outside ${someOf(paths)}: ${unseen.summary}` };
  return pass(`nothing changed outside ${someOf(paths)}`);
}
